/* Chooses which version of a nest each call runs, and times the calls of the main thread.
 *
 * A nest's calls go in rounds that run each version once. The choice depends only on how often the thread has
 * called, so all threads of a team, and all ranks, take the same version. HOTLOOP_CALLS lists the calls that
 * earlier runs made of each nest, so that a round can go on where the last run ended. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MOST_NESTS 256
#define MOST_RECORDS (1 << 18)
#define ROUNDS_AN_OCTAVE 128

struct record {
    int64_t nest, round, version, nanoseconds;
};

static struct record records[MOST_RECORDS], open_calls[MOST_NESTS];
static int64_t earlier_calls[MOST_NESTS], main_calls[MOST_NESTS], count;
static __thread int64_t calls[MOST_NESTS];
static __thread int is_main;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Rounds thin out as they go on, so that a nest of nanoseconds is still timed all through the run. */
static int is_timed(int64_t round) {
    int64_t stride = 1;
    while (round >= 2 * ROUNDS_AN_OCTAVE * stride)
        stride *= 2;
    return round % stride == 0;
}

int hotloop_begin(int nest, int versions) {
    int64_t call = earlier_calls[nest] + calls[nest]++, round = call / versions;
    if (is_main)
        main_calls[nest]++;
    if (!is_timed(round - earlier_calls[nest] / versions))
        return 0;
    /* Each round has its own order, in case the calls' work has a period or one version warms the next one's cache. */
    uint64_t order = (round + 1) * 0x9e3779b97f4a7c15ULL >> 33, place = call % versions;
    int version = (order / 2 + (order % 2 ? place : versions - place)) % versions;
    if (is_main)
        open_calls[nest] = (struct record){nest, round, version, now()};
    return version;
}

void hotloop_end(int nest) {
    if (!is_main || !open_calls[nest].nanoseconds)
        return;
    open_calls[nest].nanoseconds = now() - open_calls[nest].nanoseconds;
    if (count < MOST_RECORDS - MOST_NESTS)
        records[count++] = open_calls[nest];
    open_calls[nest].nanoseconds = 0;
}

void hotloop_begin_(const int *nest, const int *versions, int *version) {
    *version = hotloop_begin(*nest, *versions);
}

void hotloop_end_(const int *nest) {
    hotloop_end(*nest);
}

__attribute__((constructor)) static void start(void) {
    is_main = syscall(SYS_gettid) == getpid();
    char *text = getenv("HOTLOOP_CALLS");
    for (int nest = 0; text && *text && nest < MOST_NESTS; nest++)
        earlier_calls[nest] = strtoll(text, &text, 10);
}

/* A record of version -1 gives a nest's number of calls in place of its round. */
__attribute__((destructor)) static void finish(void) {
    const char *folder = getenv("HOTLOOP_TURNS");
    char path[4096];
    if (!folder || !count)
        return;
    for (int nest = 0; nest < MOST_NESTS; nest++)
        if (main_calls[nest])
            records[count++] = (struct record){nest, main_calls[nest], -1, 0};
    snprintf(path, sizeof path, "%s/%d", folder, getpid());
    FILE *file = fopen(path, "wb");
    if (file) {
        fwrite(records, sizeof *records, count, file);
        fclose(file);
    }
}
