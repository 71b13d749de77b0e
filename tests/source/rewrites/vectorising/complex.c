#include <complex.h>
#include <math.h>
#include <stdio.h>
double complex wave[300], phase[300], out[300];

void multiply(int n) {
    for (int i = 0; i < n; i++) out[i] = wave[i] * phase[i] + 1;
}

void rotate(int n) {
    for (int i = 0; i < n; i++) wave[i] *= phase[i];
}

void never_needs_its_last_product(int n) {
    for (int i = 1; i < n; i++) wave[i] = wave[i - 1] * phase[i];
}

int main(void) {
    for (int i = 0; i < 300; i++) wave[i] = CMPLX(sin(i), 1.0 / (i + 1)), phase[i] = CMPLX(cos(i), -0.0 * i);
    multiply(300);
    /* The plain formula gives NaN for this product, and the operator an infinity. */
    wave[200] = CMPLX(INFINITY, INFINITY);
    multiply(250), rotate(0), rotate(299);
    for (int i = 0; i < 300; i++) printf("%a %a %a %a\n", creal(out[i]), cimag(out[i]), creal(wave[i]), cimag(wave[i]));
}
