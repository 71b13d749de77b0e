// With many bins, each thread's copy would overflow its stack.
#include <stdio.h>
#ifndef BINS
#define BINS 64
#endif
static long h[BINS];
int main(void) {
#pragma omp parallel for
    for (int i = 0; i < 1000; i++) { // this loop
#pragma omp atomic
        h[i * 7 % BINS] += 1;
    }
    printf("%ld\n", h[7]);
}
