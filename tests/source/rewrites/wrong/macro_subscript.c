// The macro has its array's name, and would paste `i + 1` into a product.
#include <stdio.h>
#define a(i, j) a[i*48+j]
static double a[48 * 48], x[48], y[48];
void multiply(int n) {
    for (int i = 0; i < n; i++) // this loop
        for (int j = 0; j < n; j++) y[i] += a(i, j) * x[j];
}
int main(void) {
    for (int q = 0; q < 48 * 48; q++) a[q] = x[q % 48] = q % 13;
    multiply(41);
    double sum = 0;
    for (int q = 0; q < 48; q++) sum += (q + 1) * y[q];
    printf("%a\n", sum);
}
