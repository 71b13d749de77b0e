// The last tile would end past the largest int.
#include <limits.h>
#include <stdio.h>
static double a[40][40];
void fill(int first, int end) {
    for (int i = first; i < end; i++) // this loop
        for (int j = 0; j < 40; j++) a[j][i - first] = j;
}
int main(void) {
    volatile int end = INT_MAX;
    fill(end - 40, end);
    double sum = 0;
    for (int q = 0; q < 40; q++) sum += (q + 1) * a[q][39];
    printf("%a\n", sum);
}
