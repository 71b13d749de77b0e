// With -DUPWIND the nest has a dependence.
double u[64][64];
void decay(void) {
    for (int j = 1; j < 63; j++) // this loop
        for (int i = 1; i < 63; i++) {
#ifdef UPWIND
            u[i][j] = 0.5 * (u[i][j] + u[i + 1][j - 1]);
#else
            u[i][j] = 0.5 * u[i][j];
#endif
        }
}
