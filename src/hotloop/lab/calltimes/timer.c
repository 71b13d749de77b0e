/* Preloaded into a program built with -finstrument-functions. It keeps a call tree for each thread, and at exit
 * writes the trees to a new file in $HOTLOOP_CALLS. call_trees.py reads that file.
 *
 * HOTLOOP_LAP is "ADDRESS FILE" of a function. Each call of it starts a lap, at which all times are noted.
 * HOTLOOP_STOP ends the process after that many laps. With HOTLOOP_WORK, work is counted in place of time. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../system/mpi_rank.h"
#include "clocks.h"

enum { MOST_NODES = 1 << 17, MOST_DEPTH = 1 << 16, MOST_LAPS = 64, TRIAL_CALLS = 4096, TINY_TRIAL_NS = 4096000 };
enum { EARLY_LAPS = 3, OTHER_RANKS_US = 500000 };

struct node {
    void *function;
    struct node *parent, *child, *sibling;
    uint64_t calls, own_ns, whole_ns, bytes, reused, largest_reused;
    int thread;
    char tiny, starts_lap;
} __attribute__((aligned(128))); /* so that no two threads write one cache line */

struct thread {
    struct node *timed; /* where time goes now */
    uint64_t since;
    struct clock clock;
    int depth, untracked;
    struct { struct node *node, *timed; uint64_t began; } stack[MOST_DEPTH];
};

struct lap { uint64_t wall_ns, cpu_ns, (*so_far)[3] /* each node's time, bytes sent and bytes reused */; int nodes; };

static struct node nodes[MOST_NODES];
static int node_count, worker_count, lap_count, at_work, most_at_work;
static pthread_key_t ending;
static pid_t founder;
static struct lap laps[MOST_LAPS];
static struct clock whole_run;
static uint64_t iterations, stride = 1, last_lap;
static long early_kib;
static __thread struct thread *self __attribute__((tls_model("initial-exec")));

static uint64_t settle(struct thread *thread) {
    uint64_t now = measure(&thread->clock);
    thread->timed->own_ns += now - thread->since;
    return thread->since = now;
}

/* The file that holds a function, and its address in that file's symbol table. */
static const char *locate(void *function, uintptr_t *address) {
    static char program[4096];
    struct link_map *map = NULL;
    Dl_info info;
    *address = 0;
    if (!function || !dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP) || !map) return "";
    *address = (uintptr_t)function - map->l_addr;
    if (*map->l_name) return map->l_name;
    return *program || readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? program : "";
}

static int starts_lap(void *function) {
    char *name, *given = getenv("HOTLOOP_LAP");
    uintptr_t address;
    if (!given) return 0;
    const char *file = strrchr(locate(function, &address), '/');
    return file && strtoull(given, &name, 16) == address && !strcmp(name + 1, file + 1);
}

static struct node *new_node(void *function, struct node *parent, int thread) {
    if (node_count >= MOST_NODES) return NULL;
    int index = __atomic_fetch_add(&node_count, 1, __ATOMIC_RELAXED);
    if (index >= MOST_NODES) return NULL;
    nodes[index] = (struct node){function, parent, .thread = thread, .starts_lap = !thread && starts_lap(function)};
    if (parent) nodes[index].sibling = parent->child, parent->child = &nodes[index];
    return &nodes[index];
}

static int nodes_in_use(void) { return node_count < MOST_NODES ? node_count : MOST_NODES; }

static void end_thread(void *thread) { __atomic_sub_fetch(&at_work, 1, __ATOMIC_RELAXED); }

static struct thread *new_thread(void) {
    int number = syscall(SYS_gettid) == getpid() ? 0 : __atomic_add_fetch(&worker_count, 1, __ATOMIC_RELAXED);
    static struct thread full = {.untracked = 1 << 30};
    self = &full; /* the program's own allocator may be instrumented */
    struct node *root = new_node(NULL, NULL, number);
    struct thread *thread = root ? calloc(1, sizeof *thread) : NULL;
    if (!thread) return self;
    if (number && founder && !pthread_setspecific(ending, thread)) {
        int count = __atomic_add_fetch(&at_work, 1, __ATOMIC_RELAXED);
        if (count > most_at_work) most_at_work = count;
    }
    thread->timed = thread->stack[0].node = root;
    thread->clock = new_clock();
    thread->since = measure(&thread->clock);
    return self = thread;
}

