// With -DSINGLE the sum has more digits than the element that receives it.
#ifdef SINGLE
typedef float real;
#else
typedef double real;
#endif
real a[512][512], x[512], y[512];
void multiply(void) {
    for (int j = 0; j < 512; j++) { // this loop
        double s = 0;
        for (int k = 0; k < 512; k++) s += a[k][j] * x[k];
        y[j] = s;
    }
}
