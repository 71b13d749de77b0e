/* How a preloaded library reaches what it hides. Included before any other header. */

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

/* The function that this library hides. */
#define REAL(name)                                                        \
    ({                                                                    \
        static void *cached;                                              \
        void *found = __atomic_load_n(&cached, __ATOMIC_RELAXED);         \
        if (!found) {                                                     \
            found = dlsym(RTLD_NEXT, #name);                              \
            __atomic_store_n(&cached, found, __ATOMIC_RELAXED);           \
        }                                                                 \
        (__typeof__(&name))found;                                         \
    })

/* Past the write sandbox, which would log the file as one of the program's. */
static inline void append_to(const char *path, const void *data, size_t size)
{
    int file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    syscall(SYS_write, file, data, size);
    syscall(SYS_close, file);
}
