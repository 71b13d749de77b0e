/* glibc's pow and sqrt differ for about one argument in a thousand. One call of pow has to stay. */
#include <math.h>
#include <stdio.h>

int main(int argc, char **argv) {
    printf("%.6f\n", pow(1.5, argc + 0.3));
    for (int i = 1; argc > 1 && i < 20000; i++) {
        printf("%a\n", pow(i * 1e-3 * argc, 0.5));
        printf("%a\n", pow(i * 1e-3 * argc, 2));
    }
}
