#include <stdio.h>
struct options { int viscous; double limit; };
double u[50], v[50];

void step(int n, const struct options *options) {
    for (int i = 1; i < n; i++) {
        double change = u[i] - u[i - 1];
        if (options->viscous) {
            const double drag = 0.1 * u[i];
            change -= drag;
        }
        change *= 0.5;
        v[i] += change;
    }
}

void never_tests_what_it_stores(int n, const double *limit) {
    for (int i = 1; i < n; i++) {
        double change = u[i] - u[i - 1];
        if (*limit > 0) change = -change;
        change *= 0.5;
        change += 1;
        v[i] += change;
    }
}

int main(void) {
    for (int i = 0; i < 50; i++) u[i] = 1.0 / (i + 1);
    step(0, NULL), step(50, &(struct options){1}), step(33, &(struct options){0});
    for (int i = 0; i < 50; i++) printf("%a\n", v[i]);
}
