/* The two clocks by which calls are measured: time without the waits for a processor, and work.
 *
 * Work is the number of basic blocks that a thread has run in code built with -fsanitize-coverage=trace-pc, and of
 * the words that it has sent, copied or filled. It is the same on any machine under any load. */
enum { LONG_GAP_NS = 250000, LEAST_WAIT_NS = 50000 };

struct clock {
    uint64_t last_ns, waited_ns;
    uint64_t checked_ns, running_ns, queued_ns; /* at the last look for a wait */
};

static int counts_work;
static __thread uint64_t work __attribute__((tls_model("initial-exec")));

void __sanitizer_cov_trace_pc(void) { work++; }

/* A counting build is linked with --wrap for these, so only the program's own calls come here. */
#define COUNTED(name, From)                                   \
    void *__wrap_##name(void *to, From from, size_t bytes) { \
        work += bytes / sizeof(double);                       \
        return name(to, from, bytes);                         \
    }
COUNTED(memcpy, const void *)
COUNTED(memmove, const void *)
COUNTED(memset, int)

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* How long this thread has waited for a processor. */
static uint64_t queued_ns(void) {
    char text[96] = "", *second;
    int saved = errno, file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file >= 0) syscall(SYS_read, file, text, sizeof text - 1), syscall(SYS_close, file);
    uint64_t queued = (second = strchr(text, ' ')) ? strtoull(second, NULL, 10) : 0;
    errno = saved;
    return queued;
}

static struct clock new_clock(void) {
    uint64_t now = read_clock(CLOCK_MONOTONIC);
    return (struct clock){now, 0, now, read_clock(CLOCK_THREAD_CPUTIME_ID), queued_ns()};
}

/* Time off the processor is either sleep, which is the program's, or a wait in the queue, which is not. */
static void leave_out_wait(struct clock *clock, uint64_t now) {
    uint64_t running = read_clock(CLOCK_THREAD_CPUTIME_ID);
    int64_t off = (now - clock->checked_ns) - (running - clock->running_ns);
    clock->checked_ns = now, clock->running_ns = running;
    if (off < LEAST_WAIT_NS) return;
    uint64_t queued = queued_ns(), wait = queued - clock->queued_ns, gap = now - clock->last_ns;
    if (wait > (uint64_t)off) wait = off;
    clock->waited_ns += wait < gap ? wait : gap;
    clock->queued_ns = queued;
}

/* Looking for a wait takes system calls, so it is done only after a gap that could hold one. The scheduler often
 * switches threads in those calls, and their time is left out too: it would go to whichever function came next. */
static uint64_t quiet_ns(struct clock *clock) {
    uint64_t now = read_clock(CLOCK_MONOTONIC);
    if (now - clock->last_ns > LONG_GAP_NS) {
        leave_out_wait(clock, now);
        clock->checked_ns = read_clock(CLOCK_MONOTONIC);
        clock->waited_ns += clock->checked_ns - now;
        now = clock->checked_ns;
    }
    return (clock->last_ns = now) - clock->waited_ns;
}

static uint64_t measure(struct clock *clock) { return counts_work ? work : quiet_ns(clock); }
