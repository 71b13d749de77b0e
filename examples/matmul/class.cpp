// The same product, behind a matrix class.
#include <cstdio>
#include <cstdlib>
#include <vector>

template <typename T>
class Matrix {
public:
    Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), data_(rows * columns) {}
    T &operator()(std::size_t i, std::size_t j) { return data_[i * columns_ + j]; }
    const T &operator()(std::size_t i, std::size_t j) const { return data_[i * columns_ + j]; }
    std::size_t rows() const { return rows_; }
    std::size_t columns() const { return columns_; }

private:
    std::size_t rows_, columns_;
    std::vector<T> data_;
};

template <typename T>
void multiply(float var, const Matrix<T> &a, const Matrix<T> &b, Matrix<T> &c) {
    #pragma omp parallel for
    for (std::size_t i = 0; i < a.rows(); ++i)
        for (std::size_t j = 0; j < b.columns(); ++j)
            for (std::size_t k = 0; k < a.columns(); ++k)
                c(i, j) += var * a(i, k) * b(k, j);
}

int main(int argc, char **argv) {
    const std::size_t n = argc > 1 ? std::atoi(argv[1]) : 768;
    Matrix<double> a(n, n), b(n, n), c(n, n);
    for (std::size_t i = 0; i < n; ++i)
        for (std::size_t j = 0; j < n; ++j) {
            a(i, j) = (i + 2 * j) % 13 / 7.0;
            b(i, j) = (3 * i + j) % 11 / 3.0;
        }
    multiply(2.3f, a, b, c);
    double sum = 0;
    for (std::size_t i = 0; i < n; ++i)
        for (std::size_t j = 0; j < n; ++j)
            sum += c(i, j) * (i + 3.0 * j);
    std::printf("checksum = %.17g\n", sum);
}
