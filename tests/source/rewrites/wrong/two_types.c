// Bytes may be those of the numbers.
#include <stdio.h>
void mark(int n, unsigned char (*flags)[8], int (*counts)[2]) {
    for (int j = 0; j < 2; j++) // this loop
        for (int i = 0; i < n; i++)
            counts[i][j] += flags[i + 1][j] + 1;
}
int main(void) {
    static int counts[9][2], apart[9][2] = {1, 2, 3};
    mark(8, (void *)apart, counts);
    mark(8, (void *)counts, counts);
    for (int q = 0; q < 9; q++) printf("%d %d\n", counts[q][0], counts[q][1]);
}
