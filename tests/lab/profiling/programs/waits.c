#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "work.h"

#define EXPECT(condition) if (!(condition)) return printf("%s\n", #condition), 1

static volatile sig_atomic_t caught;
static void catch(int number) { caught += number; }
static char large[1 << 20];

int main(void) {
    struct timespec nap = {0, 5000000}, deadline;
    struct epoll_event event;
    sigset_t none, all, child;
    sigemptyset(&none), sigfillset(&all), sigemptyset(&child), sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, 0);
    signal(SIGURG, catch), signal(SIGALRM, catch);
    WORK(0.25);
    EXPECT(caught == 0);
    EXPECT(nanosleep(&nap, 0) == 0);
    EXPECT(usleep(5000) == 0);
    EXPECT(poll(0, 0, 5) == 0);
    EXPECT(ppoll(0, 0, &nap, &none) == 0);
    EXPECT(select(0, 0, 0, 0, &(struct timeval){0, 5000}) == 0);
    EXPECT(pselect(0, 0, 0, 0, &nap, &none) == 0);
    EXPECT(epoll_wait(epoll_create1(0), &event, 1, 5) == 0);
    EXPECT(syscall(SYS_nanosleep, &nap, 0) == 0);
    EXPECT(sigtimedwait(&all, 0, &nap) == -1 && errno == EAGAIN);
    sem_t never;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1, deadline.tv_nsec = 0;
    EXPECT(sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT);
    sigset_t alarm_only;
    sigemptyset(&alarm_only), sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, 0);
    ualarm(20000, 0);
    EXPECT(sigsuspend(&none) == -1 && caught == SIGALRM);
    EXPECT(raise(SIGURG) == 0 && caught == SIGALRM + SIGURG);
    int ends[2];
    EXPECT(pipe(ends) == 0);
    if (!fork()) {
        close(ends[1]), usleep(20000);
        while (read(ends[0], large, sizeof large) > 0) continue;
        _exit(0);
    }
    EXPECT(write(ends[1], large, sizeof large) == sizeof large);
    close(ends[1]);
    EXPECT(wait(0) > 0);
}
