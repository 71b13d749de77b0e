#include <math.h>
#include <stdio.h>

#define N 1000
static double x[N], y[N], weight[N];

double polar(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double s = x[i] * x[i] + y[i] * y[i];
        if (s < 1) {
            weight[i] = sqrt(-2 * log(s) / s);
            sum += weight[i] * x[i];
        }
    }
    return sum;
}

double screened(int n, const double *at, double cutoff) {
    double energy = 0, r;
    int j;
    for (j = 1; j < n; j++) {
        r = fabs(at[j] - at[0]);
        if (r > cutoff)
            continue;
        r += 0.5;
        energy += exp(-r) / r;
    }
    return energy;
}

/* The work moves the limit of the next test. */
double never_records(int n) {
    double best = 0;
    for (int i = 0; i < n; i++) {
        double s = x[i] * y[i];
        if (s > best)
            best = log(1 + s);
    }
    return best;
}

/* The work writes what the next test reads. */
void never_ahead(int n) {
    for (int i = 0; i < n - 1; i++)
        if (x[i] > 0)
            x[i + 1] = sin(x[i] * 7);
}

/* The last value of s is wanted. */
double never_last(int n) {
    double s = 0;
    for (int i = 0; i < n; i++) {
        s = y[i];
        if (s > 0)
            s = log(s);
    }
    return s;
}

/* The test sets what the work uses. */
double never_in_test(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double s = x[i];
        if ((s += y[i]) > 0)
            sum += log(s);
    }
    return sum;
}

int main(void) {
    for (int i = 0; i < N; i++) {
        x[i] = sin(i * 1.7 + 1);
        y[i] = cos(i * 0.37);
    }
    for (int n = 0; n <= N; n += 64 + n / 2) {
        printf("%a %a %a\n", polar(n), screened(n, x, 0.8), never_records(n));
        printf("%a %a %a\n", never_last(n), never_in_test(n), weight[n / 2]);
        never_ahead(n);
    }
    return 0;
}
