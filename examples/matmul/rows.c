/* The same product, with a pointer to each row. */
#include <stdio.h>
#include <stdlib.h>

static double **matrix(int n, int period) {
    double **rows = malloc(n * sizeof *rows);
    for (int i = 0; i < n; ++i) {
        rows[i] = malloc(n * sizeof **rows);
        for (int j = 0; j < n; ++j)
            rows[i][j] = (i + 2 * j) % period / 7.0;
    }
    return rows;
}

void multiply(int n, float var, double **a, double **b, double **c) {
    #pragma omp parallel for
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                c[i][j] += var * a[i][k] * b[k][j];
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 768;
    double **a = matrix(n, 13), **b = matrix(n, 11), **c = matrix(n, 1);
    multiply(n, 2.3f, a, b, c);
    double sum = 0;
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            sum += c[i][j] * (i + 3.0 * j);
    printf("checksum = %.17g\n", sum);
    return 0;
}
