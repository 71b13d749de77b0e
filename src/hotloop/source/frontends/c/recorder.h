/* Tests facts about memory while a program runs. instrument.py puts this text at the top of each file
 * that it instruments.
 *
 * A fact holds if, within one execution of its loop, no byte that is written under one label is touched
 * under another. Each thread notes the bytes that it touches as bit masks, by 64-byte line and label.
 * The last thread to leave the loop joins the notes and gives the verdict.
 *
 * This must compile as any C or C++ beside any user's code. So it includes no header, prefixes every
 * name, and makes every symbol weak, which leaves one copy in a program.
 */
#ifndef HOTLOOP_RECORDER
#define HOTLOOP_RECORDER
#define HL_SHARED __attribute__((__weak__))
#define HL_SLOTS 32
#define HL_HULLS 32
#define HL_MOST_NOTES (1UL << 23)
#ifdef __cplusplus
extern "C" {
#endif

__extension__ typedef unsigned long long hl_word;
typedef __SIZE_TYPE__ hl_size;

extern void *hl_calloc(hl_size, hl_size) __asm__("calloc");
extern void hl_free(void *) __asm__("free");
extern char *hl_getenv(const char *) __asm__("getenv");
extern void *hl_fopen(const char *, const char *) __asm__("fopen");
extern int hl_fputs(const char *, void *) __asm__("fputs");
extern int hl_fclose(void *) __asm__("fclose");
extern int hl_yield(void) __asm__("sched_yield");
#ifdef _OPENMP
extern int hl_team_size(void) __asm__("omp_get_num_threads");
extern int hl_team_level(void) __asm__("omp_get_level");
extern int hl_team_member(void) __asm__("omp_get_thread_num");
#define HL_TEAM hl_team_size()
#define HL_LEVEL hl_team_level()
#define HL_MEMBER hl_team_member()
#else
#define HL_TEAM 1
#define HL_LEVEL 0
#define HL_MEMBER 0
#endif

enum { HL_HOLDS = 1, HL_FAILS = 2, HL_TOO_LARGE = 4 };

/* A note is free while it has touched nothing. */
typedef struct {
    hl_word hl_line, hl_label, hl_touched, hl_written;
} hl_note;

/* All the bytes from the lowest that one array's reads, or its writes, have touched to the highest. */
typedef struct {
    hl_word hl_low, hl_high, hl_label;
    int hl_writes;
} hl_hull;

typedef struct hl_table_ {
    hl_note *hl_notes;
    hl_size hl_room, hl_used;
    int hl_thread;
    struct hl_table_ *hl_next;
    hl_hull *hl_hulls;
} hl_table;

typedef struct hl_scope_ {
    struct hl_fact_ *hl_of;
    hl_table *hl_tables[HL_SLOTS];
    int hl_team, hl_inside, hl_awaited, hl_lost;
    struct hl_scope_ *hl_next;
} hl_scope;

typedef struct hl_fact_ {
    const char *hl_id;
    int hl_told;
    hl_scope *hl_open; /* executions of a shared loop that some threads have yet to reach, oldest first */
    int hl_leader;     /* the first thread to lead a team through the loop */
} hl_fact;

HL_SHARED int hl_lock = 0;
HL_SHARED int hl_threads = 0;
HL_SHARED __thread int hl_me = 0;

HL_SHARED void hl_acquire(void) {
    while (__sync_lock_test_and_set(&hl_lock, 1)) hl_yield();
}

/* One short append each, so that the lines of several processes do not mix. */
HL_SHARED void hl_tell(hl_fact *hl_f, int hl_verdict) {
    const char *hl_path;
    void *hl_file;
    if (hl_f->hl_told & hl_verdict || __sync_fetch_and_or(&hl_f->hl_told, hl_verdict) & hl_verdict) return;
    hl_path = hl_getenv("HOTLOOP_FACTS");
    hl_file = hl_path ? hl_fopen(hl_path, "a") : 0;
    if (!hl_file) return;
    hl_fputs(hl_verdict == HL_HOLDS ? "holds " : hl_verdict == HL_FAILS ? "fails " : "unsettled ", hl_file);
    hl_fputs(hl_f->hl_id, hl_file);
    hl_fputs(" .\n", hl_file);
    hl_fclose(hl_file);
}

/* The note for a line and a label, which is free if there was none. Null if there is no room. */
HL_SHARED hl_note *hl_find(hl_table *hl_t, hl_word hl_line, hl_word hl_label) {
    hl_size hl_at;
    if (2 * hl_t->hl_used >= hl_t->hl_room) {
        hl_table hl_grown = *hl_t;
        hl_grown.hl_room = hl_t->hl_room ? 4 * hl_t->hl_room : 32;
        hl_grown.hl_used = 0;
        if (hl_grown.hl_room > HL_MOST_NOTES) return 0;
        hl_grown.hl_notes = (hl_note *)hl_calloc(hl_grown.hl_room, sizeof(hl_note));
        if (!hl_grown.hl_notes) return 0;
        for (hl_at = 0; hl_at < hl_t->hl_room; hl_at++) {
            hl_note *hl_old = hl_t->hl_notes + hl_at;
            if (hl_old->hl_touched) *hl_find(&hl_grown, hl_old->hl_line, hl_old->hl_label) = *hl_old;
        }
        hl_free(hl_t->hl_notes);
        hl_t->hl_notes = hl_grown.hl_notes;
        hl_t->hl_room = hl_grown.hl_room;
    }
    /* Eight neighbouring lines get neighbouring notes, for the cache's sake. */
    hl_at = (hl_size)((((hl_line >> 3) + hl_label * 0x632BE5ABUL) * 0x9E3779B1UL >> 13) + (hl_line & 7));
    for (;; hl_at += 9) {
        hl_note *hl_n = hl_t->hl_notes + (hl_at & (hl_t->hl_room - 1));
        if (!hl_n->hl_touched) {
            hl_n->hl_line = hl_line;
            hl_n->hl_label = hl_label;
            hl_t->hl_used++;
            return hl_n;
        }
        if (hl_n->hl_line == hl_line && hl_n->hl_label == hl_label) return hl_n;
    }
}

HL_SHARED hl_table *hl_own_table(hl_scope *hl_s, int hl_make) {
    hl_table *hl_t, **hl_slot;
    if (!hl_me) hl_me = __sync_add_and_fetch(&hl_threads, 1);
    hl_slot = hl_s->hl_tables + hl_me % HL_SLOTS;
    for (hl_t = *hl_slot; hl_t; hl_t = hl_t->hl_next)
        if (hl_t->hl_thread == hl_me) return hl_t;
    hl_t = hl_make ? (hl_table *)hl_calloc(1, sizeof(hl_table) + 64) : 0;
    if (!hl_t) return 0;
    hl_t->hl_thread = hl_me;
    do hl_t->hl_next = *hl_slot;
    while (!__sync_bool_compare_and_swap(hl_slot, hl_t->hl_next, hl_t));
    return hl_t;
}

HL_SHARED int hl_touch(hl_scope *hl_s, const volatile void *hl_where, hl_size hl_bytes, int hl_writes,
                       hl_word hl_label) {
    hl_word hl_at = (hl_size)hl_where, hl_end = hl_at + hl_bytes;
    hl_table *hl_t = hl_own_table(hl_s, 1);
    while (hl_at < hl_end) {
        hl_word hl_stop = (hl_at | 63) + 1 < hl_end ? (hl_at | 63) + 1 : hl_end;
        hl_word hl_mask = ~(hl_word)0 >> (64 - (hl_stop - hl_at)) << (hl_at & 63);
        hl_note *hl_n = hl_t ? hl_find(hl_t, hl_at >> 6, hl_label) : 0;
        if (!hl_n) return hl_s->hl_lost = 1;
        hl_n->hl_touched |= hl_mask;
        if (hl_writes) hl_n->hl_written |= hl_mask;
        hl_at = hl_stop;
    }
    return 0;
}

HL_SHARED int hl_widen(hl_scope *hl_s, int hl_number, hl_word hl_at, hl_word hl_end, int hl_writes,
                       hl_word hl_label) {
    hl_table *hl_t = hl_own_table(hl_s, 1);
    hl_hull *hl_h;
    if (hl_t && !hl_t->hl_hulls) hl_t->hl_hulls = (hl_hull *)hl_calloc(HL_HULLS, sizeof(hl_hull));
    if (!hl_t || !hl_t->hl_hulls) return hl_s->hl_lost = 1;
    hl_h = hl_t->hl_hulls + hl_number;
    if (hl_h->hl_high && hl_h->hl_label != hl_label) return hl_s->hl_lost = 1;
    if (!hl_h->hl_high || hl_at < hl_h->hl_low) hl_h->hl_low = hl_at;
    if (hl_end > hl_h->hl_high) hl_h->hl_high = hl_end;
    hl_h->hl_label = hl_label;
    hl_h->hl_writes = hl_writes;
    return 0;
}

/* In place of hl_touch, and many times faster. It can show that a fact holds, but not that it fails. */
static __inline__ int hl_reach(hl_scope *hl_s, int hl_number, const volatile void *hl_where, hl_size hl_bytes,
                               int hl_writes, hl_word hl_label) {
    hl_word hl_at = (hl_size)hl_where, hl_end = hl_at + hl_bytes;
    hl_table *hl_t = hl_s->hl_tables[(unsigned)hl_me % HL_SLOTS];
    if (hl_t && hl_t->hl_thread == hl_me && hl_t->hl_hulls) {
        hl_hull *hl_h = hl_t->hl_hulls + hl_number;
        if (hl_at >= hl_h->hl_low && hl_end <= hl_h->hl_high && hl_label == hl_h->hl_label) return 0;
    }
    return hl_widen(hl_s, hl_number, hl_at, hl_end, hl_writes, hl_label);
}

/* Whether a hull of writes meets one of another label, in any thread. */
HL_SHARED int hl_meets_another(hl_scope *hl_s, const hl_hull *hl_h) {
    const hl_table *hl_t;
    const hl_hull *hl_o;
    int hl_slot;
    for (hl_slot = 0; hl_slot < HL_SLOTS; hl_slot++)
        for (hl_t = hl_s->hl_tables[hl_slot]; hl_t; hl_t = hl_t->hl_next)
            for (hl_o = hl_t->hl_hulls; hl_o && hl_o < hl_t->hl_hulls + HL_HULLS; hl_o++)
                if (hl_o->hl_label != hl_h->hl_label && hl_o->hl_low < hl_h->hl_high && hl_h->hl_low < hl_o->hl_high)
                    return 1;
    return 0;
}

/* All of a team share one execution of a work-sharing loop, though they reach it at different times. */
HL_SHARED hl_scope *hl_enter(hl_fact *hl_f, int hl_team) {
    hl_scope *hl_s, **hl_link = &hl_f->hl_open;
    if (hl_f->hl_told & (HL_FAILS | HL_TOO_LARGE)) return 0;
    if (hl_team > 1) {
        hl_acquire();
        while (*hl_link && ((*hl_link)->hl_team != hl_team || hl_own_table(*hl_link, 0)))
            hl_link = &(*hl_link)->hl_next;
    }
    hl_s = hl_team > 1 ? *hl_link : 0;
    if (!hl_s && (hl_s = (hl_scope *)hl_calloc(1, sizeof(hl_scope))) != 0) {
        hl_s->hl_of = hl_f;
        hl_s->hl_team = hl_s->hl_inside = hl_s->hl_awaited = hl_team;
        if (hl_team > 1) *hl_link = hl_s;
    }
    if (hl_team > 1) {
        if (hl_s) hl_own_table(hl_s, 1);
        if (hl_s && !--hl_s->hl_awaited) *hl_link = hl_s->hl_next;
        __sync_lock_release(&hl_lock);
    }
    if (!hl_s) hl_tell(hl_f, HL_TOO_LARGE);
    return hl_s;
}

/* The loop's own team is the only one, and the same thread always leads it. Static, as a weak copy might come
 * from a file without OpenMP. */
static __inline__ void hl_require_one_team(hl_fact *hl_f, int hl_own_levels) {
    if (!hl_me) hl_me = __sync_add_and_fetch(&hl_threads, 1);
    if (!HL_MEMBER) __sync_bool_compare_and_swap(&hl_f->hl_leader, 0, hl_me);
    if (HL_LEVEL > hl_own_levels || (!HL_MEMBER && hl_f->hl_leader != hl_me)) hl_tell(hl_f, HL_FAILS);
}

/* Empties one table into another. */
HL_SHARED int hl_join(hl_table *hl_into, hl_table *hl_from) {
    hl_size hl_at;
    for (hl_at = 0; hl_at < hl_from->hl_room; hl_at++) {
        hl_note *hl_n = hl_from->hl_notes + hl_at, *hl_sum;
        if (!hl_n->hl_touched) continue;
        if (!(hl_sum = hl_find(hl_into, hl_n->hl_line, hl_n->hl_label))) return 0;
        hl_sum->hl_touched |= hl_n->hl_touched;
        hl_sum->hl_written |= hl_n->hl_written;
    }
    return 1;
}

/* Each note has another label than those before it on its line, so any shared byte is a clash. */
HL_SHARED int hl_judge(hl_table *hl_all) {
    hl_table hl_lines = {0, 0, 0, 0, 0, 0};
    hl_size hl_at;
    int hl_verdict = HL_HOLDS;
    for (hl_at = 0; hl_at < hl_all->hl_room && hl_verdict == HL_HOLDS; hl_at++) {
        hl_note *hl_n = hl_all->hl_notes + hl_at, *hl_sum;
        if (!hl_n->hl_touched) continue;
        if (!(hl_sum = hl_find(&hl_lines, hl_n->hl_line, 0))) {
            hl_verdict = HL_TOO_LARGE;
            break;
        }
        if ((hl_sum->hl_touched & hl_n->hl_written) | (hl_sum->hl_written & hl_n->hl_touched))
            hl_verdict = HL_FAILS;
        hl_sum->hl_touched |= hl_n->hl_touched;
        hl_sum->hl_written |= hl_n->hl_written;
    }
    hl_free(hl_lines.hl_notes);
    return hl_verdict;
}

HL_SHARED void hl_leave(hl_scope **hl_variable) {
    hl_scope *hl_s = *hl_variable;
    hl_table *hl_all = 0, *hl_t, *hl_following;
    const hl_hull *hl_h;
    int hl_slot;
    if (!hl_s || __sync_sub_and_fetch(&hl_s->hl_inside, 1)) return;
    for (hl_slot = 0; hl_slot < HL_SLOTS; hl_slot++)
        for (hl_t = hl_s->hl_tables[hl_slot]; hl_t; hl_t = hl_t->hl_next)
            for (hl_h = hl_t->hl_hulls; hl_h && hl_h < hl_t->hl_hulls + HL_HULLS; hl_h++)
                if (hl_h->hl_writes && hl_meets_another(hl_s, hl_h)) hl_s->hl_lost = 1;
    for (hl_slot = 0; hl_slot < HL_SLOTS; hl_slot++)
        for (hl_t = hl_s->hl_tables[hl_slot]; hl_t; hl_t = hl_following) {
            hl_following = hl_t->hl_next;
            hl_free(hl_t->hl_hulls);
            if (!hl_all) {
                hl_all = hl_t;
                continue;
            }
            if (!hl_join(hl_all, hl_t)) hl_s->hl_lost = 1;
            hl_free(hl_t->hl_notes);
            hl_free(hl_t);
        }
    hl_tell(hl_s->hl_of, hl_s->hl_lost ? (int)HL_TOO_LARGE : hl_all ? hl_judge(hl_all) : (int)HL_HOLDS);
    if (hl_all) hl_free(hl_all->hl_notes);
    hl_free(hl_all);
    hl_free(hl_s);
}

#ifdef __cplusplus
}
#endif
#endif
