// The directive promises nothing where its `if` is false.
#include <stdio.h>
#include <stdlib.h>
static double a[60 * 60], b[60 * 60];
void smooth(int n, double *out, double *in) {
#pragma omp parallel for if(out != in)
    for (int j = 1; j < n; j++) // this loop
        for (int i = 1; i < n; i++)
            out[i*60 + j] = 0.5 * (in[(i+1)*60 + j-1] + in[(i-1)*60 + j]);
}
int main(int count, char **words) {
    for (int q = 0; q < 60 * 60; q++) a[q] = q % 17;
    smooth(50, atoi(words[1]) ? a : b, a);
    double sum = 0;
    for (int q = 0; q < 60 * 60; q++) sum += (q + 1) * a[q];
    printf("%a\n", sum);
}
