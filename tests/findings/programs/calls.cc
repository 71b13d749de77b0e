// Each routine spends its time in a library.
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include "work.h"

struct Table {
    double values[2048];
};
Table table;
double sink;
std::complex<double> phase = 1, turn(0.6, 0.8);
volatile double order = 3;
char names[2][40] = {"a long name for the first kind of cell", "a long name for the first kind of face"};

static void *volatile kept;
ROUTINE void *allocate(size_t bytes) { return kept = std::calloc(bytes, 1); }

ROUTINE void with_scratch() {
    void *first = allocate(40); // allocation
    void *second = allocate(80);
    std::free(first);
    std::free(second);
}

ROUTINE double entry(Table copy, int at) { return copy.values[at] = copy.values[at + 1]; } // by value

ROUTINE void look_up() {
    for (int i = 0; i < 200; i++) sink += entry(table, i);
}

ROUTINE void moments() {
    for (int i = 1; i < 2000; i++) sink += std::pow(i, order); // pow
}

ROUTINE void rotate() {
    for (int i = 0; i < 2000; i++) phase /= turn; // complex
}

ROUTINE void classify() {
    for (volatile int i = 0; i < 2000; i = i + 1) sink += strcasecmp(names[i % 2], names[0]); // string
}

ROUTINE void report(FILE *log) {
    for (int i = 0; i < 100; i++) {
        std::fputc('.', log);
        std::fflush(log); // flush
    }
}

int main() {
    FILE *log = std::fopen("log", "w");
    FOR_SECONDS(0.05) for (int i = 0; i < 2000; i++) with_scratch();
    FOR_SECONDS(0.05) look_up();
    FOR_SECONDS(0.05) moments();
    FOR_SECONDS(0.05) rotate();
    FOR_SECONDS(0.05) classify();
    FOR_SECONDS(0.05) report(log);
}
