/* Opens one library after another has been closed, so the loader gives both the same addresses. */
#include <dlfcn.h>

static void use(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    void (*kernel)(void) = (void (*)(void))dlsym(handle, name);
    kernel();
    dlclose(handle);
}

int main(void) {
    use("./heavy.so", "heavy");
    use("./light.so", "light");
}
