#include <cstdio>
#include <utility>
#include <vector>

void diffuse(std::vector<double> &now, std::vector<double> &next, int n, int steps) {
    // merge: proven
    for (int step = 0; step < steps; ++step) {
        const double source = 0.25 * step;
#pragma omp parallel for
        for (int i = 1; i < n - 1; ++i)
            next[i] = (now[i - 1] + now[i + 1]) / 2 + source;
        now.swap(next);
    }
}

void eliminate(double *a, int n) {
    int k;
    // merge: proven
    for (k = 0; k < n - 1; k++) {
        if (k % 3 != 2) {
#pragma omp parallel for default(none) shared(a, n, k) schedule(dynamic, 2)
            for (int i = k + 1; i < n; i++)
                a[i] -= a[k] / 2;
        }
        double first = a[0];
        a[0] = first + 1;
    }
}

void traps(double *a, int n) {
    int limit = n;
    // merge: may not agree
    for (int k = 0; k < limit; k++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            a[i] += k;
        limit--;
    }
    // merge: proven
    for (int k = 0; k < n; k++) {
        double most = 0;
#pragma omp parallel for reduction(max : most)
        for (int i = 0; i < n; i++) {
            a[i] /= 2;
            most = a[i] > most ? a[i] : most;
        }
        if (most < 9)
            break;
    }
    // merge: would leave the region
    for (int k = 0; k < n; k++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            a[i] += k;
        if (a[1] > 99)
            return;
    }
    // merge: one thread would declare ends
    for (int k = 0; k < n; k++) {
        double ends[2] = {a[0], a[k]};
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            a[i] -= ends[1] / 2;
    }
    // merge: proven
    for (int k = 0; k < n; k++) {
        const double pivot = a[k];
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            a[i] -= pivot / 2;
    }
    // merge: the effects of getchar are not known
    for (int k = 0; k < n - 20; k++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            a[i] += k;
        getchar();
    }
}

int main() {
    std::vector<double> now(20, 1.0), next(20);
    diffuse(now, next, 20, 5);
    diffuse(now, next, 20, 0);
    eliminate(now.data(), 20);
    traps(now.data(), 20);
    for (double it : now)
        std::printf("%a\n", it);
}
