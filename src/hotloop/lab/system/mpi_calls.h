/* How a library wraps MPI's routines. It needs no mpi.h, and so serves every MPI: on a 64-bit machine each argument
 * of these calls, whether an int, a handle or a pointer, travels as one word. */
#include <dlfcn.h>
#include <stdint.h>

typedef intptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m
#define PASS a, b, c, d, e, f, g, h, i, j, k, l, m

/* A library that was opened privately, as Python opens its modules, is not "next": ask from where the call came. */
static void *wrapped_routine(const char *name, void *caller) {
    Dl_info info;
    void *found = dlsym(RTLD_NEXT, name), *library;
    if (found || !dladdr(caller, &info) || !(library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD))) return found;
    return dlsym(library, name);
}
