/* What the parts of the runtime offer each other. Names that begin with hotloop_ are called by instrumented code. */
#pragma once
#include "interface.h"
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#define PUBLIC __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef LABEL_TYPE Label;
#define MOST_PARAMETERS (8 * sizeof(Label))
/* The last label marks what came from a rank's own number, unless a parameter needs it. A loop that has it
 * depends on the number of ranks. */
#define OWN_RANK (hotloop_settings.names[MOST_PARAMETERS - 1] ? 0 : (Label)1 << (MOST_PARAMETERS - 1))

/* shadow.c */
static inline Label *shadow(const void *address) { return (Label *)SHADOW_BASE + ((uintptr_t)address & ADDRESS_MASK); }
static inline uint32_t *origin(const void *address) {
    return (uint32_t *)ORIGIN_BASE + ((uintptr_t)address & ADDRESS_MASK) / 4;
}
void map_shadow(void);
PUBLIC uint64_t hotloop_labels_of(const void *start, size_t size);
PUBLIC void hotloop_set(const void *start, size_t size, uint64_t label);
PUBLIC void hotloop_add(const void *start, size_t size, uint64_t label);
PUBLIC void hotloop_fill(const void *start, size_t size, uint64_t label, struct Node *node);
PUBLIC void hotloop_copy(const void *to, const void *from, size_t size, struct Node *node);
void copy_labels(const void *to, const void *from, size_t size);

/* libc.c */
void clear_end(const char *text);

/* tree.c */
#define ROOT ((struct Node *)NODE_BASE)
struct Callee {
    struct FunctionRecord *function;
    struct Node *block;
    const void *thread;
    struct Callee *next;
    enum { OWN, RECURSIVE, SHARED } kind;
};
struct LabelSet {
    uint64_t labels;
    struct LabelSet *next;
};
extern struct ModuleRecord *modules;
PUBLIC void hotloop_note(struct Node *node, uint64_t labels);
PUBLIC uint64_t hotloop_since_origin(const void *address, struct Node *node);

/* settings.c */
struct Mark {
    size_t start, length;
    Label label;
};
enum Medium { ARGUMENTS, VARIABLE, FILE_TEXT };
/* A command, a variable or an input file, with the places where values were filled in. */
struct Template {
    enum Medium medium; /* by which it most likely reaches the program */
    const char *file, *text;
    struct Mark *marks;
    size_t count;
};
struct Settings {
    const char *folder; /* for the report. NULL when the program runs outside an analysis, as part of a build */
    const char *mpi_models;
    long long began;
    Label ranks, threads;
    const char *names[MOST_PARAMETERS];
    const char *choices[MOST_PARAMETERS]; /* for one that is a word, its values, each after a newline */
    struct Template *templates;
    size_t template_count;
    char **arguments;
    int argument_count;
};
/* What goes in the report beside the tree. */
struct Findings {
    Label reached, confused;
    int ranks, has_too_many_names, has_unmodelled_mpi;
    double registered[MOST_PARAMETERS];
};
PUBLIC extern struct Settings hotloop_settings;
PUBLIC extern struct Findings hotloop_findings;
PUBLIC extern uint64_t hotloop_words;
PUBLIC extern uint64_t hotloop_own_rank; /* OWN_RANK, once MPI has given a rank its number */

static inline Label reach(Label label) {
    if (label & ~hotloop_findings.reached)
        __atomic_or_fetch(&hotloop_findings.reached, label, __ATOMIC_RELAXED);
    return label;
}

/* marks.c */
void mark_by_context(const char *text, enum Medium medium);
void mark_arguments(void);
const char *marked_variable(const char *name);

/* files.c and reading.c */
struct Reading {
    const char *text; /* labelled, or NULL if it holds no parameter */
    size_t length, at;
};
struct Reading reading_of_file(int descriptor);
extern THREAD_LOCAL struct Reading last_read; /* the file that read() last served, and where it began */
extern THREAD_LOCAL int has_read;
Label take_number(struct Reading *reading, double value);
void take_text(struct Reading *reading, const char *text, size_t length);
void take_bytes(struct Reading *reading, const char *bytes, size_t length);

/* The position of the argument that routines.txt gives this role, or -1. */
static inline int position_of(const struct Call *call, char role) {
    for (unsigned i = 0; call->roles[i] && i < call->count; i++)
        if (call->roles[i] == role)
            return i;
    return -1;
}
static inline int has(const struct Call *call, char role) { return position_of(call, role) >= 0; }
static inline int64_t number(const struct Call *call, char role) {
    return has(call, role) ? call->arguments[position_of(call, role)] : 0;
}
static inline char *pointer(const struct Call *call, char role) { return (char *)number(call, role); }
static inline Label label_of(const struct Call *call, char role) {
    return has(call, role) ? call->labels[position_of(call, role)] : 0;
}

#define MODEL(name) PUBLIC void hotloop_##name(struct Call *call)
#ifdef __cplusplus
}
#endif
