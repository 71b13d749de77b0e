/* Counts how often each basic block follows another, separately for each calling context and thread.
 *
 * The program is built with -fsanitize-coverage=trace-pc and -finstrument-functions. A call of a function that
 * is already on the stack reuses that context, so memory depends on the program and not on the run's length. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#pragma GCC diagnostic ignored "-Wframe-address"
#define CALLERS_FRAME ((uintptr_t)__builtin_frame_address(1))
#define CHUNK (1 << 20)

struct edge {
    uintptr_t pc, site;
    struct block *to;
    struct edge *next;
    uint64_t count;
    /* A streak is a run of turns with no other jump from the block in between: at a loop's test, its trips. */
    uint64_t streak_start, streaks, lengths;
};

struct block {
    struct edge *latest, *jumps, *calls;
    uintptr_t pc;
    struct block *first, *sibling, *older;
    const char *name;
    void *region; /* Of the first block of an OpenMP region: the function that gcc made of it. */
};

struct frame {
    uintptr_t address;
    struct block *block;
};

struct thread {
    struct frame *top, *stack, *limit;
    struct block *root, *newest;
    char *spare, *end;
    int busy;
    struct thread *next;
};

static struct thread *threads;
static uintptr_t gomp_start, gomp_size;
static __thread struct thread *self __attribute__((tls_model("initial-exec")));

/* Not malloc: the program may have its own, which is instrumented. */
static void *pages(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        fputs("hotloop: no memory is left for counting loops\n", stderr);
        abort();
    }
    return memory;
}

static void *take(struct thread *thread, size_t size) {
    if ((size_t)(thread->end - thread->spare) < size) thread->end = (thread->spare = pages(CHUNK)) + CHUNK;
    return (thread->spare += size) - size;
}

static struct block *new_block(struct thread *thread, uintptr_t pc, struct block *first) {
    struct block *block = take(thread, sizeof *block);
    *block = (struct block){.pc = pc, .first = first ? first : block, .older = thread->newest};
    if (first) block->sibling = first->sibling, first->sibling = block;
    __atomic_store_n(&thread->newest, block, __ATOMIC_RELEASE);
    return block;
}

static struct edge *new_edge(struct thread *thread, struct edge **list, struct block *to, uintptr_t site) {
    struct edge *edge = take(thread, sizeof *edge);
    *edge = (struct edge){.pc = to->pc, .site = site, .to = to, .next = *list};
    __atomic_store_n(list, edge, __ATOMIC_RELEASE);
    return edge;
}

static __attribute__((noinline)) void grow_stack(struct thread *thread) {
    size_t size = thread->limit - thread->stack, larger = size ? 2 * size : 1024;
    struct frame *stack = pages(larger * sizeof *stack);
    if (size) memcpy(stack, thread->stack, size * sizeof *stack), munmap(thread->stack, size * sizeof *stack);
    thread->top = stack + (thread->top - thread->stack);
    thread->limit = (thread->stack = stack) + larger;
}

