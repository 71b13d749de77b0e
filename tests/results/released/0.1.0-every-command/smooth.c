#include <stdio.h>
#include <stdlib.h>

#define N 1024
static double grid[N][N];

static __attribute__((noinline)) void smooth(int rows) {
    for (int j = 0; j < N; j++)
        for (int i = 0; i < rows; i++)
            grid[i][j] = 0.5 * grid[i][j] + i;
}

int main(int count, char **words) {
    int rows = atoi(words[1]), sweeps = atoi(words[2]);
    for (int sweep = 0; sweep < sweeps; sweep++)
        smooth(rows);
    printf("corner = %.17g\n", grid[rows - 1][N - 1]);
    return 0;
}
