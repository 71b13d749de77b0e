#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

double result[30];

double solve(int n) {
    double *work = malloc((n + 1) * sizeof *work), total = 0;
    for (int i = 0; i <= n; i++)
        total += work[i] = 1.0 / (i + 1);
    free(work);
    return total;
}

double draw(unsigned *state) {
    free(malloc(1));
    return *state = *state * 5 + 1;
}

double whose(int n) { return n + omp_get_thread_num(); }

double indirect(int n) { return whose(n); }

int main(void) {
    unsigned seed = 1;
    // schedule: proven
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 30; i++)
        result[i] = solve(i * i);
    // schedule: may keep state in seed
#pragma omp parallel for firstprivate(seed)
    for (int i = 0; i < 30; i++)
        result[i] += draw(&seed);
    // schedule: indirect may keep state
#pragma omp parallel for
    for (int i = 0; i < 30; i++)
        result[i] += indirect(i);
    for (int i = 0; i < 30; i++)
        printf("%a\n", result[i]);
}
