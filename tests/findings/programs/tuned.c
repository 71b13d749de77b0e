#include "work.h"

float x[2048], y[2048];

ROUTINE void polynomial(void) {
    for (int i = 0; i < 2048; i++) y[i] = x[i] * (x[i] * (x[i] + 2) + 3) + y[i];
}

int main(void) { FOR_SECONDS(0.08) for (int round = 0; round < 5000; round++) polynomial(); }