/* A recursive call goes back to the node of the outer call, so that the tree does not grow with the input. */
static struct node *node_for(struct node *caller, void *function) {
    for (struct node *node = caller->child; node; node = node->sibling)
        if (node->function == function) return node;
    for (struct node *node = caller; node; node = node->parent)
        if (node->function == function) return node;
    return new_node(function, caller, caller->thread);
}

/* When the table is full every other lap goes, so it covers a run of any length evenly. */
static void note_lap(struct thread *thread) {
    if (lap_count == MOST_LAPS) {
        for (int i = 0; i < MOST_LAPS; i += 2) free(laps[i + 1].so_far), laps[i / 2] = laps[i];
        lap_count /= 2, stride *= 2;
    }
    struct lap lap = {settle(thread), read_clock(CLOCK_THREAD_CPUTIME_ID), .nodes = nodes_in_use()};
    if (!(lap.so_far = malloc(lap.nodes * sizeof *lap.so_far))) return;
    for (int i = 0; i < lap.nodes; i++)
        lap.so_far[i][0] = nodes[i].own_ns, lap.so_far[i][1] = nodes[i].bytes, lap.so_far[i][2] = nodes[i].reused;
    laps[lap_count++] = lap;
}

static long most_kib(void) {
    struct rusage used;
    return getrusage(RUSAGE_SELF, &used) ? 0 : used.ru_maxrss;
}

static void stop(void);

static void start_lap(struct thread *thread) {
    if (iterations % stride == 0) note_lap(thread);
    if (iterations == EARLY_LAPS) early_kib = most_kib();
    if (last_lap && iterations == last_lap) stop();
    iterations++;
}

void __cyg_profile_func_enter(void *function, void *site) {
    struct thread *thread = self ? self : new_thread();
    struct node *node = NULL;
    if (!thread->untracked && thread->depth < MOST_DEPTH - 1) node = node_for(thread->stack[thread->depth].node, function);
    if (!node) return (void)thread->untracked++;
    if (node->starts_lap) start_lap(thread);
    if (++node->calls == TRIAL_CALLS && !counts_work)
        node->tiny = node->whole_ns < TINY_TRIAL_NS && node->own_ns < TINY_TRIAL_NS;
    int depth = ++thread->depth;
    thread->stack[depth].node = node;
    thread->stack[depth].timed = node->tiny ? NULL : thread->timed;
    if (!node->tiny) thread->stack[depth].began = settle(thread), thread->timed = node;
}

void __cyg_profile_func_exit(void *function, void *site) {
    struct thread *thread = self;
    if (!thread) return;
    if (thread->untracked) return (void)thread->untracked--;
    int depth = thread->depth;
    while (depth && thread->stack[depth].node->function != function) depth--; /* a longjmp or a throw left some */
    for (; depth && thread->depth >= depth; thread->depth--) {
        if (!thread->stack[thread->depth].timed) continue;
        thread->stack[thread->depth].node->whole_ns += settle(thread) - thread->stack[thread->depth].began;
        thread->timed = thread->stack[thread->depth].timed;
    }
}

static void count_bytes(uint64_t bytes) {
    struct thread *thread = self ? self : new_thread();
    if (thread->timed) thread->stack[thread->depth].node->bytes += bytes;
    work += bytes / sizeof(double);
}

#include "allocations.h"
#include "messages.h"

static long from_status(const char *format, long value) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, format, &value);
    if (status) fclose(status);
    return value;
}

