#include <stddef.h>
#include <stdio.h>
double u[64], v[64];

static inline int never_wrap(int i, int n) { return ((i % n) + n) % n; }

void periodic(int n) {
    for (int i = 0; i < n; i++)
        v[i] += u[(i + 1) % n] - u[(i - 2 + n) % n];
}

void through_a_function(int count, int n) {
    for (int i = 0; i < count; i++)
        v[i] += u[never_wrap(i - 1, n)];
}

void without_a_sign(size_t n) {
    for (size_t i = 0; i < n; i++)
        v[i] += u[(i + 2) % n] * u[(i + n - 1) % n];
}

void walls(int n, int j) {
    for (int i = 0; i < n; i++) {
        int right = i + 1;
        if (right == n) right = 0;
        const double left = i > 0 ? u[i - 1] : 1;
        if (i == 0 || j == 0)
            v[i] += 1;
        else
            v[i] += left - u[right] + (i < n - 1 ? 1 : u[0]) / 2;
    }
}

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void clamps_by_macros(int n) {
    for (int i = 0; i < n; i++)
        v[i] += u[MAX(i - 1, 0)] - u[2 * MIN(i + 1, n - 1) / 2];
}

void never_shifts_far(int n, int shift) {
    for (int i = 0; i < n; i++) v[i] += u[(i + shift) % n];
}

void never_changes_its_period(int n) {
    int period = n;
    for (int i = 0; i < n; i++) v[i] += u[(i + 1) % period], period = 3;
}

void never_moves_its_neighbour(int n) {
    for (int i = 0; i < n; i++) {
        int right = i + 1;
        if (u[i] > 0.1) right += 2;
        v[i] += u[right % n];
    }
}

int main(void) {
    for (int i = 0; i < 64; i++) u[i] = 1.0 / (i + 1);
    for (int n = 0; n < 40; n += 1 + n / 3) {
        if (n != 1) periodic(n);
        through_a_function(n, 7), without_a_sign(n), walls(n, n % 3), clamps_by_macros(n);
        for (int i = 0; i < 64; i++) printf("%a\n", v[i]);
    }
}
