// At j = 0 the nest reads the end of the row before.
void sweep(int n, int m, double a[n][m]) {
    for (int i = 1; i < n; i++) // this loop
        for (int j = 0; j < m; j++) a[i][j] = a[i][j - 1] * 0.5 + 1;
}
