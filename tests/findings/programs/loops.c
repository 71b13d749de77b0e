/* One slow loop in each routine. */
#include <stdlib.h>
#include "work.h"

enum { N = 512 };
double grid[N][N], row[N], other[N], sink;
long keys[N];
volatile int size = N, three = 3;

ROUTINE void by_columns(int n) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) // strided
            grid[i][j] += 1;
}

ROUTINE double total(const double *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) // chain
        sum += x[i];
    return sum;
}

ROUTINE int position(long key, int n) {
    int at = 0;
    while (at < n - 1 && keys[at] < key) // search
        at++;
    return at;
}

ROUTINE void wrapped(double *restrict to, const double *restrict from, long n) {
    for (long i = 0; i < n; i++)
        to[i] += from[(i * 7 % n + 3) % n]; // modulo
}

ROUTINE void few(double *restrict to, const double *restrict from, int n, int m) {
    for (int i = 0; i < n / m; i++)
        for (int k = 0; k < m; k++) // short
            to[i * m + k] += 2 * from[i * m + k];
}

ROUTINE double shape(double x) { return x * (x * (x * 0.1 + 0.2) + 0.3) + 0.4; }

ROUTINE void shaped(double *restrict to, const double *restrict from, int n) {
    for (int i = 0; i < n; i++) // call
        to[i] = shape(from[i]);
}

int main(void) {
    for (int i = 0; i < N; i++) keys[i] = i;
    FOR_SECONDS(0.06) by_columns(size);
    FOR_SECONDS(0.06) for (int r = 0; r < 200; r++) sink += total(grid[r], size);
    FOR_SECONDS(0.06) for (int r = 0; r < size; r++) sink += position(r, size);
    FOR_SECONDS(0.06) for (int r = 0; r < 50; r++) wrapped(row, other, size);
    FOR_SECONDS(0.06) for (int r = 0; r < 200; r++) few(row, other, size, three);
    FOR_SECONDS(0.06) for (int r = 0; r < 200; r++) shaped(row, other, size);
}
