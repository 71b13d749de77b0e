// With -DINDEX=size_t, `n - 3` wraps around. The macro among the parameters also hides their type.
#include <stdio.h>
#ifndef INDEX
#define INDEX int
#endif
#define ARRAYS double *restrict y, const double *restrict x
static double a[9][99], sums[9], ones[99] = {1, 1, 1};
void multiply(INDEX n, INDEX m, ARRAYS) {
    for (INDEX i = 0; i < n; i++) // this loop
        for (INDEX j = 0; j < m; j++) y[i] += (a[i][j] + i) * x[j];
}
int main(void) {
    volatile int n = 2;
    multiply(n, 99, sums, ones);
    printf("%g %g\n", sums[1], sums[3]);
}
