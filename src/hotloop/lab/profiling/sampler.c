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
enum { MAX_DEPTH = 128, MAX_HAZARDS = 8, SAMPLES_PER_DELAY = 8, REGISTERS = 16 };
/* What the thread was doing when its tick came. */
enum arrival { RUNNING, IN_PAGE_FAULT, IN_SYSTEM_CALL };

struct thread {
    struct sheet *sheet;
    int timer;
    volatile int in_loader;
    int64_t seen, unsampled, period; /* of processor time */
    uint64_t random, samples, delay;
    int steps_left, steps_noted, is_follow_up;
    uint64_t registers[REGISTERS]; /* at the last step noted */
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

#include "../system/mpi_rank.h"
#include "sample_files.h"
#include "signal_masking.h"
#include "single_step.h"

/* Code that the unwinder must not be started from: its own, and the loader's. */
static struct span { uintptr_t start, end; } hazards[MAX_HAZARDS];
static int hazard_count;

/* The unwinder's library also has arithmetic, which is safe, and whose callers matter. */
static const char *const arithmetic_names[] = {
    "__mulsc3", "__muldc3", "__divsc3", "__divdc3", "__powisf2", "__powidf2", "__addtf3",  "__subtf3",
    "__multf3", "__divtf3", "__multc3", "__divtc3", "__divti3",  "__modti3",  "__udivti3", "__umodti3"};
enum { ARITHMETIC = sizeof arithmetic_names / sizeof *arithmetic_names };
static struct span arithmetic[ARITHMETIC];

static void note_arithmetic(void) {
    for (int i = 0; i < ARITHMETIC; i++) {
        Dl_info where;
        void *symbol = NULL, *start = dlsym(RTLD_DEFAULT, arithmetic_names[i]);
        if (start && dladdr1(start, &where, &symbol, RTLD_DL_SYMENT) && symbol)
            arithmetic[i] = (struct span){(uintptr_t)start, (uintptr_t)start + ((ElfW(Sym) *)symbol)->st_size};
    }
    dlerror(); /* a name that was not found is no error of the program's */
}

static int is_within(uintptr_t address, const struct span *spans, int count) {
    for (int i = 0; i < count; i++)
        if (spans[i].start <= address && address < spans[i].end) return 1;
    return 0;
}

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

/* A thread that is kept off its core makes the others wait, which is no fault of the program's. */
static void note_delay(void) {
    char *text = self.sheet->block;
    int file = (int)kernel(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    long got = kernel(SYS_read, file, text, sizeof self.sheet->block - 1);
    kernel(SYS_close, file);
    text[got < 0 ? 0 : got] = 0;
    if (!(text = strchr(text, ' '))) return;
    uint64_t delay = 0;
    while (*++text >= '0') delay = delay * 10 + (uint64_t)(*text - '0');
    uint64_t added = delay - self.delay;
    if (add_record(self.sheet, DELAY, &added, sizeof added)) self.delay = delay;
}

static int take_sample(const ucontext_t *context) {
    void *frames[MAX_DEPTH];
    uint64_t sample[3 + MAX_DEPTH];
    uintptr_t address = interrupted_address(context);
    int is_hazard = is_within(address, hazards, hazard_count) && !is_within(address, arithmetic, ARITHMETIC);
    int safe = !self.in_loader && !is_hazard, depth = 1, first = 0;
    int count = safe ? backtrace(frames, MAX_DEPTH) : 0;
    while (first < count && (uintptr_t)frames[first] != address) first++;
    sample[0] = (uint64_t)self.unsampled;
    sample[1] = arrival_of(context);
    sample[2] = address;
    while (++first < count) sample[2 + depth++] = (uintptr_t)frames[first];
    if (!add_sample(self.sheet, sample, depth, *traced_folder ? TRACE_WORDS : 0)) return 0;
    if (++self.samples % SAMPLES_PER_DELAY == 0) note_delay();
    return 1;
}

/* Uneven, so that samples do not fall in step with the program's own rhythm. */
static int64_t next_period(void) {
    int64_t mean = self.seen / PERIODS_PER_AGE;
    mean = mean < SHORTEST_PERIOD ? SHORTEST_PERIOD : mean > LONGEST_PERIOD ? LONGEST_PERIOD : mean;
    if (fixed_period >= SHORTEST_PERIOD) mean = fixed_period;
    self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL;
    return mean / 2 + (int64_t)(self.random >> 33) % mean;
}

static void set_timer(int64_t wait) {
    struct itimerspec once = {.it_value = {wait / 1000000000, wait % 1000000000}};
    self.seen = nanoseconds(CLOCK_THREAD_CPUTIME_ID); /* the handler's own time is left out */
    kernel(SYS_timer_settime, self.timer, 0, &once, NULL);
}

static void on_tick(int number, siginfo_t *info, void *context) {
    int ours = info->si_code == SI_TIMER && info->si_value.sival_ptr == sheets;
    if (!ours) pass_to_program(number, info, context);
    if (!ours || !self.sheet) return;
    int error = errno, is_tracing = 0;
    int64_t worked = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - self.seen;
    if (worked < WAKING_COST) {
        set_timer(self.period); /* it was asleep, and woke only for this signal */
    } else {
        self.unsampled += worked;
        if (self.unsampled + 2 * WAKING_COST >= self.period) {
            is_tracing = take_sample(context) && start_trace(context);
            self.is_follow_up &= is_tracing;
            self.unsampled = 0;
            self.period = next_period();
        }
        if (!is_tracing) set_timer(self.period - self.unsampled);
    }
    errno = error;
}

static void on_step(int number, siginfo_t *info, void *context) {
    int error = errno;
    if (info->si_code != TRAP_TRACE) {
        pass_to_program(number, info, context);
    } else if (!continue_trace(context) && self.sheet) {
        /* A second, short trace soon after shows how far the loop has got through its arrays meanwhile. */
        if ((self.is_follow_up = !self.is_follow_up)) self.period = SHORTEST_PERIOD;
        set_timer(self.period);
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
    const char *traced = getenv("HOTLOOP_TRACED");
    if (traced && strlen(traced) < sizeof traced_folder) strcpy(traced_folder, traced);
    if (mpi_rank()) rank = rank_number();
    kernel = dlsym(RTLD_NEXT, "syscall");
    void *frame;
    backtrace(&frame, 1); /* the first call loads the unwinder, which a handler must not do */
    dl_iterate_phdr(note_hazards, NULL);
    note_arithmetic();
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask); /* the program's handlers might never return to ours */
    if (kernel && !pthread_key_create(&thread_end, end_thread) &&
        !(int)wrap_sigaction(TICK, (long)&action, (long)&programs_actions[0], 0, 0, 0, 0)) {
        action.sa_sigaction = on_step;
        if (*traced_folder && (int)wrap_sigaction(SIGTRAP, (long)&action, (long)&programs_actions[1], 0, 0, 0, 0))
            *traced_folder = 0;
        sampling = 1;
        pthread_atfork(NULL, NULL, start_child);
        start_thread();
    }
    errno = error;
}
