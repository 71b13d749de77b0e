/* Runs each variant beside its original on the same memory, and prints whether they differ. The generated
 * file cases.h lists them, and the argument is the number of the first to run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "start.h"

typedef void nest SIGNATURE;
struct variant { const char *name; nest *original, *changed; };
#include "cases.h"

#define POOL (SIDE * SIDE)
T A[SIDE][SIDE], B[SIDE][SIDE], V[SIDE], W[SIDE], kept[8], G;
static T pool[5][POOL], noise[6 * POOL];
static struct box box;
static const struct { void *start; size_t size; } state[] = {
    {A, sizeof A}, {B, sizeof B}, {V, sizeof V}, {W, sizeof W}, {kept, sizeof kept},
    {&G, sizeof G}, {pool, sizeof pool}, {&box.total, sizeof box.total},
};
#define PARTS (sizeof state / sizeof *state)
/* Two sizes and a layout. */
static const int sizes[][3] = {
    {0, 5, 0}, {5, 0, 0}, {1, 1, 0}, {2, 7, 0}, {13, 11, 0}, {LARGEST, 35, 0},
    {LARGEST, 35, 1}, {19, 33, 2}, {13, 11, 3}, {33, 19, 4},
};
#define SIZES (sizeof sizes / sizeof *sizes)
static T expected[SIZES][PARTS][5 * POOL];

/* Layout 0 keeps all arrays apart. Each other one makes something overlap. */
static void run(nest *code, int n, int m, int layout) {
    T *rows[SIDE];
    int order[SIDE];
    for (size_t part = 0; part < PARTS; part++)
        memcpy(state[part].start, noise + 97 * part, state[part].size);
    for (int i = 0; i < SIDE; i++) {
        rows[i] = pool[3] + (layout == 1 ? i / 2 * SIDE : layout == 2 ? i : i * SIDE);
        order[i] = layout == 3 ? i / 2 : i * 5 % SIDE;
    }
    box.cells = layout == 4 ? &B[0][1] : pool[4];
    box.width = layout == 3 ? m / 2 : m;
    T *q = layout == 1 ? pool[0] + 1 : layout == 2 ? pool[0] : layout == 4 ? &A[0][1] : pool[1];
    code(n, m, pool[0], q, pool[2], rows, (T(*)[SIDE])pool[4], order, &box);
}

int main(int count, char **arguments) {
    /* Processor time, so that load on the machine ends nothing. */
    const struct itimerval patience = {{0, 0}, {1, 0}};
    unsigned seed = 1;
    for (int i = 0; i < 6 * POOL; i++) noise[i] = (T)((seed = seed * 1664525 + 1013904223) >> 8) / 7;
    nest *known = 0;
    for (const struct variant *it = variants + atoi(arguments[1]); it->name; it++) {
        int differs = 0;
        setitimer(ITIMER_VIRTUAL, &patience, 0);
        for (size_t size = 0; size < SIZES; size++) {
            if (known != it->original) {
                run(it->original, sizes[size][0], sizes[size][1], sizes[size][2]);
                for (size_t part = 0; part < PARTS; part++)
                    memcpy(expected[size][part], state[part].start, state[part].size);
            }
            run(it->changed, sizes[size][0], sizes[size][1], sizes[size][2]);
            for (size_t part = 0; part < PARTS; part++)
                differs |= memcmp(expected[size][part], state[part].start, state[part].size);
        }
        puts(differs ? "differs" : "same");
        fflush(stdout);
        known = it->original;
    }
    return 0;
}
