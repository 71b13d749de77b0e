/* Hides the pauses of a race: wall clocks leave out the nanoseconds counted in the file HOTLOOP_PAUSED. */

#include "real.h"

#include "clocks.h"

#include <sys/stat.h>

#define CLOCKS 16

static const int64_t *paused;
static int64_t latest[CLOCKS];

static int is_altered(clockid_t clock, void *caller) { return paused && !is_cpu(clock); }

static int64_t shown_time(clockid_t clock)
{
    int64_t before, now;
    do { /* a pause between the two readings would pair an old clock with a new offset */
        before = __atomic_load_n(paused, __ATOMIC_ACQUIRE);
        now = real_time(clock) - before;
    } while (before != __atomic_load_n(paused, __ATOMIC_ACQUIRE));

    /* The supervisor's count can exceed the true pause by the time that a signal takes to arrive. */
    int64_t *mark = &latest[clock % CLOCKS], seen = __atomic_load_n(mark, __ATOMIC_RELAXED);
    while (seen < now && !__atomic_compare_exchange_n(mark, &seen, now, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return seen < now ? now : seen;
}

static int64_t real_moment(clockid_t clock, int64_t shown)
{
    return paused ? shown + __atomic_load_n(paused, __ATOMIC_ACQUIRE) : shown;
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    const char *path = getenv("HOTLOOP_PAUSED");
    struct stat status;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0 && !fstat(file, &status) && status.st_size >= (off_t)sizeof *paused) {
        void *mapped = mmap(NULL, sizeof *paused, PROT_READ, MAP_SHARED, file, 0);
        if (mapped != MAP_FAILED)
            paused = mapped;
    }
    if (file >= 0)
        close(file);
    errno = saved;
}
