/* Preloaded behind the guard while the original is built. It logs every name that the build asks about, found or
 * not: a header that appears earlier in the include path changes a build as much as one that is edited.
 *
 * It adds these records to HOTLOOP_LOG:
 *   Q looked up   L folder listed   E program started   I program that this library is in
 *   U something was done that cannot be followed
 *
 * Functions get their names from assembler labels, since the headers of each glibc declare them differently. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static char log_path[PATH_MAX];

static void record(char letter, const char *folder, const char *path) {
    int fd = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return;
    struct iovec parts[] = {{&letter, 1}, {(char *)folder, strlen(folder)}, {(char *)path, strlen(path) + 1}};
    syscall(SYS_writev, fd, parts, 3);
    syscall(SYS_close, fd);
}

static void note(char letter, int folder, const char *path) {
    char base[PATH_MAX], link[40];
    int saved = errno;
    long size = 0;
    if (!*log_path || !path || !*path)
        return;
    if (*path != '/') {
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        size = syscall(SYS_readlinkat, AT_FDCWD, folder == AT_FDCWD ? "/proc/self/cwd" : link, base, sizeof base - 2);
        if (size > 0)
            base[size++] = '/';
    }
    if (size >= 0)
        base[size] = 0, record(letter, base, path);
    errno = saved;
}

/* Each folder of a list such as PATH, with `name` behind it, up to the first that holds such a program. */
static void note_each(char letter, const char *folders, const char *name) {
    char path[PATH_MAX];
    int saved = errno;
    for (const char *at = folders; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int length = strcspn(at, ":");
        snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? at : ".", name);
        note(letter, AT_FDCWD, path);
        if (*name && !syscall(SYS_faccessat, AT_FDCWD, path, X_OK))
            break;
    }
    errno = saved;
}

