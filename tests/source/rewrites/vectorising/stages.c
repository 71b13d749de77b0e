#include <stdio.h>

void hadamard(int n, double *x) {
    for (int width = 2; width <= n; width <<= 1)
        for (int i = 0; i < n; i += width)
            for (int j = 0; j < width / 2; j++) {
                double a = x[i + j], b = x[i + j + width / 2];
                x[i + j] = a + b;
                x[i + j + width / 2] = a - b;
            }
}

void fold(int n, int level, double *x) {
    int span = 1 << level;
    for (int i = 0; i < n; i += 2 * span)
        for (int j = 0; j <= span - 1; j++)
            x[i + j] += x[i + j + span] / 3;
}

/* The length doubles within the nest. */
void never_growing(int n, double *x) {
    int span = n / n;
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < span; j++)
            x[j] += i;
        span *= 2;
    }
}

/* Each version would count for itself. */
void never_counting(int n, int level, double *x) {
    int span = 1 << level;
    for (int i = 0; i < n; i += span) {
        static int visits;
        visits++;
        for (int j = 0; j < span; j++)
            x[i + j] += visits;
    }
}

int main(void) {
    double x[32];
    for (int i = 0; i < 32; i++)
        x[i] = 1.0 / (i + 1);
    hadamard(32, x);
    for (int level = 0; level < 5; level++) {
        fold(32, level, x);
        never_counting(32, level, x);
    }
    never_growing(32, x);
    for (int i = 0; i < 32; i++)
        printf("%a\n", x[i]);
    return 0;
}
