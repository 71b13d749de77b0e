/* Each marked loop tempts one change. `never` says that the change would be wrong, `offers` that it is right. */
#include <omp.h>
#include <stdlib.h>
#define N 64
#define M 64
#define EACH(i) for (int i = 0; i < N; i++)
#define SHIFTED(x) (x + i)
double A[N][N], B[N][N], a[N], b[N], c[N], s, part[8], table[8][N];
int key[N], count, mine;
#pragma omp threadprivate(mine)
static int my_number(void) { return omp_get_thread_num(); }

void last_value(void) {
    double t = 0;
    for (int i = 0; i < N; i++) { t = a[i]; b[i] = t; } // never fuse
    for (int i = 0; i < N; i++) b[i] *= t;
}
void own_values(void) {
    double t;
    for (int i = 0; i < N; i++) { t = a[i]; b[i] = t; } // offers fuse
    for (int i = 0; i < N; i++) { t = b[i]; c[i] = t; }
}
void last_row(void) {
    double w[N];
    for (int i = 0; i < N; i++) // never fuse
        for (int j = 0; j < N; j++) w[j] = A[i][j];
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) B[i][j] = A[i][j] * w[j];
}
void handed_over(void) {
    double w[N];
    for (int i = 0; i < N; i++) w[i] = a[i]; // offers fuse
    for (int i = 0; i < N; i++) b[i] = w[i];
}
void last_index(void) {
    int j = 0;
    for (int i = 0; i < N; i++) { for (j = 0; j < i; j++) a[i] += 1; } // never fuse
    for (int i = 0; i < N; i++) a[i] += j;
}
void second_breaks(void) {
    for (int i = 0; i < N; i++) // never fuse giving = 1;\s*\{? if
        for (int j = 0; j < N; j++) A[i][j] = 1;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) { if (B[i][j] < 0) break; B[i][j] = A[i][j]; }
}
void equal_by_chance(void) {
    for (int i = 0; i < N; i++) a[i] = 1; // never fuse
    for (int i = 0; i < M; i++) b[i] = a[i];
}

void after_master(void) {
#pragma omp parallel
    {
#pragma omp master
        s = 5;
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = 1; // never nowait
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = s;
    }
}
void after_a_read(void) {
#pragma omp parallel
    {
        double first = b[0];
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = first; // never nowait
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = 1;
    }
}
void after_the_last_round(void) {
#pragma omp parallel
    for (int round = 0; round < 9; round++) {
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = 1; // never nowait
#pragma omp for
        for (int i = 0; i < N; i++) b[i] += s;
#pragma omp atomic
        s += 1;
    }
}
void after_the_caller(void) {
#pragma omp for
    for (int i = 0; i < N; i++) a[i] = 1; // never nowait
#pragma omp for
    for (int i = 0; i < N; i++) b[i] = s;
}
void after_barriers(void) {
#pragma omp parallel
    {
        double scale = 2 * s;
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = scale; // offers nowait
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = s;
#pragma omp single
        s = 5;
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = 1; // offers nowait
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = s;
    }
}
void headers_from_macros(void) {
#pragma omp parallel
    {
#pragma omp for
        EACH(i) { a[i] = 1; c[i] = a[i]; } // never nowait
#pragma omp for
        EACH(i) b[i] = a[N - 1 - i];
    }
}
void copied_late(void) {
    double t = 1;
#pragma omp parallel
    {
#pragma omp for firstprivate(t)
        for (int i = 0; i < N; i++) a[i] = t; // never nowait
#pragma omp for
        for (int i = 0; i < N; i++) if (i == 0) t = 2;
    }
    s = t;
}

void same_share(void) {
#pragma omp parallel
    {
        double own[N], *heap = malloc(sizeof own);
#pragma omp for
        for (int i = 0; i < N; i++) own[i] = a[i]; // never schedule
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = own[i]; // never schedule
#pragma omp for
        for (int i = 0; i < N; i++) heap[i] = a[i]; // never schedule
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = heap[i]; // never schedule
#pragma omp for
        for (int i = 0; i < N; i++) b[i] = a[i]; // offers schedule
    }
}
void own_bins(double *bins, int thread) {
#pragma omp for
    for (int i = 0; i < N; i++) bins[key[i]] += a[i]; // never schedule
#pragma omp for
    for (int i = 0; i < N; i++) part[thread] += a[i]; // never schedule
#pragma omp for
    for (int i = 0; i < N; i++) bins[i] = a[i]; // offers schedule
}
void thread_state(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) a[i] = mine; // never schedule
#pragma omp parallel for
    for (int i = 0; i < N; i++) // never collapse
        for (int j = 0; j < N; j++) A[i][j] = mine;