static void note_program(const char *name) {
    if (strchr(name, '/'))
        note('E', AT_FDCWD, name);
    else
        note_each('E', getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin", name);
}

static void note_pattern(const char *pattern, int flags) {
    char folder[PATH_MAX];
    const char *last = strrchr(pattern, '/');
    if (flags & GLOB_ALTDIRFUNC) /* as make has it: its own functions list the folders */
        return;
    snprintf(folder, sizeof folder, "%.*s.", last ? (int)(last - pattern + 1) : 0, pattern);
    note(strpbrk(folder, "*?[{~\\") ? 'U' : 'L', AT_FDCWD, folder);
}

#define DEFINES(type, name, parameters) type our_##name parameters __asm__(#name); type our_##name parameters
#define NEXT(name) ((__typeof__(&our_##name))dlsym(RTLD_NEXT, #name))
#define NOTES(type, name, parameters, arguments, noting)                                           \
    DEFINES(type, name, parameters) { return noting, NEXT(name) arguments; }
#define ASKS(at) note('Q', at, path)
#define LISTS(at) note('L', at, path)
#define LOSES_TRACK(what) record('U', "", what)
#define PATH const char *path

/* Straight to the kernel: allocators call some of these before dlsym works, and a new glibc hides __xstat from it. */
#define STATS(name, parameters, at, flags)                                                         \
    DEFINES(int, name, parameters) { return ASKS(at), syscall(SYS_newfstatat, at, path, facts, flags); }

#define MODE                                                                                       \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;        \
    va_end(rest);

#define WITH_LARGE_FILES(S)                                                                        \
    STATS(stat##S, (PATH, void *facts), AT_FDCWD, 0)                                               \
    STATS(lstat##S, (PATH, void *facts), AT_FDCWD, AT_SYMLINK_NOFOLLOW)                            \
    STATS(fstatat##S, (int at, PATH, void *facts, int flags), at, flags)                           \
    STATS(__xstat##S, (int version, PATH, void *facts), AT_FDCWD, 0)                               \
    STATS(__lxstat##S, (int version, PATH, void *facts), AT_FDCWD, AT_SYMLINK_NOFOLLOW)            \
    STATS(__fxstatat##S, (int version, int at, PATH, void *facts, int flags), at, flags)           \
    DEFINES(int, open##S, (PATH, int flags, ...)) {                                                \
        MODE return ASKS(AT_FDCWD), NEXT(open##S)(path, flags, mode);                              \
    }                                                                                              \
    DEFINES(int, openat##S, (int at, PATH, int flags, ...)) {                                      \
        MODE return ASKS(at), NEXT(openat##S)(at, path, flags, mode);                              \
    }                                                                                              \
    NOTES(void *, fopen##S, (PATH, void *a), (path, a), ASKS(AT_FDCWD))                            \
    NOTES(void *, freopen##S, (PATH, void *a, void *b), (path, a, b), ASKS(AT_FDCWD))              \
    NOTES(int, scandir##S, (PATH, void *a, void *b, void *c), (path, a, b, c), LISTS(AT_FDCWD))    \
    NOTES(int, ftw##S, (PATH, void *a, int b), (path, a, b), LOSES_TRACK("ftw"))                   \
    NOTES(int, nftw##S, (PATH, void *a, int b, int c), (path, a, b, c), LOSES_TRACK("nftw"))       \
    NOTES(void *, fts##S##_open, (void *a, int b, void *c), (a, b, c), LOSES_TRACK("fts_open"))    \
    DEFINES(int, glob##S, (PATH, int flags, void *a, void *b)) {                                   \
        __typeof__(&our_glob##S) newest = dlvsym(RTLD_NEXT, "glob" #S, "GLIBC_2.27");              \
        return note_pattern(path, flags), (newest ? newest : NEXT(glob##S))(path, flags, a, b);    \
    }

WITH_LARGE_FILES()
WITH_LARGE_FILES(64)

DEFINES(int, access, (PATH, int mode)) {
    return ASKS(AT_FDCWD), syscall(SYS_faccessat, AT_FDCWD, path, mode);
}
DEFINES(ssize_t, readlink, (PATH, char *target, size_t size)) {
    return ASKS(AT_FDCWD), syscall(SYS_readlinkat, AT_FDCWD, path, target, size);
}
/* dlsym may find the old realpath, which allocates no result. */
DEFINES(char *, realpath, (PATH, char *into)) {
    return ASKS(AT_FDCWD), into ? NEXT(realpath)(path, into) : canonicalize_file_name(path);
}
NOTES(char *, __realpath_chk, (PATH, char *a, size_t b), (path, a, b), ASKS(AT_FDCWD))
NOTES(ssize_t, readlinkat, (int at, PATH, char *a, size_t b), (at, path, a, b), ASKS(at))
NOTES(int, statx, (int at, PATH, int a, unsigned b, void *c), (at, path, a, b, c), ASKS(at))
NOTES(int, faccessat, (int at, PATH, int a, int b), (at, path, a, b), ASKS(at))
NOTES(int, eaccess, (PATH, int a), (path, a), ASKS(AT_FDCWD))
NOTES(int, euidaccess, (PATH, int a), (path, a), ASKS(AT_FDCWD))
NOTES(int, chdir, (PATH), (path), ASKS(AT_FDCWD))
NOTES(int, mkdir, (PATH, unsigned a), (path, a), ASKS(AT_FDCWD))
NOTES(int, unlink, (PATH), (path), ASKS(AT_FDCWD))
NOTES(int, rename, (PATH, void *a), (path, a), ASKS(AT_FDCWD))
NOTES(void *, opendir, (PATH), (path), LISTS(AT_FDCWD))
NOTES(void *, fdopendir, (int fd), (fd), note('L', fd, "."))

/* The guard turns execv and execvp into these. */
NOTES(int, execve, (PATH, void *a, void *b), (path, a, b), note('E', AT_FDCWD, path))
NOTES(int, execvpe, (PATH, void *a, void *b), (path, a, b), note_program(path))
#define SPAWN (void *a, PATH, void *b, void *c, void *d, void *e)
NOTES(int, posix_spawn, SPAWN, (a, path, b, c, d, e), note('E', AT_FDCWD, path))
NOTES(int, posix_spawnp, SPAWN, (a, path, b, c, d, e), note_program(path))

DEFINES(int, connect, (int fd, const struct sockaddr *address, socklen_t size)) {
    if (address && (address->sa_family == AF_INET || address->sa_family == AF_INET6))
        LOSES_TRACK("the network");
    return NEXT(connect)(fd, address, size);
}

__attribute__((constructor)) static void begin(void) {
    char program[PATH_MAX] = "";
    int saved = errno;
    snprintf(log_path, sizeof log_path, "%s", getenv("HOTLOOP_LOG") ? getenv("HOTLOOP_LOG") : "");
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
    record('I', "", program);
    note('Q', AT_FDCWD, (const char *)getauxval(AT_EXECFN));
    /* The dynamic loader searches without any of the functions above. */
    note('Q', AT_FDCWD, "/etc/ld.so.cache");
    if (getenv("LD_LIBRARY_PATH"))
        note_each('L', getenv("LD_LIBRARY_PATH"), "");
    errno = saved;
}
