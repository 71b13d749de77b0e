/* Preloaded into builds and runs: refuses writes outside the private copy, and logs the files used.
 *
 * HOTLOOP_RULES holds one rule a line, and the first whose text begins the path decides:
 *   +PREFIX allowed    -PREFIX refused    ?PREFIX allowed below what was made there since HOTLOOP_SINCE
 *   ~PREFIX allowed unless it is older than that    =PREFIX the same, but a refusal is logged as S
 * With no rules everything is allowed. HOTLOOP_LOG gets NUL-terminated records, a letter and a text:
 *   P process id   D refused   S refused, but the caller may only have wanted to read
 *   N created under a ? or ~ rule
 * and, if HOTLOOP_TRACE is set,
 *   X program or library loaded   R opened to read   W written
 *
 * This protects against accidents. A static binary or a raw system call goes around it. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utime.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *rules, *log_path;
static int tracing;
static long long since;

static void record(char letter, const char *text) {
    int fd = log_path ? syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        return;
    struct iovec parts[] = {{&letter, 1}, {(char *)text, strlen(text) + 1}};
    syscall(SYS_writev, fd, parts, 2);
    syscall(SYS_close, fd);
}

static int absolute(int folder, const char *path, char *full) {
    char base[PATH_MAX] = "", link[40];
    if (path[0] != '/') {
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        if (readlink(folder == AT_FDCWD ? "/proc/self/cwd" : link, base, sizeof base - 2) < 0)
            return 0;
        strcat(base, "/");
    }
    return snprintf(full, PATH_MAX, "%s%s", base, path) < PATH_MAX;
}

/* Where a write to `path` would land, whether or not it exists. 0 if its folder does not exist. */
static int destination(int folder, const char *path, int follow, char *place) {
    char full[PATH_MAX], target[PATH_MAX];
    if (!absolute(folder, path, full))
        return 0;
    for (int hops = 0; hops < 40; hops++) {
        for (char *last = full + strlen(full) - 1; last > full && *last == '/'; last--)
            *last = 0;
        char *name = strrchr(full, '/');
        if (!strcmp(name, "/.") || !strcmp(name, "/.."))
            return realpath(full, place) != NULL;
        *name++ = 0;
        if (!realpath(*full ? full : "/", place))
            return 0;
        size_t length = place[1] ? strlen(place) : 0;
        if (snprintf(place + length, PATH_MAX - length, "/%s", name) >= (int)(PATH_MAX - length))
            return 0;
        ssize_t size = follow ? readlink(place, target, sizeof target - 1) : -1;
        if (size < 0)
            return 1;
        target[size] = 0;
        if (snprintf(full, PATH_MAX, "%.*s/%s", target[0] == '/' ? 0 : (int)length, place, target) >= PATH_MAX)
            return 0;
    }
    return 0;
}

/* Whether the entry that holds `place`, in the folder named by its first `prefix` bytes, is ours or absent. */
static int is_new(const char *place, size_t prefix) {
    char top[PATH_MAX];
    snprintf(top, sizeof top, "%.*s", (int)(prefix + strcspn(place + prefix, "/")), place);
#ifdef STATX_BTIME
    struct statx born;
    if (!statx(AT_FDCWD, top, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &born) && born.stx_mask & STATX_BTIME)
        return born.stx_btime.tv_sec * 1000000000LL + born.stx_btime.tv_nsec >= since;
#endif
    struct stat facts;
    return lstat(top, &facts) || facts.st_ctim.tv_sec * 1000000000LL + facts.st_ctim.tv_nsec >= since;
}

/* The sign of the rule that decides, but - where a ? rule finds the user's own folder. */
static char rule_for(const char *place) {
    size_t size = strlen(place);
    for (const char *rule = rules; *rule; rule += strcspn(rule, "\n"), rule += *rule == '\n') {
        size_t length = strcspn(rule + 1, "\n");
        int is_the_folder = length == size + 1 && rule[length] == '/' && !strncmp(rule + 1, place, size);
        if (is_the_folder || !strncmp(rule + 1, place, length))
            return *rule == '?' && !is_the_folder && !is_new(place, length) ? '-' : *rule;
    }
    return '-';
}

enum { FOLLOWS = 1, MAY_ONLY_READ = 2, IF_PRESENT = 4, IF_ABSENT = 8 };

/* Call before a write. Returns 1, with errno set, if it must not happen. */
static int refuses(int folder, const char *path, int how) {
    char place[PATH_MAX];
    struct stat facts;
    int saved = errno;
    if (!path || !*path || !(rules || tracing) || !destination(folder, path, how & FOLLOWS, place))
        return errno = saved, 0;
    int present = !lstat(place, &facts);
    if (how & (present ? IF_ABSENT : IF_PRESENT)) /* the call fails by itself */
        return errno = saved, 0;
    char rule = rules ? rule_for(place) : '+';
    /* Writing to a device, a pipe or a socket changes no file. */
    int is_channel = present && how & FOLLOWS && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode);
    if (rule == '-' || (rule != '+' && present && !is_channel && !is_new(place, strlen(place)))) {
        record(rule == '=' || (present && how & MAY_ONLY_READ) ? 'S' : 'D', place);
        return errno = EACCES, 1;
    }
    if (!present && (rule == '?' || rule == '~'))
        record('N', place);
    if (tracing)
        record(present && how & MAY_ONLY_READ ? 'R' : 'W', place);
    return errno = saved, 0;
}