#pragma omp parallel for
    for (int i = 0; i < N; i++) a[i] = my_number(); // never schedule
#pragma omp parallel
    {
        int me = my_number();
#pragma omp for
        for (int i = 0; i < N; i++) table[me][key[i]] += a[i]; // never simd giving \A(?!.*Assumes)
    }
}
void rounding(void) {
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < N; i++) // never schedule|collapse|tile|interchange
        for (int j = 0; j < N; j++) s += A[j][i];
}

void inner_team(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) { // never reduction
#pragma omp parallel for
        for (int j = 0; j < N; j++) {
#pragma omp atomic
            count += key[j];
        }
    }
}
void written_through_a_pointer(void) {
    double w[2] = {1, 2};
#pragma omp parallel
    {
        double *p = w;
#pragma omp single
        p[0] = 5;
#pragma omp for
        for (int i = 0; i < N; i++) a[i] = w[0]; // never firstprivate
    }
}

void two_declared(void) {
    for (int i = 0; i < N; i++) { // offers accumulate giving double u = 2;
        double t = 0, u = 2;
        for (int j = 0; j < N; j++) t += A[j][i];
        b[i] = t;
    }
    for (int i = 0; i < N; i++) { // offers accumulate giving double u = 2;
        double u = 2, t = 0;
        for (int j = 0; j < N; j++) t += A[j][i];
        b[i] = t;
    }
}
void hidden_target(void) {
    for (int i = 0; i < N; i++) { // never accumulate
        double t = 0;
        for (int j = 0; j < N; j++) { double b = A[j][i]; t += b; }
        b[i] = t;
    }
}
void index_in_a_macro(void) {
    for (int i = 0; i < N; i++) // never jam i
        for (int j = 0; j < N; j++) a[i] += A[i][j] * b[j] * SHIFTED(i);
}
void empty_outer_loop(int ROWS) {
    for (int i = 0; i < ROWS; i++) // offers interchange giving if \(ROWS > 0\)
        for (int j = 0; j < N / ROWS; j++) A[j][i] = 0;
}
#define SQUARE(x) ((x) * (x))
void index_only_in_arguments(void) {
    for (int k = 0; k < N; k++) // offers jam
        for (int j = 0; j < N; j++) a[k] += SQUARE(A[k][j]) * b[j];
}
void declares_a_type(void) {
    for (int i = 0; i < N; i++) { // never distribute|jam
        typedef double real;
        a[i] = 0;
        for (int j = 0; j < N; j++) a[i] += (real)A[j][i];
    }
}
void hidden_by_a_temporary(void) {
    for (int i = 0; i < N; i++) { // never jam giving = s_1 \*
        a[i] = s * 2;
        for (int j = 0; j < N; j++) { double s = A[i][j] * b[j]; a[i] += s; }
    }
}
#define LARGER(x, y) ((x) > (y) ? (x) : (y))
#define WITH_TOTAL(x) ((x) + totals[i])
int totals[N];
void in_macro_arguments(int i, int n) {
    for (int k = 0; k < n; k++) totals[i] = LARGER(totals[i], key[k]); // offers scalar-replacement giving LARGER\(totals_
    for (int k = 0; k < n; k++) totals[i] = WITH_TOTAL(totals[i] + key[k]); // never scalar-replacement
    for (int k = 0; k < n; k++) totals[i] = LARGER(totals[i], totals[0 + i] + key[k]); // offers scalar-replacement
}
void under_a_hint(int n) {
    for (int j = 1; j < n; j++) // offers interchange
#pragma omp simd
        for (int i = 0; i < n; i++) A[i][j] += 1;
    for (int j = 1; j < n; j++) // never interchange
#pragma omp simd
        for (int i = 0; i < n; i++) A[i][j] += A[i][j - 1];
}
#define COUNT long
#define INDEX int
#define DECLARE(name) long (*name)[N] = calloc(N, sizeof *name)
void named_by_macros(
    INDEX n, COUNT *total, const COUNT *x) {
    DECLARE(own);
    for (int k = 0; k < n; k++) total[0] += x[k]; // offers scalar-replacement giving COUNT total_
    for (int k = 0; k < n; k++) own[0][0] += x[k]; // offers scalar-replacement giving __typeof__
}
void only_a_switch(int n) {
    for (int i = 0; i < n; i++) // offers jam giving switch \(\(i \+ 1\) & 1\)
        for (int j = 0; j < n; j++) {
            switch (i & 1) { case 0: a[i] += A[i][j]; }
        }
}
