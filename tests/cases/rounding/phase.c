/* Turns complex numbers, with the products written out. */
#include <stdio.h>

#define N 512
typedef struct { double re, im; } number;
static number a[N], turn[N], b[N];

int main(int argc, char **argv) {
    for (int i = 0; i < N; i++) {
        a[i] = (number){1 + i * 1e-3, 0.3};
        turn[i] = (number){0.6, 0.8};
    }
    for (int step = 0; step < 100; step++) {
        for (int i = 0; i < N; i++) {
            b[i].re = a[i].re * turn[i].re - a[i].im * turn[i].im;
            b[i].im = a[i].re * turn[i].im + a[i].im * turn[i].re;
        }
        for (int i = 0; i < N; i++)
            a[i] = b[i];
    }
    printf("amplitude = %.6f\n", a[7].re);
    for (int i = 0; argc > 1 && i < N; i++)
        printf("%a\n", a[i].re);
}
