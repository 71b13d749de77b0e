// With the argument 1 the program smooths in place, so the two pointers overlap.
#include <stdio.h>
#include <stdlib.h>
#define N 64
void smooth(int n, double *out, const double *in) {
    for (int j = 1; j < n - 1; j++) // this loop
        for (int i = 1; i < n - 1; i++)
            out[i*N + j] = 0.5 * (in[(i-1)*N + j+1] + in[(i+1)*N + j-1]);
}
int main(int count, char **words) {
    double *u = malloc(8 * N * N), *v = atoi(words[1]) ? u : calloc(N * N, 8);
    for (int q = 0; q < N * N; q++) u[q] = q % 17;
    smooth(N, v, u);
    double sum = 0;
    for (int q = 0; q < N * N; q++) sum += (q + 1) * v[q];
    printf("%a\n", sum);
}
