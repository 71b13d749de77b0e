/* The tree of calls and loops. It grows with the number of calling contexts, never with the length of the run.
 * Each thread has its own blocks, so that counting needs no lock. */
#include "runtime.h"
#include <pthread.h>
#include <stdlib.h>

#define MOST_NODES (1 << 22) /* beyond these, a function's new contexts share one of its old blocks */
#define MOST_SETS 8          /* of one node, beyond which they are merged */
#define REMEMBERED 256

PUBLIC THREAD_LOCAL struct Passing hotloop_passing = {.site = ROOT};
struct ModuleRecord *modules;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t node_count = 1;
static uint64_t version = 1; /* goes up when any node gains a label */
static struct Node *spawner = ROOT;

PUBLIC void hotloop_register_module(struct ModuleRecord *module, const char *description) {
    pthread_mutex_lock(&lock);
    *module = (struct ModuleRecord){description, modules, modules ? modules->number + 1 : 0};
    modules = module;
    pthread_mutex_unlock(&lock);
}

static struct Node *new_block(struct FunctionRecord *function, struct Node *site) {
    struct Node *block = function->block = ROOT + node_count;
    node_count += function->nodes;
    for (uint32_t i = 0; i < function->nodes; i++) {
        block[i].parent = i ? block + function->parents[i] : site;
        block[i].depth = block[i].parent->depth + 1;
    }
    return block;
}

/* The block of `function` that `site` lies under, if the call is recursive. */
static struct Node *open_block(struct FunctionRecord *function, struct Node *site) {
    for (struct Node *node = site; node->parent; node = node->parent)
        for (struct Callee *callee = node->parent->callees; callee; callee = callee->next)
            if (callee->block == node && callee->function == function)
                return node;
    return NULL;
}

static struct Callee *new_callee(struct FunctionRecord *function, struct Node *site) {
    struct Callee *callee = malloc(sizeof *callee);
    pthread_mutex_lock(&lock);
    *callee = (struct Callee){function, open_block(function, site), &hotloop_passing, site->callees, RECURSIVE};
    if (!callee->block) {
        callee->kind = node_count > MOST_NODES && function->block ? SHARED : OWN;
        callee->block = callee->kind == SHARED ? function->block : new_block(function, site);
    }
    __atomic_store_n(&site->callees, callee, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return callee;
}

/* Recursion is a loop, decided by the branches around the calls that lead back. */
static void recur(struct Node *block, struct Node *site) {
    uint64_t labels = 0;
    for (struct Node *node = site; node != block; node = node->parent)
        labels |= node->labels;
    block->trips++;
    if (labels & ~block->last)
        hotloop_note(block, labels);
}

PUBLIC struct Node *hotloop_enter(struct FunctionRecord *function, struct Node *site) {
    if (site == ROOT)
        site = spawner;
    struct Callee *callee = __atomic_load_n(&site->callees, __ATOMIC_ACQUIRE);
    while (callee && (callee->function != function || callee->thread != &hotloop_passing))
        callee = callee->next;
    if (!callee)
        callee = new_callee(function, site);
    if (callee->kind == RECURSIVE)
        recur(callee->block, site);
    else
        callee->block->entries++;
    return callee->block;
}

/* A thread begins with no place in the tree, and takes that of the latest call that started one. */
MODEL(spawning) { spawner = call->site; }

static struct LabelSet *set_holding(struct Node *node, uint64_t labels) {
    struct LabelSet *set = __atomic_load_n(&node->sets, __ATOMIC_ACQUIRE);
    while (set && labels & ~set->labels)
        set = set->next;
    return set;
}

/* A loop that runs to a in one entry and to b in another has two sets: it costs a + b. */
void hotloop_note(struct Node *node, uint64_t labels) {
    if (labels & hotloop_own_rank)
        labels |= hotloop_settings.ranks;
    struct LabelSet *set = set_holding(node, labels);
    if (!set) {
        pthread_mutex_lock(&lock);
        unsigned count = 0;
        for (set = node->sets; set && set->labels & ~labels && ++count < MOST_SETS;)
            set = set->next;
        if (!set) {
            *(set = malloc(sizeof *set)) = (struct LabelSet){0, node->sets};
            __atomic_store_n(&node->sets, set, __ATOMIC_RELEASE);
        }
        set->labels |= labels;
        node->labels |= labels;
        version++;
        pthread_mutex_unlock(&lock);
    }
    node->last = set->labels;
}

/* How far an error or an exception goes is not known, so every loop that is open may end by it. */
PUBLIC void hotloop_cut_short(struct Node *node, uint64_t labels) {
    for (; node; node = node->parent)
        if (node->trips)
            hotloop_note(node, node->last | labels);
}

static uint64_t labels_between(struct Node *then, struct Node *now) {
    uint64_t labels = 0;
    while (now != then)
        if (now->depth > then->depth) {
            labels |= now->labels;
            now = now->parent;
        } else
            then = then->parent;
    return labels;
}

/* The labels of the loops and guarded calls around `node` that were entered since the place was last set afresh. */
uint64_t hotloop_since_origin(const void *address, struct Node *node) {
    static THREAD_LOCAL struct Answer {
        struct Node *then, *now;
        uint64_t version, labels;
    } answers[REMEMBERED];
    struct Node *then = (struct Node *)(NODE_BASE + *origin(address));
    struct Answer *answer = &answers[((then - ROOT) * 31 + (node - ROOT)) % REMEMBERED];
    if (answer->then != then || answer->now != node || answer->version != version)
        *answer = (struct Answer){then, node, version, labels_between(then, node)};
    return answer->labels;
}
