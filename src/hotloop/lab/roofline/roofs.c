/* Prints one core's memory bandwidth in bytes a second, then its double-precision peak in flops a second.
 * Its argument is the size of each of three arrays, in MiB. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif

typedef double vector __attribute__((vector_size(LANES * sizeof(double))));

enum { REPEATS = 7, ROUNDS = 4000000, CHAINS = 12 };

/* Volatile, so that the compiler can neither fold the work nor drop it. */
static volatile double factor = 0.999, addend = 0.001, sink;

/* Processor time: on a shared node, the wall clock also counts other people's turns. */
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* A store counts twice, as in B/F: its cache line is read before it is written. */
static __attribute__((noinline)) double triad(double *restrict a, const double *restrict b,
                                              const double *restrict c, size_t count) {
    double scale = factor, start = now();
    for (size_t i = 0; i < count; i++) a[i] = b[i] + scale * c[i];
    double seconds = now() - start;
    sink = a[count / 2];
    return 4.0 * sizeof(double) * count / seconds;
}

/* Twelve independent chains fill two multiply-add units, and fit in sixteen registers. */
#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define START(k) vector chain##k = zero + factor * k;
#define STEP(k) chain##k = chain##k * times + plus;
#define END(k) zero += chain##k;

static double multiply_add(void) {
    double start = now();
    vector zero = {0}, times = zero + factor, plus = zero + addend;
    EACH(START)
    for (int round = 0; round < ROUNDS; round++) { EACH(STEP) }
    EACH(END)
    for (int lane = 0; lane < LANES; lane++) sink += zero[lane];
    return 2.0 * LANES * CHAINS * ROUNDS / (now() - start);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    size_t count = (strtoul(argv[1], NULL, 10) << 20) / sizeof(double);
    /* The gap keeps the three streams out of each other's cache sets. */
    size_t stride = count + 136;
    double *memory = malloc(3 * stride * sizeof(double));
    if (!memory) {
        fprintf(stderr, "no room for three arrays of %s MiB\n", argv[1]);
        return 1;
    }
    for (size_t i = 0; i < 3 * stride; i++) memory[i] = 1.0;
    double bandwidth = 0, peak = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double bytes = triad(memory, memory + stride, memory + 2 * stride, count), flops = multiply_add();
        if (bytes > bandwidth) bandwidth = bytes;
        if (flops > peak) peak = flops;
    }
    printf("%.6e %.6e\n", bandwidth, peak);
    free(memory);
    return 0;
}
