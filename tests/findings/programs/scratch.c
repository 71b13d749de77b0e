/* The scratch array goes back to the system after each step, so the loop faults it in again. */
#include <malloc.h>
#include <stdlib.h>
#include "work.h"

enum { N = 200000 };
volatile double sink;

ROUTINE void fill(volatile double *scratch) {
    for (int i = 0; i < N; i += 512) scratch[i] = i;
}

int main(void) {
    mallopt(M_MMAP_THRESHOLD, 65536);
    FOR_SECONDS(0.15) {
        double *scratch = malloc(N * sizeof *scratch); // allocation
        fill(scratch);
        free(scratch);
    }
}
