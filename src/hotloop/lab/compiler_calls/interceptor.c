/* Preloaded into a build. When the process is a compiler, however it was named, it hands its call to the
 * driver and runs the commands that it is given instead.
 *
 * A message is a 32-bit size and that many bytes of NUL-terminated words. The interceptor sends its folder, the
 * compiler and the arguments. The driver answers ("run", LOG, COMMAND...), to which the interceptor returns the
 * exit status, or ("exit", STATUS). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char compilers[] =
    "(^|[-/])(gcc|g\\+\\+|cc|c\\+\\+|gfortran|f77|f95|(arm|amd)?(clang|clang\\+\\+|flang)|flang-new|icc|icpc|icx|"
    "icpx|ifort|ifx|nvc|nvc\\+\\+|nvfortran|pgcc|pgc\\+\\+|pgf90|pgfortran|cray(cc|CC|cxx|ftn)|"
    "xl(c|C|f|f90)(_r)?|fcc|FCC|frt|nagfor|lfortran|tcc)(-[0-9.]+)?$";

static void fail(const char *what) {
    fprintf(stderr, "hotloop: cannot pass a compiler call on: %s: %s\n", what, strerror(errno));
    _exit(1);
}

static void send_words(int line, const char *words, uint32_t size) {
    if (send(line, &size, sizeof size, MSG_NOSIGNAL) < 0 || send(line, words, size, MSG_NOSIGNAL) != size)
        fail("send");
}

static char **receive_words(int line) {
    uint32_t size;
    if (recv(line, &size, sizeof size, MSG_WAITALL) != sizeof size)
        fail("receive");
    char *text = malloc(size), **words = calloc(size + 1, sizeof *words), **next = words;
    if (recv(line, text, size, MSG_WAITALL) != size)
        fail("receive");
    for (char *word = text; word < text + size; word += strlen(word) + 1)
        *next++ = word;
    return words;
}

static int run(const char *log, char **command) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        setenv("HOTLOOP_INTERCEPTOR", "", 1); /* what a compiler calls is not caught again */
        setenv("HOTLOOP_LOG", log, 1);
        setenv("HOTLOOP_TRACE", "1", 1);
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        fail("fork");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void interceptor(const char *address, const char *program, char **arguments) {
    struct sockaddr_un driver = {.sun_family = AF_UNIX};
    strncpy(driver.sun_path, address, sizeof driver.sun_path - 1);
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr *)&driver, sizeof driver))
        fail(address);

    /* The name that it was called by selects the language, unless that name is a script's. */
    const char *called = (const char *)getauxval(AT_EXECFN);
    char *text, *resolved = called ? realpath(called, NULL) : NULL;
    size_t size;
    FILE *message = open_memstream(&text, &size);
    fprintf(message, "%s%c%s%c", getcwd(NULL, 0), 0, resolved && !strcmp(resolved, program) ? called : program, 0);
    while (*++arguments)
        fprintf(message, "%s%c", *arguments, 0);
    fclose(message);
    send_words(line, text, size);

    for (char **order, status[16];;) {
        order = receive_words(line);
        if (!strcmp(order[0], "exit"))
            _exit(atoi(order[1]));
        send_words(line, status, sprintf(status, "%d", run(order[1], order + 2)) + 1);
    }
}

/* A build that compiles the output of `date` into the program would never give the same binary twice. */
static long long frozen_date;

int clock_gettime(clockid_t clock, struct timespec *time) {
    static __typeof__(&clock_gettime) real;
    if (frozen_date && clock == CLOCK_REALTIME)
        return *time = (struct timespec){frozen_date, 0}, 0;
    if (!real)
        real = REAL(clock_gettime);
    return real(clock, time);
}

__attribute__((constructor)) static void begin(int count, char **arguments) {
    const char *address = getenv("HOTLOOP_INTERCEPTOR"), *epoch = getenv("SOURCE_DATE_EPOCH");
    char program[PATH_MAX] = "";
    int saved = errno;
    regex_t pattern;
    if (address && *address && readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        if (epoch && !strcmp(basename(program), "date"))
            frozen_date = atoll(epoch);
        if (!regcomp(&pattern, compilers, REG_EXTENDED | REG_NOSUB)) {
            if (!regexec(&pattern, program, 0, NULL, 0))
                interceptor(address, program, arguments);
            regfree(&pattern);
        }
    }
    errno = saved;
}
