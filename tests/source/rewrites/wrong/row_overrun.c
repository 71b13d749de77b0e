// At j = 0 the nest reads the end of the row before.
double a[40][8];
void sweep(int n) {
    for (int i = 1; i < n; i++) // this loop
        for (int j = 0; j < 8; j++) a[i][j] = a[i][j - 1] * 0.5 + 1;
}
