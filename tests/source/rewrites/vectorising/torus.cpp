extern "C" int printf(const char *, ...);

class Torus {
  public:
    explicit Torus(long side) : side_(side) {}
    double &at(long x, long y) { return cells_[cell(x, y)]; }
    long side() const { return side_; }

  private:
    long wrap(long i) const { return ((i % side_) + side_) % side_; }
    long cell(long x, long y) const { return wrap(x) * side_ + wrap(y); }
    long side_;
    double cells_[400] = {};
};

void accumulate(Torus &from, Torus &to) {
    for (long x = 0; x < from.side(); ++x)
        for (long y = 0; y < from.side(); ++y)
            to.at(x, y) += from.at(x, y) + 1.0 / (x + y + 1);
}

void smooth(Torus &from, Torus &to) {
    for (long x = 0; x < from.side(); ++x)
        for (long y = 0; y < from.side(); ++y)
            to.at(x, y) += from.at(x - 1, y) + from.at(x, y + 1);
}

void never_shears(Torus &from, Torus &to) {
    for (long x = 0; x < from.side(); ++x)
        for (long y = 0; y < from.side(); ++y)
            to.at(x, 2 * y) += from.at(x, x + y);
}

int main() {
    Torus small(1), middle(7), large(20);
    accumulate(small, middle), accumulate(large, middle), accumulate(middle, large);
    smooth(middle, large), smooth(large, middle), smooth(small, large), smooth(large, large);
    for (long i = 0; i < 400; ++i) printf("%a\n", large.at(i / 20, i * 3) + middle.at(i / 7, i * 3));
}
