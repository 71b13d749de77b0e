/* Preloaded into the user's program, this stands in for the C library's clocks.

   HOTLOOP_PAUSED=FILE  wall clocks leave out the nanoseconds counted in FILE
   HOTLOOP_JUMP=1       all clocks stand still, and jump at each reading */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
/* Its second parameter differs between C libraries, and its first is wrongly declared never null. */
#define gettimeofday declared_gettimeofday
#include <sys/time.h>
#undef gettimeofday

#include "shown.h"

#include "deadlines.h"

#define CALLER __builtin_return_address(0)

static struct timeval as_timeval(int64_t time) { return (struct timeval){time / SECOND, time % SECOND / 1000}; }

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
    return jumps_for(CALLER) ? shown_time(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / CLOCKS_PER_SEC) : REAL(clock)();
}

clock_t times(struct tms *used)
{
    clock_t now = REAL(times)(used);
    if (now == (clock_t)-1 || !is_altered(CLOCK_MONOTONIC, CALLER))
        return now;
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    if (!jumping)
        return shown_time(CLOCK_MONOTONIC) / tick;
    /* Whole seconds, since a jump is no whole number of these ticks. */
    int64_t passed = jump() / tick, cpu = cpu_origin / SECOND * SECOND / tick + passed;
    struct tms *volatile wanted = used; /* Linux allows null */
    if (wanted)
        *wanted = (struct tms){cpu, cpu / 2, cpu, cpu / 2};
    return steady_origin / SECOND * SECOND / tick + passed;
}

/* Memory and fault counts jump too: like times, they measure the run and are not its result. */
static void jump_usage(struct rusage *usage)
{
    int64_t cpu = shown_time(CLOCK_PROCESS_CPUTIME_ID);
    long count = (cpu - cpu_origin) / TICK * 1000;
    usage->ru_utime = as_timeval(cpu);
    usage->ru_stime = as_timeval(cpu / TICK / 2 * TICK);
    usage->ru_maxrss = 500000000 + count % 500000000;
    usage->ru_minflt = usage->ru_majflt = usage->ru_inblock = usage->ru_oublock = count;
    usage->ru_nvcsw = usage->ru_nivcsw = count;
}

#ifdef __GLIBC__
int getrusage(__rusage_who_t who, struct rusage *usage)
#else
int getrusage(int who, struct rusage *usage)
#endif
{
    int failed = REAL(getrusage)(who, usage);
    if (!failed && jumps_for(CALLER))
        jump_usage(usage);
    return failed;
}

pid_t wait4(pid_t child, int *status, int options, struct rusage *usage)
{
    pid_t ended = REAL(wait4)(child, status, options, usage);
    if (ended > 0 && usage && jumping)
        jump_usage(usage);
    return ended;
}

pid_t wait3(int *status, int options, struct rusage *usage) { return wait4(-1, status, options, usage); }
