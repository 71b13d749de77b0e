// fmax passes over a NaN, and OpenMP's max does not.
#include <math.h>
#include <stdio.h>
static double x[9] = {3, 1, 4};
double largest(int n) {
    double e = NAN;
    for (int i = 0; i < n; i++) // this loop
        e = fmax(e, x[i]);
    return e;
}
int main(void) {
    printf("%g %g\n", largest(0), largest(3));
}
