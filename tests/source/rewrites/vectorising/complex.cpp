#include <complex>
#include <cstdio>
using Amplitude = std::complex<float>;

void butterflies(Amplitude *state, long half, Amplitude twiddle) {
    for (long i = 0; i < half; ++i) {
        const Amplitude low = state[i], high = twiddle * state[i + half];
        state[i] = low + high;
        state[i + half] = low - high;
    }
}

void never_reads_its_own_store(Amplitude *state, long n, Amplitude twiddle) {
    for (long i = 0; i < n; ++i) {
        state[i] = state[i] * twiddle;
        state[i + n] = state[i] * twiddle;
    }
}

int main() {
    Amplitude state[600];
    for (int i = 0; i < 600; ++i) state[i] = {std::sin(1.0f * i), 1.0f / (i + 1)};
    state[500] = {INFINITY, INFINITY};
    butterflies(state, 300, {1, 0}), butterflies(state, 1, {0.3f, 0.7f}), butterflies(state, 130, {0.6f, 0.8f});
    for (Amplitude it : state) std::printf("%a %a\n", it.real(), it.imag());
}
