/* Records the full value of each floating-point number on its way into text, and leaves the text as it is.

   libstdc++, libc++ and libgfortran all format through the printf family, so that is all there is to hide.

   HOTLOOP_PRINTED=FOLDER     gets a file of doubles from each process, and `threads` from one that had any
   HOTLOOP_ROUNDING=up|down   all arithmetic rounds that way; printing still rounds to nearest */

#include "real.h"

#include <fenv.h>
#include <printf.h>
#include <pthread.h>

#define BUFFERED 4096
#define MOST_RECORDED (1 << 24)

static char folder[4000];
static int rounding = FE_TONEAREST;
static double buffer[BUFFERED];
static long buffered, recorded;
static int has_ended;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; /* a signal handler may print too */

static void flush(void)
{
    char path[4096];
    int saved = errno;
    long count = buffered;
    buffered = 0;
    if (count && snprintf(path, sizeof path, "%s/%d", folder, (int)getpid()) > 0)
        append_to(path, buffer, count * sizeof *buffer);
    errno = saved;
}

static void record(double value)
{
    pthread_mutex_lock(&lock);
    if (recorded++ < MOST_RECORDED && buffered < BUFFERED)
        buffer[buffered++] = value;
    if (buffered == BUFFERED || has_ended)
        flush();
    pthread_mutex_unlock(&lock);
}

static void record_arguments(const char *format, va_list given)
{
    int types[256];
    size_t count = folder[0] && format ? parse_printf_format(format, 256, types) : 0;
    va_list arguments;
    va_copy(arguments, given);
    for (size_t at = 0; at < count && at < 256; at++) {
        int type = types[at] & ~PA_FLAG_MASK;
        if (types[at] & PA_FLAG_PTR || (type != PA_DOUBLE && type != PA_FLOAT))
            (void)va_arg(arguments, void *); /* integers and pointers are passed alike */
        else if (types[at] & PA_FLAG_LONG_DOUBLE)
            record(va_arg(arguments, long double));
        else
            record(va_arg(arguments, double));
    }
    va_end(arguments);
}

#define SPREAD(...) __VA_ARGS__

/* Defines `name` and its twin `vname`, given the parameters that come before the format. */
#define PRINTER(name, vname, parameters, passed)                           \
    int vname(SPREAD parameters const char *format, va_list arguments)     \
    {                                                                      \
        record_arguments(format, arguments);                               \
        if (rounding == FE_TONEAREST)                                      \
            return REAL(vname)(SPREAD passed format, arguments);           \
        int before = fegetround();                                         \
        fesetround(FE_TONEAREST);                                          \
        int length = REAL(vname)(SPREAD passed format, arguments);         \
        fesetround(before);                                                \
        return length;                                                     \
    }                                                                      \
    int name(SPREAD parameters const char *format, ...)                    \
    {                                                                      \
        va_list arguments;                                                 \
        va_start(arguments, format);                                       \
        int length = vname(SPREAD passed format, arguments);               \
        va_end(arguments);                                                 \
        return length;                                                     \
    }

PRINTER(printf, vprintf, (), ())
PRINTER(fprintf, vfprintf, (FILE *stream,), (stream,))
PRINTER(dprintf, vdprintf, (int file,), (file,))
PRINTER(sprintf, vsprintf, (char *text,), (text,))
PRINTER(snprintf, vsnprintf, (char *text, size_t size,), (text, size,))
PRINTER(asprintf, vasprintf, (char **text,), (text,))
PRINTER(__printf_chk, __vprintf_chk, (int flag,), (flag,))
PRINTER(__fprintf_chk, __vfprintf_chk, (FILE *stream, int flag,), (stream, flag,))
PRINTER(__dprintf_chk, __vdprintf_chk, (int file, int flag,), (file, flag,))
PRINTER(__sprintf_chk, __vsprintf_chk, (char *text, int flag, size_t room,), (text, flag, room,))
PRINTER(__snprintf_chk, __vsnprintf_chk, (char *text, size_t size, int flag, size_t room,), (text, size, flag, room,))
PRINTER(__asprintf_chk, __vasprintf_chk, (char **text, int flag,), (text, flag,))

static void forget_parent(void)
{
    buffered = 0;
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("HOTLOOP_PRINTED"), *direction = getenv("HOTLOOP_ROUNDING");
    if (path && strlen(path) < sizeof folder)
        strcpy(folder, path);
    if (direction)
        fesetround(rounding = strcmp(direction, "up") ? FE_DOWNWARD : FE_UPWARD);
    pthread_atfork(NULL, NULL, forget_parent);
}

/* glibc has it from 2.32 on. */
extern char __libc_single_threaded __attribute__((weak));

__attribute__((destructor)) static void end(void)
{
    char path[4096];
    if (folder[0] && !(&__libc_single_threaded && __libc_single_threaded)) {
        snprintf(path, sizeof path, "%s/threads", folder);
        append_to(path, "", 0);
    }
    pthread_mutex_lock(&lock);
    has_ended = 1;
    flush();
    pthread_mutex_unlock(&lock);
}
