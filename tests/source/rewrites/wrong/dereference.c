// With `*(y + j)` pasted in the place of s, the division would open a comment.
#include <stdio.h>
static double a[48][48], result[48];
void sums(int n, double *restrict y) {
    for (int j = 0; j < n; j++) { // this loop
        double s = 1;
        for (int k = 0; k < n; k++) s += a[k][j]/s;
        *(y + j) = s;
    }
}
int main(void) {
    for (int q = 0; q < 48 * 48; q++) a[q / 48][q % 48] = q % 7;
    sums(41, result);
    double sum = 0;
    for (int q = 0; q < 48; q++) sum += (q + 1) * result[q];
    printf("%a\n", sum);
}
