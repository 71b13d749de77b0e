/* Two sweeps, each element on its own. The first leaves its products in memory, where they are rounded. */
#include <stdio.h>

#define N 64
static double u[N][N], weight[N][N], flux[N][N];

__attribute__((noinline)) static void smooth(int n) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            flux[i][j] = weight[i][j] * u[i][j];
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            u[i][j] = flux[i][j] + u[i][j];
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            u[i][j] = u[i][j] * weight[i][j] + 0.1;
}

int main(int argc, char **argv) {
    for (int i = 0; i < N * N; i++) {
        u[i / N][i % N] = 1.0 / (i + 3);
        weight[i / N][i % N] = 3.0 / (i + 7);
    }
    smooth(N - argc);
    printf("%.6f\n", u[1][1]);
    for (int i = 0; argc > 1 && i < N * N; i++)
        printf("%a\n", u[i / N][i % N]);
}
