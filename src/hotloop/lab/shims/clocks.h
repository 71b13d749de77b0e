/* Stands in for the C library's clocks. The including file says what they show, in nanoseconds. */

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <time.h>
/* Its second parameter differs between C libraries, and its first is wrongly declared never null. */
#define gettimeofday declared_gettimeofday
#include <sys/time.h>
#undef gettimeofday

#define SECOND INT64_C(1000000000)

static int is_altered(clockid_t clock, void *caller);
static int64_t shown_time(clockid_t clock);
/* A moment on the shown clock as one on the real clock. */
static int64_t real_moment(clockid_t clock, int64_t shown);

static int64_t nanoseconds(const struct timespec *time) { return time->tv_sec * SECOND + time->tv_nsec; }

static struct timespec as_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

static struct timeval as_timeval(int64_t time) { return (struct timeval){time / SECOND, time % SECOND / 1000}; }

static int is_cpu(clockid_t clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

static int64_t real_time(clockid_t clock)
{
    struct timespec now = {0, 0};
    REAL(clock_gettime)(clock, &now);
    return nanoseconds(&now);
}

static int64_t calendar_time(void *caller)
{
    return is_altered(CLOCK_REALTIME, caller) ? shown_time(CLOCK_REALTIME) : real_time(CLOCK_REALTIME);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int failed = REAL(clock_gettime)(clock, now);
    if (!failed && is_altered(clock, CALLER))
        *now = as_timespec(shown_time(clock));
    return failed;
}

int gettimeofday(struct timeval *now, void *zone)
{
    if (zone)
        REAL(gettimeofday)(&(struct timeval){0, 0}, zone);
    if (now)
        *now = as_timeval(calendar_time(CALLER));
    return 0;
}

time_t time(time_t *copy)
{
    time_t now = calendar_time(CALLER) / SECOND;
    if (copy)
        *copy = now;
    return now;
}

int timespec_get(struct timespec *now, int base)
{
    if (base != TIME_UTC)
        return REAL(timespec_get)(now, base);
    *now = as_timespec(calendar_time(CALLER));
    return base;
}

/* <sys/timeb.h> is deprecated, and missing from some systems. */
struct timeb {
    time_t time;
    unsigned short millitm;
    short timezone, dstflag;
};

int ftime(struct timeb *now)
{
    int64_t time = calendar_time(CALLER);
    *now = (struct timeb){time / SECOND, time % SECOND / 1000000, 0, 0};
    return 0;
}

clock_t clock(void)
{
    if (!is_altered(CLOCK_PROCESS_CPUTIME_ID, CALLER))
        return REAL(clock)();
    return shown_time(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / CLOCKS_PER_SEC);
}

clock_t times(struct tms *used)
{
    clock_t now = REAL(times)(used);
    if (now == (clock_t)-1 || !is_altered(CLOCK_MONOTONIC, CALLER))
        return now;
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    struct tms *volatile wanted = used; /* Linux allows null */
    if (wanted && is_altered(CLOCK_PROCESS_CPUTIME_ID, CALLER)) {
        int64_t cpu = shown_time(CLOCK_PROCESS_CPUTIME_ID) / tick;
        *wanted = (struct tms){cpu, cpu / 2, cpu, cpu / 2};
    }
    return shown_time(CLOCK_MONOTONIC) / tick;
}

#include "deadlines.h"
