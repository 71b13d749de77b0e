/* Where the target has FMA, gcc fuses this sum at -O2. Vectorised, it multiplies first. */
#include <stdio.h>

static double a[1000], b[1000];

__attribute__((noinline)) static double dot(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 1000; i++) {
        a[i] = (i % 2 ? -1.0 : 1.0) / (i + argc);
        b[i] = 1.0 / (i + 3) + 1;
    }
    printf("%.6f\n", dot(900 + argc));
    for (int n = 0; argc > 1 && n < 1000; n++)
        printf("%a\n", dot(n));
}
