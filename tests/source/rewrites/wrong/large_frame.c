// The first thread's stack may be unlimited, and the others' are not.
double out[8];
void middles(int n, int m) {
    for (int i = 0; i < n; i++) { // this loop
        double w[m];
        for (int k = 0; k < m; k++) w[k] = k + i;
        out[i] = w[m / 2];
    }
}
