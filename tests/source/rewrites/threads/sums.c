#include <stdio.h>

struct atoms {
    int count;
    double (*force)[3];
    long pairs;
};

void histogram(int n, const double *x, int bins, long *count) {
    // reduction: proven
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int bin = (int)(x[i] * bins);
#pragma omp atomic
        count[bin]++;
    }
}

void weigh(int n, const int *key, const double *weight, int bins, double *total) {
    for (int bin = 0; bin < bins; bin++)
        total[bin] = 0;
    // reduction: assumed
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
#pragma omp critical
        total[key[i]] += weight[i];
    }
}

void pairs(int n, const double *x, double *f) {
    // reduction: assumed
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double d = x[i] - x[j];
#pragma omp atomic
            f[2 * j] -= d;
#pragma omp atomic
            f[2 * j + 1] += d * d;
        }
}

void bonds(struct atoms *all, const int *partner) {
#pragma omp parallel
    {
        // reduction: proven
#pragma omp for
        for (int i = 0; i < all->count; i++) {
            int j = partner[i];
#pragma omp critical(forces)
            {
                for (int d = 0; d < 3; d++)
                    all->force[j][d] += i + d;
                all->pairs++;
            }
        }
#pragma omp single
        printf("%ld\n", all->pairs);
    }
}

void traps(int n, const int *key, double *f, double *x, double *restrict y, long *count) {
    // reduction: unproven
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
#pragma omp atomic
        f[key[i]] += 1;
        y[i] = x[key[i]];
    }
    // reduction: may be other memory
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double *at = f + key[i];
#pragma omp atomic
        at[0] += 1;
    }
    // reduction: another kind of construct
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        long place;
#pragma omp atomic capture
        place = count[0]++;
#pragma omp atomic
        count[1] += place;
    }
}

int main(void) {
    static long count[100000];
    static double x[40], f[80], force[40][3];
    int key[40];
    for (int i = 0; i < 40; i++)
        x[i] = (i - 4) / 32.0, key[i] = i * i % 11;
    struct atoms all = {5, force, 0};
    histogram(40, x, 8, count + 9);
    histogram(40, x, 60000, count + 9000);
    histogram(0, 0, -1, 0);
    weigh(40, key, x, 6, f);
    pairs(40, x, f);
    pairs(0, 0, 0);
    bonds(&all, key);
    traps(40, key, f, x, f + 40, count);
    for (int i = 0; i < 40; i++)
        printf("%ld %ld %a %a %a\n", count[i], count[9000 + 1875 * i], f[i], f[40 + i], force[i][2]);
}
