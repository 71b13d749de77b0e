/* A matrix product as it is usually first written. */
#include <omp.h>
#include <stdio.h>

#ifndef N
#define N 768
#endif

static double A[N][N], B[N][N], C[N][N];

int main(void) {
    for (int i = 0; i < N; ++i)
        for (int j = 0; j < N; ++j) {
            A[i][j] = (i + 2 * j) % 13 / 7.0;
            B[i][j] = (3 * i + j) % 11 / 3.0;
        }

    float var = 2.3f;
    double start = omp_get_wtime();
    #pragma omp parallel for shared(var)
    for (int i = 0; i < N; ++i)
        for (int j = 0; j < N; ++j)
            for (int k = 0; k < N; ++k) {
                C[i][j] += var * A[i][k] * B[k][j];
            }
    printf("product took %.3f s\n", omp_get_wtime() - start);

    double sum = 0;
    for (int i = 0; i < N; ++i)
        for (int j = 0; j < N; ++j)
            sum += C[i][j] * (i + 3.0 * j);
    printf("checksum = %.17g\n", sum);
    return 0;
}
