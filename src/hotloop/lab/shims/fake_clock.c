/* A clock that stands still, and jumps at each reading by an amount that depends only on its settings.

   HOTLOOP_CLOCK="PATTERN SCALE STEP CALENDAR STEADY", the last three in nanoseconds. PATTERN picks the jumps, and
   SCALE multiplies them all. STEP is their mean before that, or 0 for long ones. The others are the origins.
   HOTLOOP_CLOCK_LOG=FILE gets three int64 from each process that read the clock: time passed, readings, rank. */

#include "real.h"

#include "../system/mpi_rank.h"
#include "callers.h"
#include "clocks.h"

#include <sys/wait.h>

static long long pattern, scale, step, calendar_origin, steady_origin;
static int64_t rank, readings, jumped;
/* What passed in the processes that ended before this one began, as the steps of a script do. */
static int64_t passed_before;
static char log_path[4096];

static int is_calendar(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM ||
           clock == CLOCK_TAI;
}

static int64_t origin(clockid_t clock)
{
    return is_cpu(clock) ? 0 : passed_before + (is_calendar(clock) ? calendar_origin : steady_origin);
}

/* Long jumps are exact as binary fractions and in milliseconds, so a difference of readings is free of rounding.
   They shrink, so that a program which reads the clock very often does not overflow its counters. */
static int64_t jump(int64_t count)
{
    uint64_t luck = scrambled(count + (pattern << 40));
    if (step)
        return (64 + luck % 65) * (step / 96000 + 1) * 1000;
    int64_t least = count < 16 ? 96 : count < 4096 ? 8 : 1;
    return (least + luck % (least + 1)) * (count < 65536 ? SECOND / 4 : SECOND / 64);
}

static int is_altered(clockid_t clock, void *caller) { return scale && !is_machinery(caller); }

static int64_t shown_time(clockid_t clock)
{
    int64_t length = scale * jump(__atomic_fetch_add(&readings, 1, __ATOMIC_RELAXED));
    /* Rank 0 is the fastest in even patterns and the slowest in odd ones. */
    if ((rank == 0) == (pattern % 2 == 1))
        length *= 2;
    return origin(clock) + __atomic_add_fetch(&jumped, length, __ATOMIC_RELAXED);
}

static int64_t real_moment(clockid_t clock, int64_t shown)
{
    if (!scale || shown < origin(clock)) /* it came from a caller that sees the real clock */
        return shown;
    int64_t left = shown - origin(clock) - __atomic_load_n(&jumped, __ATOMIC_RELAXED);
    return real_time(clock) + (left > 0 ? left : 0);
}

/* MPI itself sees the real clock. */
double MPI_Wtime(void)
{
    return (scale ? shown_time(CLOCK_PROCESS_CPUTIME_ID) : real_time(CLOCK_MONOTONIC)) / (double)SECOND;
}
double PMPI_Wtime(void) __attribute__((alias("MPI_Wtime")));

/* Counts of faults and switches follow the clock too: like times, they measure the run. */
static void fake_usage(struct rusage *usage)
{
    int64_t cpu = shown_time(CLOCK_PROCESS_CPUTIME_ID);
    usage->ru_utime = as_timeval(cpu);
    usage->ru_stime = as_timeval(cpu / 2);
    usage->ru_minflt = usage->ru_majflt = usage->ru_inblock = usage->ru_oublock = cpu / 100000;
    usage->ru_nvcsw = usage->ru_nivcsw = cpu / 100000;
}

#ifdef __GLIBC__
int getrusage(__rusage_who_t who, struct rusage *usage)
#else
int getrusage(int who, struct rusage *usage)
#endif
{
    int failed = REAL(getrusage)(who, usage);
    if (!failed && is_altered(CLOCK_PROCESS_CPUTIME_ID, CALLER))
        fake_usage(usage);
    return failed;
}

pid_t wait4(pid_t child, int *status, int options, struct rusage *usage)
{
    pid_t ended = REAL(wait4)(child, status, options, usage);
    if (ended > 0 && usage && scale)
        fake_usage(usage);
    return ended;
}

pid_t wait3(int *status, int options, struct rusage *usage) { return wait4(-1, status, options, usage); }

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    const char *settings = getenv("HOTLOOP_CLOCK"), *path = getenv("HOTLOOP_CLOCK_LOG");
    if (settings && path && !is_launcher()) {
        snprintf(log_path, sizeof log_path, "%s", path);
        rank = rank_number();
        int64_t record[3];
        int file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        while (file >= 0 && read(file, record, sizeof record) == sizeof record)
            passed_before = record[0] > passed_before ? record[0] : passed_before;
        if (file >= 0)
            close(file);
        sscanf(settings, "%lld %lld %lld %lld %lld", &pattern, &scale, &step, &calendar_origin, &steady_origin);
    }
    errno = saved;
}

__attribute__((destructor)) static void end(void)
{
    int64_t record[3] = {passed_before + jumped, readings, rank};
    if (readings)
        append_to(log_path, record, sizeof record);
}
