#include <math.h>
#include <stdio.h>
#ifndef FIELDS
#define FIELDS 2
#endif
double q[FIELDS][9][303], out[FIELDS][9][303], line[303], total;

void fluxes(int rows, int n, double *flux, const double *state) {
    int i, k, f, at;
    double rho, p, face[FIELDS];
#pragma omp parallel for private(f, at, rho, p, face) collapse(2)
    for (k = 0; k < rows; k++) {
        for (i = 0; i < n; i++) {
            at = k * 303 + i;
            for (f = 0; f < FIELDS; f++)
                face[f] = (7 * state[f * 2727 + at] - state[f * 2727 + at + 1]) / 6;
            rho = 1 + face[0] * face[0];
            p = pow(rho, 1.4);
            flux[at] = face[1] / rho + p;
            flux[2727 + at] = face[1] * face[1] / rho - p;
        }
    }
}

void recurrence(int n) {
    for (int i = 1; i < n; i++) {
        const double weight = q[0][0][i] / (2 + q[1][0][i]) + q[0][1][i] / (3 + q[1][1][i]);
        line[i] = weight - 0.5 * line[i - 1];
    }
}

void shared(int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double x = q[0][2][i] / (2 + q[1][2][i]) + q[0][3][i] / (3 + q[1][3][i]);
        out[0][8][i] = exp(x);
    }
}

void never_reads_the_last_result(int n) {
    for (int i = 1; i < n; i++) {
        double x = line[i - 1] / (2 + q[1][2][i]) + q[0][3][i] / (3 + q[1][3][i]);
        line[i] = sin(x);
    }
}

void never_keeps_a_value(int n) {
    double x = 0;
    for (int i = 0; i < n; i++) {
        x = q[0][2][i] / (2 + q[1][2][i]) + q[0][3][i] / (3 + q[1][3][i]);
        line[i] = sin(x);
    }
    total = x;
}

void never_sums_otherwise(int n) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) collapse(2)
    for (int k = 0; k < 9; k++)
        for (int i = 0; i < n; i++) sum += q[0][k][i];
    line[0] = sum > 1e9;
}

int main(void) {
    static const int sizes[] = {0, 1, 128, 301};
    for (int i = 0; i < FIELDS * 2727; i++) ((double *)q)[i] = sin(i);
    for (int round = 0; round < 4; round++) {
        fluxes(round * 2, sizes[round], &out[0][0][0], &q[0][0][0]);
        recurrence(sizes[round]), shared(sizes[round]);
        for (int i = 0; i < 303; i++) printf("%a %a %a %a\n", out[0][1][i], out[1][5][i], out[0][8][i], line[i]);
    }
}
