/* Run time is proportional to the first argument, the number of sweeps. Further arguments do nothing. */
#include <stdio.h>
#include <stdlib.h>

#define N 256
static double a[N][N], b[N][N];

static void sweep(double (*restrict to)[N], double (*restrict from)[N]) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

int main(int argc, char **argv) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = b[i][j] = 1 + (i * 7 + j * 13) % 29;
    for (int left = argc > 1 ? atoi(argv[1]) : 1000; left > 0; left--) {
        sweep(b, a);
        sweep(a, b);
    }
    printf("centre = %.17g\n", a[N / 2][N / 2]);
    return 0;
}