static void note(char letter, int folder, const char *path) {
    char full[PATH_MAX];
    int saved = errno;
    if (tracing && path && absolute(folder, path, full))
        record(letter, full);
    errno = saved;
}

static int writes(int flags) {
    return (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC);
}

/* Fortran opens every file for reading and writing first, and for reading alone if that is refused. */
static int refuses_open(int folder, const char *path, int flags) {
    int may_only_read = (flags & O_ACCMODE) != O_WRONLY && !(flags & (O_TRUNC | O_APPEND));
    int how = FOLLOWS | (may_only_read ? MAY_ONLY_READ : 0) | (flags & O_CREAT ? 0 : IF_PRESENT);
    if (flags & O_CREAT && flags & O_EXCL)
        how |= IF_ABSENT;
    return writes(flags) && (flags & O_TMPFILE) != O_TMPFILE && refuses(folder, path, how);
}

static int flags_of(const char *mode) {
    int access = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    return access | (*mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0);
}

/* Standard output is a file here, so opening it again would erase what it holds. A terminal keeps that. */
static int is_stream(const char *path) {
    static const char *const names[] = {"/dev/stdout", "/dev/stderr",     "/dev/fd/1",
                                        "/dev/fd/2",   "/proc/self/fd/1", "/proc/self/fd/2"};
    for (size_t i = 0; path && i < sizeof names / sizeof *names; i++)
        if (!strcmp(path, names[i]))
            return 1;
    return 0;
}

#define OPENS(failure, folder, flags, call)                                                        \
    if (refuses_open(folder, path, flags))                                                         \
        return failure;                                                                            \
    __typeof__(call) result = call;                                                                \
    if (result != failure && !writes(flags))                                                       \
        note('R', folder, path);                                                                   \
    return result;

#define MODE                                                                                       \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;  \
    va_end(rest);                                                                                  \
    flags = writes(flags) && is_stream(path) ? (flags & ~O_TRUNC) | O_APPEND : flags;

#define GUARDS(name, parameters, arguments, refused)                                               \
    int name parameters {                                                                          \
        return (refused) ? -1 : REAL(name) arguments;                                              \
    }

