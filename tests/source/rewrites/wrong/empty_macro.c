// With -DWITH_MPI there is a statement between the loops.
#ifdef WITH_MPI
#define EXCHANGE(a) a[0] = a[39]
#else
#define EXCHANGE(a)
#endif
double a[40], b[40];
void step(int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) // this loop
        a[i] += 1;
    EXCHANGE(a);
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        b[i] = a[i] * 2;
}
