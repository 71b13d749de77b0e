#include <cmath>
#include <cstdlib>
#include <sys/mman.h>
#include "work.h"

namespace physics {
template <typename T> static inline __attribute__((always_inline)) void inlined(T seconds) {
    WORK(seconds);
}

__attribute__((noinline)) void region(double seconds) {
#pragma omp parallel num_threads(2)
    {
        WORK(seconds); // body
    }
    sink = 0;
}
}

int main() {
    physics::inlined(0.08); // inlined
    FOR_SECONDS(0.08) for (int i = 0; i < 9000; i++) sink = std::pow(sink + 1.5, 0.3); // libm
    physics::region(0.08); // region
    FOR_SECONDS(0.08) {
        auto pages = (volatile char *)mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < 1 << 20; i += 4096) pages[i] = 1; // faults
        munmap((void *)pages, 1 << 20);
    }
}
