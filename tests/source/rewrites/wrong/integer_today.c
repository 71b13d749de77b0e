// With -DNUMBER=double the order of the sum matters.
#include <stdio.h>
#ifndef NUMBER
#define NUMBER long
#endif
typedef NUMBER number;
static double a[40][40];
int main(void) {
    number s = 0;
    for (int q = 0; q < 1600; q++) a[q / 40][q % 40] = 1000.0 / (q + 3);
    for (int j = 0; j < 40; j++) // this loop
        for (int i = 0; i < 40; i++) s += (number)a[i][j];
    printf("%a\n", (double)s);
}
