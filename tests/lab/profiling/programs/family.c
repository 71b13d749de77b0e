#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include "work.h"

#define APART __attribute__((noinline))

APART void *deaf_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, 0);
    WORK(0.06);
    return unused;
}

APART void *short_thread(void *unused) {
    WORK(0.003);
    return unused;
}

APART void exiting_child(void) { WORK(0.06); _exit(0); }
APART void killed_child(void) { WORK(0.06); raise(SIGKILL); }

int main(void) {
    pthread_t thread;
    for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
    for (int file = 3; file < 100; file++) close(file);
    for (int i = 0; i <= 20; i++) {
        pthread_create(&thread, 0, i ? short_thread : deaf_thread, 0);
        pthread_join(thread, 0);
    }
    if (!fork()) exiting_child();
    if (!fork()) killed_child();
    while (wait(0) > 0) continue;
    ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin"))();
    return execlp("true", "true", (char *)0);
}
