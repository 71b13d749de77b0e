// An exception cannot leave a parallel or SIMD loop.
#include <vector>
bool doubled(int n, std::vector<double> table, double *__restrict y) {
    try {
        for (int i = 0; i < n; i++) // this loop
            y[i] = table.at(i) * 2;
    } catch (...) {
        return false;
    }
    return true;
}