/* OpenMP keeps its threads to the end, though they may never enter an instrumented function. */
static int threads_alive(void) {
    int (*most)(void) = dlsym(RTLD_DEFAULT, "omp_get_max_threads"), count = from_status("Threads: %ld", 1);
    count = !most ? 1 : count < most() ? count : most();
    return count > most_at_work ? count : most_at_work;
}

/* Those that any thread may run on: OpenMP may have bound each to one. */
static void allowed_processors(cpu_set_t *all) {
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof *all, all)) CPU_ZERO(all);
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        if (!sched_getaffinity(atoi(task->d_name), sizeof own, &own)) CPU_OR(all, all, &own);
    if (tasks) closedir(tasks);
}

static void write_trees(FILE *out, int is_stopped) {
    char host[256] = "";
    cpu_set_t allowed;
    gethostname(host, sizeof host - 1);
    struct clock now = new_clock();
    int64_t off = (now.last_ns - whole_run.last_ns) - (now.running_ns - whole_run.running_ns);
    int64_t queued = off > 0 ? now.queued_ns : 0, asleep = off - (now.queued_ns - whole_run.queued_ns);
    int64_t left_out = self ? whole_run.queued_ns + self->clock.waited_ns : 0;
    if (queued && left_out > queued) queued = left_out;
    fprintf(out, "memory %ld %ld %ld\n", from_status("VmHWM: %ld", 0), early_kib, most_kib());
    fprintf(out, "process %d %d %ld %ld %s\nprocessors", rank_number(), threads_alive(), asleep, queued, host);
    allowed_processors(&allowed);
    for (int i = 0; i < CPU_SETSIZE; i++)
        if (CPU_ISSET(i, &allowed)) fprintf(out, " %d", i);
    fprintf(out, "\nloop %lu %lu %d\n", iterations, stride, is_stopped);
    int maps_huge_blocks = counts_work && !reuses_huge_blocks();
    for (struct node *node = nodes; node < nodes + nodes_in_use(); node++) {
        uintptr_t address;
        const char *file = locate(node->function, &address);
        fprintf(out, "node %ld %d %lu %lu %d %lu %lu %lu %lu %s\n", node->parent ? node->parent - nodes : -1,
                node->thread, node->calls, node->own_ns, node->tiny, node->bytes, maps_huge_blocks ? node->reused : 0,
                node->largest_reused, address, file);
    }
    for (struct lap *lap = laps; lap < laps + lap_count; lap++) {
        fprintf(out, "lap %lu %lu", lap->wall_ns, lap->cpu_ns);
        for (int i = 0; i < lap->nodes; i++)
            fprintf(out, " %lu %lu %lu", lap->so_far[i][0], lap->so_far[i][1], lap->so_far[i][2]);
        fputc('\n', out);
    }
    fputs("end\n", out);
}

__attribute__((constructor)) static void begin(void) {
    whole_run = new_clock();
    counts_work = getenv("HOTLOOP_WORK") != NULL;
    if (getenv("HOTLOOP_STOP")) last_lap = strtoull(getenv("HOTLOOP_STOP"), NULL, 10);
    if (!pthread_key_create(&ending, end_thread)) founder = getpid();
}

/* A forked child would report its parent's calls again, and runs beside it anyway. */
static void report(int is_stopped) {
    char path[4200];
    if (!node_count || founder != getpid() || !getenv("HOTLOOP_CALLS")) return;
    if (self && self->timed) settle(self);
    snprintf(path, sizeof path, "%s/%d-%d-%lu", getenv("HOTLOOP_CALLS"), rank_number(), getpid(),
             read_clock(CLOCK_REALTIME));
    FILE *out = fopen(path, "w");
    if (out) write_trees(out, is_stopped), fclose(out);
}

/* A launcher ends all ranks once one has gone, so the others get time to report. */
static void stop(void) {
    if (founder != getpid()) return;
    report(1);
    if (rank_or_task()) usleep(OTHER_RANKS_US);
    _exit(0);
}

__attribute__((destructor)) static void finish(void) { report(0); }