static __attribute__((noinline)) struct thread *new_thread(void) {
    struct thread *thread = pages(sizeof *thread);
    grow_stack(thread);
    *thread->top = (struct frame){UINTPTR_MAX, thread->root = new_block(thread, 0, NULL)};
    thread->next = __atomic_load_n(&threads, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&threads, &thread->next, thread, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
    return self = thread;
}

/* `lengths` is a set of 64 places. Small numbers have one each. */
static inline uint64_t place_of(uint64_t length) {
    return 1ull << (length < 24 ? length : 24 + ((length * 0x9E3779B97F4A7C15ull >> 32) * 40 >> 32));
}

static inline void end_streak(struct edge *edge) {
    edge->streaks++;
    edge->lengths |= place_of(edge->count - edge->streak_start);
    edge->streak_start = edge->count;
}

static __attribute__((noinline)) struct edge *new_call(struct thread *thread, uintptr_t pc, uintptr_t site) {
    struct frame *frame = thread->top;
    while (frame > thread->stack && frame->block->first->pc != pc) frame--;
    struct block *to = frame > thread->stack ? frame->block->first : new_block(thread, pc, NULL);
    return new_edge(thread, &thread->top->block->calls, to, site);
}

static inline struct edge *count_call(struct thread *thread, uintptr_t pc, uintptr_t site) {
    struct edge *edge = thread->top->block->calls;
    while (edge && (edge->site != site || edge->pc != pc)) edge = edge->next;
    if (!edge) edge = new_call(thread, pc, site);
    edge->count++;
    return edge;
}

static inline void enter(struct thread *thread, uintptr_t pc, uintptr_t site, uintptr_t address) {
    struct edge *edge = count_call(thread, pc, site);
    if (thread->top + 1 == thread->limit) grow_stack(thread);
    *++thread->top = (struct frame){address, edge->to};
}

/* gcc gives an OpenMP region no calls at entry and exit. It is known by its caller, which is libgomp. */
static __attribute__((noinline)) void enter_region(uintptr_t pc, uintptr_t site, uintptr_t address) {
    struct thread *thread = self ? self : new_thread();
    enter(thread, pc, site, address);
    struct block *first = thread->top->block;
    if (!first->region) first->region = _Unwind_FindEnclosingFunction((void *)pc);
}

/* The jump to `pc`, or NULL if `from` is the end of a region and another call has taken its frame. */
static __attribute__((noinline)) struct edge *turn(struct thread *thread, struct block *from, uintptr_t pc) {
    struct edge *edge = from->jumps;
    while (edge && edge->pc != pc) edge = edge->next;
    if (!edge) {
        struct block *first = from->first, *to = first->sibling;
        if (first->region && (pc == first->pc || _Unwind_FindEnclosingFunction((void *)pc) != first->region))
            return NULL;
        while (to && to->pc != pc) to = to->sibling;
        edge = new_edge(thread, &from->jumps, to ? to : new_block(thread, pc, first), 0);
    }
    if (from->latest) end_streak(from->latest);
    return from->latest = edge;
}

void __sanitizer_cov_trace_pc(void) {
    struct thread *thread = self;
    uintptr_t address = CALLERS_FRAME, pc = (uintptr_t)__builtin_return_address(0);
    if (thread) {
        while (thread->top->address < address) thread->top--; /* after a region, longjmp or an exception */
        struct frame *top = thread->top;
        if (top->address == address) {
            struct edge *edge = top->block->latest;
            if ((edge && edge->pc == pc) || (edge = turn(thread, top->block, pc))) {
                edge->count++;
                top->block = edge->to;
                return;
            }
            thread->top--;
        }
    }
    /* Anything else is a function before its call at entry, or after that at exit. */
    uintptr_t site = (uintptr_t)__builtin_return_address(1);
    if (site - gomp_start < gomp_size) enter_region(pc, site, address);
}

void __cyg_profile_func_enter(void *function, void *site) {
    enter(self ? self : new_thread(), (uintptr_t)function, (uintptr_t)site, CALLERS_FRAME);
}

void __cyg_profile_func_exit(void *function, void *site) {
    (void)site;
    struct thread *thread = self;
    for (struct frame *frame = thread ? thread->top : NULL; frame && frame > thread->stack; frame--) {
        if (frame->block->first->pc == (uintptr_t)function) {
            thread->top = frame - 1;
            return;
        }
    }
}

#include "messages.h"
#include "report.h"

/* What was counted before a fork is the parent's to report. */
static void forget(void) {
    if ((threads = self)) self->next = NULL;
    for (struct block *block = self ? self->newest : NULL; block; block = block->older) {
        struct edge *lists[] = {block->jumps, block->calls};
        block->latest = NULL;
        for (int list = 0; list < 2; list++)
            for (struct edge *edge = lists[list]; edge; edge = edge->next)
                edge->count = edge->streak_start = edge->streaks = edge->lengths = 0;
    }
}

static int find_gomp(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (is_code(part) && strstr(object->dlpi_name, "libgomp"))
            gomp_start = object->dlpi_addr + part->p_vaddr, gomp_size = part->p_memsz;
    return 0;
}

static __attribute__((constructor)) void start(void) {
    dl_iterate_phdr(find_gomp, NULL);
    pthread_atfork(NULL, NULL, forget);
}
