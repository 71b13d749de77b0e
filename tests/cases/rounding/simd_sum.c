/* The directive lets the compiler keep one partial sum in each lane of a vector. */
#include <stdio.h>

static double terms[1000];

__attribute__((noinline)) static double total(int n) {
    double sum = 0;
#pragma omp simd \
    reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += terms[i];
    return sum;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 1000; i++)
        terms[i] = 1.0 / (i + argc);
    printf("%.6f\n", total(900 + argc));
    for (int n = 0; argc > 1 && n < 1000; n++)
        printf("%a\n", total(n));
}
