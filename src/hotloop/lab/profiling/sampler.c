/* A preloaded sampling profiler.
 *
 * Timers on a thread's processor time fire only at the kernel's tick, often 250 times a second. So each
 * thread sets a precise wall-clock timer for the processor time that is left until its next sample, and
 * sets it again if it turns out to have waited. A sample weighs the processor time since the last one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Ignored by default, so a stray one kills nothing, and gprof keeps SIGPROF. */
#define TICK SIGURG
/* Nanoseconds. The period grows with the thread's age: short runs get detail, long ones small files. */
enum { SHORTEST_PERIOD = 250000, LONGEST_PERIOD = 10000000, PERIODS_PER_AGE = 400, WAKING_COST = 40000 };
enum { MAX_DEPTH = 128, MAX_HAZARDS = 8 };

struct thread {
    struct sheet *sheet;
    int timer;
    volatile int in_loader;
    int64_t seen, unsampled, period; /* of processor time */
    uint64_t random;
};

static __thread struct thread self __attribute__((tls_model("initial-exec")));
static int sampling;
static int64_t fixed_period; /* for timing parts of a run, whose late parts need as much detail as its early ones */
static pthread_key_t thread_end;
/* libc's own syscall(): the wrappers of this and of other preloaded libraries stay out of the handler. */
static long (*kernel)(long, ...);

static int64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    kernel(SYS_clock_gettime, clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#include "sheets.h"
#include "shield.h"

/* Code that the unwinder must not be started from: its own, and the loader's. */
static struct { uintptr_t start, end; } hazards[MAX_HAZARDS];
static int hazard_count;

static int note_hazards(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *name = strrchr(object->dlpi_name, '/');
    if (!name || (strncmp(name, "/libgcc_s", 9) && strncmp(name, "/ld-", 4) && strncmp(name, "/ld64", 5)))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X && hazard_count < MAX_HAZARDS) {
            hazards[hazard_count].start = object->dlpi_addr + part->p_vaddr;
            hazards[hazard_count++].end = object->dlpi_addr + part->p_vaddr + part->p_memsz;
        }
    return 0;
}

static uintptr_t interrupted_address(const ucontext_t *context) {
#if defined __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined __aarch64__
    return context->uc_mcontext.pc;
#elif defined __powerpc64__
    return context->uc_mcontext.gp_regs[32];
#elif defined __riscv
    return context->uc_mcontext.__gregs[REG_PC];
#else
    return 0; /* in no mapping, so the profile is empty */
#endif
}

static void take_sample(uintptr_t address) {
    void *frames[MAX_DEPTH];
    uint64_t sample[2 + MAX_DEPTH];
    int safe = !self.in_loader, depth = 1, first = 0;
    for (int i = 0; i < hazard_count; i++) safe &= address < hazards[i].start || address >= hazards[i].end;
    int count = safe ? backtrace(frames, MAX_DEPTH) : 0;
    while (first < count && (uintptr_t)frames[first] != address) first++;
    sample[0] = (uint64_t)self.unsampled;
    sample[1] = address;
    while (++first < count) sample[++depth] = (uintptr_t)frames[first];
    add_sample(self.sheet, sample, depth);
}

/* Uneven, so that samples do not fall in step with the program's own rhythm. */
static int64_t next_period(void) {
    int64_t mean = self.seen / PERIODS_PER_AGE;
    mean = mean < SHORTEST_PERIOD ? SHORTEST_PERIOD : mean > LONGEST_PERIOD ? LONGEST_PERIOD : mean;
    if (fixed_period >= SHORTEST_PERIOD && fixed_period <= LONGEST_PERIOD) mean = fixed_period;
    self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL;
    return mean / 2 + (int64_t)(self.random >> 33) % mean;
}

static void set_timer(int64_t wait) {
    struct itimerspec once = {.it_value = {.tv_nsec = wait}};
    self.seen = nanoseconds(CLOCK_THREAD_CPUTIME_ID); /* the handler's own time is left out */
    kernel(SYS_timer_settime, self.timer, 0, &once, NULL);
}

