// A directive keeps the compiler from running the function.
constexpr double third(int n) {
    double a[8] = {};
    for (int i = 0; i < 8; i++) // this loop
        a[i] = i * n;
    return a[3];
}
static_assert(third(2) == 6, "");
