// The inner bound is read only if the outer loop is not empty.
#include <stdio.h>
struct grid { int rows; };
static double a[40][40];
void scale(int n, struct grid *g) {
    for (int j = 0; j < n; j++) // this loop
        for (int i = 0; i < g->rows; i++)
            a[i][j] = 2 * a[i][j] + i;
}
int main(void) {
    struct grid g = {40}, *volatile none = 0;
    scale(0, none);
    scale(40, &g);
    double sum = 0;
    for (int q = 0; q < 40; q++) sum += (q + 1) * a[q][1];
    printf("%a\n", sum);
}
