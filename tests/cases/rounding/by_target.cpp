// Keeps as many partial sums as the processor's vectors have lanes.
#include <cstdio>

static double terms[1000];

static double total(int n) {
#ifdef __AVX__
    double part[4] = {};
    for (int i = 0; i < n; i++)
        part[i % 4] += terms[i];
    return part[0] + part[1] + part[2] + part[3];
#else
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += terms[i];
    return sum;
#endif
}

int main(int argc, char **) {
    for (int i = 0; i < 1000; i++)
        terms[i] = 1.0 / (i + argc);
    std::printf("%.6f\n", total(900 + argc));
    for (int n = 0; argc > 1 && n < 1000; n++)
        std::printf("%a\n", total(n));
}
