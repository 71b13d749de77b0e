// Each thread has its own errno.
#include <errno.h>
#include <math.h>
double x[1000], y[1000];
int any_negative(int n) {
    errno = 0;
    for (int i = 0; i < n; i++) // this loop
        y[i] = log(x[i]);
    return errno == EDOM;
}
