// The members are private, and the second call works in place.
extern "C" int printf(const char *, ...);
class Grid {
    int columns;
    double *data;
public:
    Grid(int columns, double *data) : columns(columns), data(data) {}
    double &operator()(int i, int j) const { return data[i * columns + j]; }
};
void smooth(int n, const Grid &out, const Grid &in) {
    for (int j = 1; j < n; j++) // this loop
        for (int i = 1; i < n; i++)
            out(i, j) = 0.5 * in(i + 1, j - 1) + i;
}
int main() {
    static double a[100], b[100];
    smooth(8, Grid(10, a), Grid(10, b));
    smooth(8, Grid(10, a), Grid(10, a));
    smooth(8, Grid(3, b), Grid(10, a));
    for (int q = 0; q < 100; q++) printf("%g %g\n", a[q], b[q]);
}
