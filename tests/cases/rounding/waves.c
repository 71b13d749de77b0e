/* The declaration lets gcc call libmvec's sin, as math.h does under -ffast-math. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((simd("notinbranch"), const, nothrow)) double sin(double);

int main(int argc, char **argv) {
    int n = 1000 + argc;
    double *height = malloc(n * sizeof *height);
    for (int i = 0; i < n; i++)
        height[i] = sin(0.01 * i);
    printf("%.6f\n", height[500]);
    for (int i = 0; argc > 1 && i < n; i++)
        printf("%a\n", height[i]);
}
