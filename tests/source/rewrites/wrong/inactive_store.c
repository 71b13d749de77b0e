// With -DADAPT the region sets dt, and a private copy would lose that.
double a[100];
double step(int n) {
    double dt = 0.1;
#pragma omp parallel
    {
#ifdef ADAPT
#pragma omp single
        dt = 0.05;
#endif
#pragma omp for
        for (int i = 0; i < n; i++) // this loop
            a[i] *= dt;
    }
    return dt;
}
