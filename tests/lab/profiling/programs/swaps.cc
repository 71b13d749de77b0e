// The first thread opens and closes the libraries, and only the second runs them.
#include <dlfcn.h>
#include <omp.h>
#include <string>

int main() {
    dlopen("libgfortran.so.5", RTLD_NOW);
    for (std::string name : {"first", "other", "first"}) {
        void *handle = dlopen(("./" + name + ".so").c_str(), RTLD_NOW);
        auto kernel = reinterpret_cast<void (*)()>(dlsym(handle, name.c_str()));
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) kernel();
        dlclose(handle);
    }
}