#define WITH_LARGE_FILES(SUFFIX)                                                                   \
    int open##SUFFIX(const char *path, int flags, ...) {                                           \
        MODE OPENS(-1, AT_FDCWD, flags, REAL(open##SUFFIX)(path, flags, mode))                     \
    }                                                                                              \
    int openat##SUFFIX(int at, const char *path, int flags, ...) {                                 \
        MODE OPENS(-1, at, flags, REAL(openat##SUFFIX)(at, path, flags, mode))                     \
    }                                                                                              \
    int __open##SUFFIX##_2(const char *path, int flags) {                                          \
        return open##SUFFIX(path, flags);                                                          \
    }                                                                                              \
    int __openat##SUFFIX##_2(int at, const char *path, int flags) {                                \
        return openat##SUFFIX(at, path, flags);                                                    \
    }                                                                                              \
    int creat##SUFFIX(const char *path, mode_t mode) {                                             \
        return open##SUFFIX(path, O_WRONLY | O_CREAT | O_TRUNC, mode);                             \
    }                                                                                              \
    FILE *fopen##SUFFIX(const char *path, const char *mode) {                                      \
        mode = *mode == 'w' && is_stream(path) ? "a" : mode;                                       \
        OPENS(NULL, AT_FDCWD, flags_of(mode), REAL(fopen##SUFFIX)(path, mode))                     \
    }                                                                                              \
    FILE *freopen##SUFFIX(const char *path, const char *mode, FILE *stream) {                      \
        mode = *mode == 'w' && is_stream(path) ? "a" : mode;                                       \
        OPENS(NULL, AT_FDCWD, flags_of(mode), REAL(freopen##SUFFIX)(path, mode, stream))           \
    }                                                                                              \
    GUARDS(truncate##SUFFIX, (const char *p, off##SUFFIX##_t n), (p, n), refuses(AT_FDCWD, p, FOLLOWS)) \
    GUARDS(mkstemp##SUFFIX, (char *p), (p), refuses(AT_FDCWD, p, 0))                               \
    GUARDS(mkostemp##SUFFIX, (char *p, int f), (p, f), refuses(AT_FDCWD, p, 0))                    \
    GUARDS(mkstemps##SUFFIX, (char *p, int n), (p, n), refuses(AT_FDCWD, p, 0))

WITH_LARGE_FILES()
WITH_LARGE_FILES(64)

#define MOVES(from_folder, from, to_folder, to) (refuses(from_folder, from, IF_PRESENT) || refuses(to_folder, to, 0))
/* Writing through a hard link would change the user's file. */
#define LINKS(from_folder, from, to_folder, to)                                                    \
    (refuses(from_folder, from, IF_PRESENT | MAY_ONLY_READ) || refuses(to_folder, to, IF_ABSENT))
#define TOUCHES(folder, path, flags) refuses(folder, path, IF_PRESENT | ((flags) & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOWS))

int renameat2(int, const char *, int, const char *, unsigned);
GUARDS(rename, (const char *a, const char *b), (a, b), MOVES(AT_FDCWD, a, AT_FDCWD, b))
GUARDS(renameat, (int x, const char *a, int y, const char *b), (x, a, y, b), MOVES(x, a, y, b))
GUARDS(renameat2, (int x, const char *a, int y, const char *b, unsigned f), (x, a, y, b, f), MOVES(x, a, y, b))
GUARDS(link, (const char *a, const char *b), (a, b), LINKS(AT_FDCWD, a, AT_FDCWD, b))
GUARDS(linkat, (int x, const char *a, int y, const char *b, int f), (x, a, y, b, f), LINKS(x, a, y, b))
GUARDS(symlink, (const char *a, const char *p), (a, p), refuses(AT_FDCWD, p, IF_ABSENT))
GUARDS(symlinkat, (const char *a, int x, const char *p), (a, x, p), refuses(x, p, IF_ABSENT))
GUARDS(unlink, (const char *p), (p), refuses(AT_FDCWD, p, IF_PRESENT))
GUARDS(unlinkat, (int x, const char *p, int f), (x, p, f), refuses(x, p, IF_PRESENT))
GUARDS(remove, (const char *p), (p), refuses(AT_FDCWD, p, IF_PRESENT))
GUARDS(rmdir, (const char *p), (p), refuses(AT_FDCWD, p, IF_PRESENT))
GUARDS(mkdir, (const char *p, mode_t m), (p, m), refuses(AT_FDCWD, p, IF_ABSENT))
GUARDS(mkdirat, (int x, const char *p, mode_t m), (x, p, m), refuses(x, p, IF_ABSENT))
GUARDS(chmod, (const char *p, mode_t m), (p, m), TOUCHES(AT_FDCWD, p, 0))
GUARDS(fchmodat, (int x, const char *p, mode_t m, int f), (x, p, m, f), TOUCHES(x, p, f))
GUARDS(utime, (const char *p, const struct utimbuf *t), (p, t), TOUCHES(AT_FDCWD, p, 0))
GUARDS(utimes, (const char *p, const struct timeval t[2]), (p, t), TOUCHES(AT_FDCWD, p, 0))
GUARDS(utimensat, (int x, const char *p, const struct timespec t[2], int f), (x, p, t, f), TOUCHES(x, p, f))
GUARDS(chown, (const char *p, uid_t u, gid_t g), (p, u, g), TOUCHES(AT_FDCWD, p, 0))
GUARDS(lchown, (const char *p, uid_t u, gid_t g), (p, u, g), TOUCHES(AT_FDCWD, p, AT_SYMLINK_NOFOLLOW))
GUARDS(fchownat, (int x, const char *p, uid_t u, gid_t g, int f), (x, p, u, g, f), TOUCHES(x, p, f))

/* glibc opens these files without going through the functions above. */
static const char *segment(const char *name, char *path) {
    snprintf(path, PATH_MAX, "/dev/shm/%s", name + strspn(name, "/"));
    return path;
}
#define SEGMENT(name) segment(name, (char[PATH_MAX]){""})
GUARDS(shm_open, (const char *n, int f, mode_t m), (n, f, m), refuses_open(AT_FDCWD, SEGMENT(n), f))
GUARDS(shm_unlink, (const char *n), (n), refuses(AT_FDCWD, SEGMENT(n), IF_PRESENT))

static int note_library(struct dl_phdr_info *library, size_t size, void *nothing) {
    if (strchr(library->dlpi_name, '/'))
        note('X', AT_FDCWD, library->dlpi_name);
    return 0;
}

static const char *setting(const char *name) {
    return getenv(name) ? strdup(getenv(name)) : NULL;
}

#include "inherit.h"
#include "ranks.h"
#include "open_mpi.h"

__attribute__((constructor)) static void begin(int count, char **words) {
    char text[PATH_MAX] = "";
    int saved = errno;
    rules = setting("HOTLOOP_RULES");
    log_path = setting("HOTLOOP_LOG");
    tracing = getenv("HOTLOOP_TRACE") != NULL;
    since = getenv("HOTLOOP_SINCE") ? atoll(getenv("HOTLOOP_SINCE")) : 0;
    if (tracing && readlink("/proc/self/exe", text, sizeof text - 1) > 0) {
        record('X', text);
        dl_iterate_phdr(note_library, NULL);
    }
    snprintf(text, sizeof text, "%d", getpid());
    record('P', text);
    if (getenv("HOTLOOP_UNBUFFERED"))
        setvbuf(stdout, NULL, _IONBF, 0);
    remember_settings();
    keep_ranks_apart(words);
    prepare_open_mpi(words);
    errno = saved;
}

/* By now the libraries that it opened with dlopen are known too. */
__attribute__((destructor)) static void end(void) {
    if (tracing)
        dl_iterate_phdr(note_library, NULL);
}
