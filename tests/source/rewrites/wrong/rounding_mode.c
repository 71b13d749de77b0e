// Each thread has its own rounding mode.
#include <fenv.h>
double x[1000], y[1000];
void upper_bounds(int n) {
    fesetround(FE_UPWARD);
    for (int i = 0; i < n; i++) // this loop
        y[i] = x[i] / 3.0;
    fesetround(FE_TONEAREST);
}