static void on_tick(int number, siginfo_t *info, void *context) {
    int ours = info->si_code == SI_TIMER && info->si_value.sival_ptr == sheets;
    if (!ours) pass_to_program(number, info, context);
    if (!ours || !self.sheet) return;
    int error = errno;
    int64_t worked = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - self.seen;
    if (worked < WAKING_COST) {
        set_timer(self.period); /* it was asleep, and woke only for this signal */
    } else {
        self.unsampled += worked;
        if (self.unsampled + 2 * WAKING_COST >= self.period) {
            take_sample(interrupted_address(context));
            self.unsampled = 0;
            self.period = next_period();
        }
        set_timer(self.period - self.unsampled);
    }
    errno = error;
}

static void start_thread(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK};
    event.sigev_value.sival_ptr = sheets;
    event._sigev_un._tid = (pid_t)kernel(SYS_gettid);
    self = (struct thread){.random = (uint64_t)nanoseconds(CLOCK_MONOTONIC)};
    if (kernel(SYS_timer_create, CLOCK_MONOTONIC, &event, &self.timer)) return;
    if (!(self.sheet = take_sheet())) {
        kernel(SYS_timer_delete, self.timer);
        return;
    }
    pthread_setspecific(thread_end, &self);
    self.period = next_period();
    mask_tick(SIG_UNBLOCK);
    set_timer(self.period);
}

static void end_thread(void *unused) {
    (void)unused;
    struct sheet *sheet = __atomic_exchange_n(&self.sheet, NULL, __ATOMIC_SEQ_CST);
    if (!sheet) return;
    kernel(SYS_timer_delete, self.timer);
    return_sheet(sheet);
}

/* A child has no timers, and its sheets are still its parent's files. */
static void start_child(void) {
    int error = errno;
    for (int i = 0; i < MAX_SHEETS && sheets[i].ever_taken; i++) {
        close_sheet(&sheets[i]);
        return_sheet(&sheets[i]);
    }
    start_thread();
    errno = error;
}

struct launch {
    void *(*routine)(void *);
    void *argument;
};

static void *launch_thread(void *request) {
    struct launch launch = *(struct launch *)request;
    free(request);
    start_thread();
    return launch.routine(launch.argument);
}

static void start_process(void);

WRAPPER(pthread_create) {
    start_process(); /* another library's constructor may start threads before ours has run */
    struct launch *launch = sampling ? malloc(sizeof *launch) : NULL;
    if (!launch) return NEXT(pthread_create)(a, b, c, d, e, f, g);
    *launch = (struct launch){(void *(*)(void *))c, (void *)d};
    int failure = (int)NEXT(pthread_create)(a, b, (long)launch_thread, (long)launch, e, f, g);
    if (failure) free(launch);
    return failure;
}

WRAPPER(dlclose) {
    long result = NEXT(dlclose)(a, b, c, d, e, f, g);
    __atomic_add_fetch(&libraries_closed, 1, __ATOMIC_RELEASE);
    return result;
}

__attribute__((constructor)) static void start_process(void) {
    static int started;
    if (__atomic_exchange_n(&started, 1, __ATOMIC_SEQ_CST)) return;
    const char *where = getenv("HOTLOOP_SAMPLES");
    if (!where || strlen(where) >= sizeof folder) return;
    int error = errno;
    strcpy(folder, where);
    if (getenv("HOTLOOP_PERIOD")) fixed_period = atol(getenv("HOTLOOP_PERIOD"));
    kernel = dlsym(RTLD_NEXT, "syscall");
    void *frame;
    backtrace(&frame, 1); /* the first call loads the unwinder, which a handler must not do */
    dl_iterate_phdr(note_hazards, NULL);
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask); /* the program's handlers might never return to ours */
    if (kernel && !pthread_key_create(&thread_end, end_thread) &&
        !(int)wrap_sigaction(TICK, (long)&action, (long)&programs_action, 0, 0, 0, 0)) {
        sampling = 1;
        pthread_atfork(NULL, NULL, start_child);
        start_thread();
    }
    errno = error;
}
