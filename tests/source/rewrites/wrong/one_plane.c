// Only a second plane makes a dependence.
#include <stdio.h>
#ifndef NZ
#define NZ 1
#endif
static double u[NZ + 1][202];
int main(void) {
    for (int q = 0; q < 202; q++) u[0][q] = q % 17;
    for (int k = 1; k <= NZ; k++) // this loop
        for (int i = 1; i <= 200; i++)
            u[k][i] = 0.5 * (u[k - 1][i - 1] + u[k - 1][i + 1]);
    double sum = 0;
    for (int q = 0; q < 202; q++) sum += (q + 1) * u[NZ][q];
    printf("%a\n", sum);
}
