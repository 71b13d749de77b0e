#include <time.h>

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static volatile double sink;

/* Work is counted in processor time, so that shares do not depend on the machine's speed or load. */
#define FOR_SECONDS(seconds) for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)
#define WORK(seconds) FOR_SECONDS(seconds) for (int i = 0; i < 50000; i++) sink = sink * 0.5 + 1
