/* Keeps the serial programs of a race on one core. On a shared machine one core can be half as fast again as
 * the next, and the scheduler would leave each program on the core where it happened to start. */
#pragma once
#include <sched.h>

#include "descendants.h"

/* The core that a process last ran on, or -1 if it has several threads, or is gone. */
static int core_of(pid_t pid) {
    char path[40], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *field = stat_fields(path, text, sizeof text);
    int threads = 0;
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == 20)
            threads = atoi(field);
        if (number == 39)
            return threads == 1 ? atoi(field) : -1;
    }
    return -1;
}

static void unbind(pid_t thread, const cpu_set_t *bound, const cpu_set_t *own) {
    cpu_set_t current;
    if (!sched_getaffinity(thread, sizeof current, &current) && CPU_EQUAL(&current, bound))
        sched_setaffinity(thread, sizeof *own, own);
}

/* Moves a running process to `core`, if it may run there. It is bound only for the move, so it can still
 * start threads on every core, and the scheduler can still take it off a crowded one. */
static void move_to(pid_t pid, int core) {
    cpu_set_t own, bound;
    int present = core_of(pid);
    if (core < 0 || present < 0 || present == core || sched_getaffinity(pid, sizeof own, &own) ||
        !CPU_ISSET(core, &own))
        return;
    CPU_ZERO(&bound);
    CPU_SET(core, &bound);
    if (sched_setaffinity(pid, sizeof bound, &bound))
        return;
    unbind(pid, &bound, &own);
    /* What it started during the move has inherited the binding. */
    DIR *threads = threads_of(pid);
    for (int thread; (thread = next_number(threads));)
        unbind(thread, &bound, &own);
    size_t known = members;
    add_children(pid);
    while (members > known)
        unbind(family[--members], &bound, &own);
}
