#include <time.h>

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Each part takes a set processor time, so that shares do not depend on the machine's speed or load. */
#define FOR_SECONDS(seconds) for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)
#define ROUTINE __attribute__((noinline))
