#include <stdio.h>
#define N 24
double a[N][N], b[N][N], flat[N * N], norm[N];

void scale(const double *from, double *to, int rows, int length, int stride) {
    // parallelize: assumed
    for (int r = 0; r < rows; r++) {
#pragma omp parallel for
        for (int g = 0; g < length; g++)
            to[r * stride + g] = to[r * stride + g] / 2 + from[r * stride + g];
    }
}

void two_loops(int n, int threads) {
    int i, j;
    double t, weight;
    // parallelize: proven
    for (i = 0; i < n; i++) {
        weight = i + 1;
#pragma omp parallel for default(none) shared(a, n, i) firstprivate(weight) private(t) num_threads(threads)
        for (j = 0; j < n; j++) {
            t = weight * j;
            a[i][j] += t;
        }
#pragma omp parallel for simd num_threads(threads)
        for (j = 0; j < n; j++)
            b[i][j] = a[i][n - 1 - j];
    }
}

void norms(int n) {
    // parallelize: proven
    for (int i = 0; i < n; i++) {
        double sum = 0;
#pragma omp parallel
        {
#pragma omp for reduction(+:sum)
            for (int j = 0; j < n; j++)
                sum += b[i][j];
        }
        norm[i] = sum;
    }
}

void shift(double *row, int n, double by) {
#pragma omp parallel for
    for (int j = 0; j < n; j++)
        row[j] += by;
}

void across_calls(int n, int stride) {
    // parallelize: proven
    for (int i = 0; i < n; i++)
        shift(flat + i * n, n, i);
    // parallelize: unproven
    for (int i = 0; i < n; i++)
        shift(flat + i * stride, n, i);
    // parallelize: write
    for (int i = 0; i < n; i++)
        shift(norm, n, i);
}

void traps(int n) {
    double t = 0;
    int last = 0;
    // parallelize: one iteration reads
    for (int i = 1; i < n; i++)
#pragma omp parallel for
        for (int j = 0; j < n; j++)
            a[i][j] += a[i - 1][j];
    // parallelize: t is private inside
    for (int i = 0; i < n; i++) {
        t = i;
#pragma omp parallel for private(t)
        for (int j = 0; j < n; j++)
            b[i][j] += t = j;
        norm[i] += t;
    }
    // parallelize: lastprivate
    for (int i = 0; i < n; i++)
#pragma omp parallel for lastprivate(last)
        for (int j = 0; j < n; j++)
            last = j;
    // parallelize: `if(n > 9)`
    for (int i = 0; i < n; i++)
#pragma omp parallel for if(n > 9)
        for (int j = 0; j < n; j++)
            b[i][j] += last;
}

int main(void) {
    for (int i = 0; i < N * N; i++)
        flat[i] = i % 7;
    scale(flat, &a[0][0], N, 20, N);
    scale(flat, &b[0][0], N, 20, 9);
    scale(flat, flat + N, N - 1, N, N);
    scale(flat, flat, 0, N, N);
    two_loops(N, 2);
    norms(N);
    across_calls(N, 5);
    traps(N);
    for (int i = 0; i < N * N; i++)
        printf("%a %a %a %a\n", a[i / N][i % N], b[i / N][i % N], flat[i], norm[i % N]);
}
