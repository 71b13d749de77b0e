/* Run with two threads. Each routine loses time in another way. */
#include <omp.h>
#include "work.h"

double sums[8], row[64], sink;

ROUTINE void work(int amount) {
    volatile double x = 1;
    for (int i = 0; i < amount; i++) x = x * 0.5 + 1;
}

ROUTINE void triangle(void) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 2; i++) // uneven
        FOR_SECONDS(0.01 + 0.15 * i) work(20000);
}

ROUTINE void locked(void) {
#pragma omp parallel
    FOR_SECONDS(0.06) for (int i = 0; i < 5000; i++) {
#pragma omp critical
        sink += i;
    }
}

ROUTINE void neighbours(volatile double *mine) {
    for (int i = 0; i < 20000; i++) // false sharing
        *mine += i;
}

ROUTINE void tiny(void) {
#pragma omp parallel for // small
    for (int i = 0; i < 64; i++) row[i] += 1;
}

ROUTINE void alone(void) {
    for (int i = 0; i < 20000; i++) // serial
        sink = sink * 0.5 + i;
}

int main(void) {
    triangle();
    locked();
#pragma omp parallel
    FOR_SECONDS(0.06) neighbours(&sums[omp_get_thread_num()]);
    FOR_SECONDS(0.05) for (int i = 0; i < 10; i++) tiny();
    FOR_SECONDS(0.08) alone();
}
