// gcc counts the iterations of collapsed loops in an int.
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    int n = atoi(words[1]);
    long pairs = 0;
#pragma omp parallel for reduction(+:pairs)
    for (int i = 0; i < n; i++) // this loop
        for (int j = 0; j < n; j++) pairs += 1;
    printf("%ld\n", pairs);
}
