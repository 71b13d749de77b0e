/* Keeps the sampler's signal away from the program. SA_RESTART is not enough: signal(7) lists calls
 * that fail with EINTR regardless, and a read or write that has begun returns short.
 * Wrappers are given their names by asm labels, which spares repeating each prototype. */

#define WRAPPER(name) \
    long wrap_##name(long a, long b, long c, long d, long e, long f, long g) __asm__(#name); \
    long wrap_##name(long a, long b, long c, long d, long e, long f, long g)

#define NEXT(name) \
    ({ \
        static long (*next)(long, long, long, long, long, long, long); \
        if (!next) next = dlsym(RTLD_NEXT, #name); \
        next; \
    })

/* Returns whether the signal had been open. */
static int mask_tick(int how) {
    uint64_t tick = 1ULL << (TICK - 1), before = 0;
    int error = errno;
    kernel(SYS_rt_sigprocmask, how, &tick, &before, sizeof tick);
    errno = error;
    return !(before & tick);
}

/* The address of a copy of `set` with the signal added or removed. */
static long edited(long set, sigset_t *copy, int (*edit)(sigset_t *, int)) {
    if (!set || !sampling) return set;
    *copy = *(const sigset_t *)set;
    edit(copy, TICK);
    return (long)copy;
}

/* A tick that falls in the call arrives as it ends, so the kernel's time is charged to the caller. */
#define SHIELD_AFTER(name, preparation) \
    WRAPPER(name) { \
        sigset_t copy __attribute__((unused)); \
        preparation; \
        int was_open = sampling && mask_tick(SIG_BLOCK); \
        long result = NEXT(name)(a, b, c, d, e, f, g); \
        if (was_open) mask_tick(SIG_UNBLOCK); \
        return result; \
    }
#define SHIELD(name) SHIELD_AFTER(name, )
#define SHIELD_OWN_MASK(name, set) SHIELD_AFTER(name, set = edited(set, &copy, sigaddset))
#define SHIELD_SIGNAL_WAIT(name) SHIELD_AFTER(name, a = edited(a, &copy, sigdelset))

SHIELD(sleep) SHIELD(usleep) SHIELD(nanosleep) SHIELD(clock_nanosleep) SHIELD(thrd_sleep) SHIELD(pause)
SHIELD(poll) SHIELD(__poll_chk) SHIELD(select) SHIELD(epoll_wait)
SHIELD(sem_wait) SHIELD(sem_timedwait) SHIELD(sem_clockwait) SHIELD(semop) SHIELD(semtimedop)
SHIELD(msgrcv) SHIELD(msgsnd) SHIELD(aio_suspend) SHIELD(aio_suspend64)
SHIELD(read) SHIELD(__read_chk) SHIELD(readv) SHIELD(write) SHIELD(writev) SHIELD(getrandom)
SHIELD(sendfile) SHIELD(sendfile64) SHIELD(splice) SHIELD(copy_file_range)
SHIELD(accept) SHIELD(accept4) SHIELD(connect) SHIELD(send) SHIELD(sendto) SHIELD(sendmsg) SHIELD(sendmmsg)
SHIELD(recv) SHIELD(__recv_chk) SHIELD(recvfrom) SHIELD(__recvfrom_chk) SHIELD(recvmsg) SHIELD(recvmmsg)
SHIELD(syscall)
SHIELD_OWN_MASK(sigsuspend, a) SHIELD_OWN_MASK(ppoll, d) SHIELD_OWN_MASK(__ppoll_chk, d)
SHIELD_OWN_MASK(pselect, f) SHIELD_OWN_MASK(epoll_pwait, e) SHIELD_OWN_MASK(epoll_pwait2, e)
SHIELD_SIGNAL_WAIT(sigwait) SHIELD_SIGNAL_WAIT(sigwaitinfo) SHIELD_SIGNAL_WAIT(sigtimedwait)

/* A thread that blocks every signal is still sampled. */
#define KEEP_TICK_OPEN(name) \
    WRAPPER(name) { \
        sigset_t copy; \
        return NEXT(name)(a, edited(b, &copy, sigdelset), c, d, e, f, g); \
    }
KEEP_TICK_OPEN(sigprocmask) KEEP_TICK_OPEN(pthread_sigmask)

/* A handler that the program sets for one of the sampler's signals is kept aside, and gets all but the sampler's. */
static struct sigaction programs_actions[2];

static struct sigaction *kept_aside(int number) {
    if (!sampling) return NULL;
    return number == TICK ? &programs_actions[0] : number == SIGTRAP && *traced_folder ? &programs_actions[1] : NULL;
}

WRAPPER(sigaction) {
    struct sigaction *kept = kept_aside((int)a);
    if (!kept) return NEXT(sigaction)(a, b, c, d, e, f, g);
    struct sigaction before = *kept;
    if (b) *kept = *(const struct sigaction *)b;
    if (c) *(struct sigaction *)c = before;
    return 0;
}

#define KEEP_HANDLER_ASIDE(name) \
    WRAPPER(name) { \
        struct sigaction *kept = kept_aside((int)a); \
        if (!kept) return NEXT(name)(a, b, c, d, e, f, g); \
        long before = (long)kept->sa_handler; \
        *kept = (struct sigaction){.sa_handler = (void (*)(int))b}; \
        return before; \
    }
KEEP_HANDLER_ASIDE(signal) KEEP_HANDLER_ASIDE(__sysv_signal)

static void pass_to_program(int number, siginfo_t *info, void *context) {
    const struct sigaction *kept = kept_aside(number);
    if (!kept || kept->sa_handler == SIG_DFL || kept->sa_handler == SIG_IGN) return;
    if (kept->sa_flags & SA_SIGINFO) kept->sa_sigaction(number, info, context);
    else kept->sa_handler(number);
}

/* Before glibc 2.35 the unwinder takes this function's lock, which the thread may be halfway into. */
WRAPPER(dl_iterate_phdr) {
    self.in_loader++;
    long result = NEXT(dl_iterate_phdr)(a, b, c, d, e, f, g);
    self.in_loader--;
    return result;
}
