/* Finds every subset of some weights that adds up to a target, by backtracking. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST 48

struct search {
    int count;
    long weight[MOST];
    long rest[MOST + 1]; /* the sum of the weights from each one on */
    int chosen[MOST];
    long found;
    uint64_t digest;
};

static int descending(const void *left, const void *right) {
    long a = *(const long *)left, b = *(const long *)right;
    return (a < b) - (a > b);
}

static void record(struct search *s, int size) {
    s->found++;
    for (int i = 0; i < size; i++)
        s->digest = s->digest * 1000003 + (uint64_t)s->chosen[i];
}

static void extend(struct search *s, int next, int size, long missing) {
    if (missing == 0) {
        record(s, size);
        return;
    }
    for (int i = next; i < s->count && s->rest[i] >= missing; i++) {
        if (s->weight[i] > missing)
            continue;
        s->chosen[size] = i;
        extend(s, i + 1, size + 1, missing - s->weight[i]);
    }
}

int main(int argc, char **argv) {
    struct search s = {.count = argc > 1 ? atoi(argv[1]) : 32};
    if (s.count < 1 || s.count > MOST) {
        fprintf(stderr, "usage: %s [number of weights, 1 to %d]\n", argv[0], MOST);
        return 2;
    }
    uint32_t state = 12345;
    for (int i = 0; i < s.count; i++) {
        state = state * 1664525 + 1013904223;
        s.weight[i] = 1 + (state >> 8) % 5000;
    }
    qsort(s.weight, (size_t)s.count, sizeof s.weight[0], descending);
    for (int i = s.count - 1; i >= 0; i--)
        s.rest[i] = s.rest[i + 1] + s.weight[i];

    long target = s.rest[0] / 2;
    extend(&s, 0, 0, target);
    printf("%ld subsets of %d weights add up to %ld; digest %016llx\n", s.found, s.count, target,
           (unsigned long long)s.digest);
    return 0;
}
