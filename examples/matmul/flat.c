/* The same product, on flat arrays whose size is known only when it runs. */
#include <stdio.h>
#include <stdlib.h>

void multiply(int n, float var, const double *a, const double *b, double *c) {
    #pragma omp parallel for
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                c[i * n + j] += var * a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 768;
    double *a = calloc(n * n, sizeof *a), *b = calloc(n * n, sizeof *b), *c = calloc(n * n, sizeof *c);
    for (int i = 0; i < n * n; ++i) {
        a[i] = i % 13 / 7.0;
        b[i] = i % 11 / 3.0;
    }
    multiply(n, 2.3f, a, b, c);
    double sum = 0;
    for (int i = 0; i < n * n; ++i)
        sum += c[i] * (i % 101);
    printf("checksum = %.17g\n", sum);
    return 0;
}
