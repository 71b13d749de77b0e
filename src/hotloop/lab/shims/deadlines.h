/* Waits until an absolute time, which the program worked out from the clock that it was shown. */

/* `moved` holds the result if it differs. */
static const struct timespec *real_deadline(clockid_t clock, const struct timespec *deadline,
                                            struct timespec *moved)
{
    if (!deadline || deadline->tv_sec < 0 || deadline->tv_sec > 8 * SECOND || deadline->tv_nsec < 0 ||
        deadline->tv_nsec >= SECOND || is_cpu(clock) || !nanoseconds(deadline))
        return deadline;
    *moved = as_timespec(real_moment(clock, nanoseconds(deadline)));
    return moved;
}

/* Condition variables and timers do not tell their clock, but only the calendar is past the year 2001. */
static clockid_t clock_of(const struct timespec *deadline)
{
    return deadline && deadline->tv_sec > SECOND ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

#define DEADLINE(clock) real_deadline(clock, deadline, &(struct timespec){0, 0})

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *deadline, struct timespec *left)
{
    return REAL(clock_nanosleep)(clock, flags, flags & TIMER_ABSTIME ? DEADLINE(clock) : deadline, left);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)
{
    /* Plain dlsym can find the version for an older layout of pthread_cond_t. */
    static __typeof__(&pthread_cond_timedwait) current;
#ifdef __GLIBC__
    if (!current)
        current = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
#endif
    if (!current)
        current = REAL(pthread_cond_timedwait);
    return current(condition, mutex, DEADLINE(clock_of(deadline)));
}

#define TIMED(name, type)                                      \
    int name(type *object, const struct timespec *deadline)    \
    {                                                          \
        return REAL(name)(object, DEADLINE(CLOCK_REALTIME));   \
    }
TIMED(sem_timedwait, sem_t)
TIMED(pthread_mutex_timedlock, pthread_mutex_t)
TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t)
TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t)

#define CLOCKED(name, type)                                                     \
    int name(type *object, clockid_t clock, const struct timespec *deadline)    \
    {                                                                           \
        return REAL(name)(object, clock, DEADLINE(clock));                      \
    }
CLOCKED(sem_clockwait, sem_t)
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t)
CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t)
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t)

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    return REAL(pthread_cond_clockwait)(condition, mutex, clock, DEADLINE(clock));
}

static struct itimerspec real_expiry(const struct itimerspec *setting)
{
    const struct timespec *deadline = &setting->it_value;
    return (struct itimerspec){setting->it_interval, *DEADLINE(clock_of(deadline))};
}

int timerfd_settime(int timer, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    struct itimerspec moved = flags & TFD_TIMER_ABSTIME ? real_expiry(setting) : *setting;
    return REAL(timerfd_settime)(timer, flags, &moved, old);
}

/* libstdc++ waits for futures and semaphores with a futex of its own. */
long syscall(long number, ...)
{
    long word[6];
    va_list arguments;
    va_start(arguments, number);
    for (int index = 0; index < 6; index++)
        word[index] = va_arg(arguments, long);
    va_end(arguments);

    struct timespec moved;
    if (number == SYS_futex && ((int)word[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
        clockid_t clock = word[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        word[3] = (long)real_deadline(clock, (const struct timespec *)word[3], &moved);
    }
    return REAL(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}
