"""What C's and C++'s statements become in the model. Each case is the body of a loop over `i`."""

import pytest

from tests.source.frontends.c.notation import loops_of, read_text, statements

C_START = """
#include <math.h>
#include <stdlib.h>
#define AT(i, j) a[(i) * n + (j)]
#define SAME(x) x
#define SWAP(x, y) do { double t = x; x = y; y = t; } while (0)
typedef double triple[3];
struct atoms { triple *r; double *restrict q; union { int u; float f; }; };
struct state { struct atoms *atoms; };
static int calls;
void outside(void);
static void clear(triple v) { v[0] = 0; v[2] = 0; }
static int flat(int i, int j, int n) { const int row = i * n; return row + j; }
static void count(int *p) { (*p)++; calls++; }
static void sweep(double *p, int n) { while (n--) *p++ = 0; }
static void shifted(double *p, int k) { k++; p[k] = 0; }
static void next(double *p) { calls++; p[calls] = 0; }
static void again(double *p, int n) { if (n) again(p, n - 1); }
static void waits(void) {
#pragma omp barrier
}
static double total(const double *x, int n) { double s = 0; for (int k = 0; k < n; k++) s += x[k]; return s; }
"""
C_ARGUMENTS = (
    "int n, int k, unsigned u, double *a, double b[n][n], double **p, double (*q)[4], struct state *s"
)
C_CASES = {
    "AT(i, 1) = SAME(2.0);": "a^[((i*n)+1)] = 2.0",
    "b[i][k] += p[i][k];": "b^[i][k] += p^[i]^[k]",
    "(*q)[i] = *(a + i) - *a;": "q^[0][i] = (a^[i]-a^[0])",
    "s->atoms->r[i][k] = s[0].atoms->q[i];": "s^.atoms^.r^[i][k] = s^.atoms^.q^o[i]",
    "a[(char)i] = a[(long)i];": "a^[cast(i)] = a^[i]",
    "a[i] = u - i;": "a^[i] = cast((u-cast(i)))",
    "a[k++] = 0;": "a^[<k++>{W:k k}] = 0.0",
    "a[i] = a[0] = 1;": "a^[0] = 1.0; a^[i] = a^[0]",
    "k = 1, a[k] = 2;": "k = 1; a^[k] = 2.0",
    "u = (k = 0, n + a[k] > 0);": "u = cast(<k = 0, n + a[k] > 0>{W:k a^[<?>{}] k n})",
    "SWAP(a[i], a[k]);": "block [let t; a^[i] = a^[k]; a^[k] = t]",
    "double *row = p[i]; row[1] = 0;": "let row; p^[i]^[1] = 0.0",
    "double *row = a + i * n; row[k] = *row;": "let row; a^[((i*n)+k)] = a^[(i*n)]",
    "double *row = p[i]; p[i] = a; row[1] = 0;": "let row; p^[i] = a; row^[1] = 0.0",
    "double *at = a + k; k++; *at = 0;": "let at; k += 1; at^[0] = 0.0",
    "double *at = a + k; at++; *at = 0;": "let at; at += 1; at^[0] = 0.0",
    "double *all = &q[0][0]; all[i] = 0;": "let all; q^[0][i~] = 0.0",
    "((float *)a)[i] = 0;": "?^[<((float *)a)[i]>{unknown}] = 0.0",
    "static int seen = 1; seen++;": "seen += 1",
    "a[i] = sqrt(a[i]);": "a^[i] = sqrt{}",
    "a[i] = rand();": "a^[i] = cast(rand{unknown})",
    "a[i] = frexp(1.0, &k);": "a^[i] = frexp{W:k}",
    "exit(1);": "stop",
    "double both[] = {a[i], 1}; *s = (struct state){0};": "let both; s^[0] = {}({}(cast(0)))",
    "outside();": "outside{unknown}",
    "a[flat(i, 2, n)] = 0;": "a^[((i*n)+2)] = 0.0",
    "clear(s->atoms->r[i]);": "clear{W:s^.atoms^.r^[i][0] W:s^.atoms^.r^[i][2]}",
    "count(&k);": "count{W:calls W:k calls k}",
    "a[0] = total(p[i], n);": "a^[0] = total{p^[i]^[<?>{}]}",
    "shifted(a, i);": "shifted{W:a^[<?>{}]}",
    "next(a);": "next{W:a^[<?>{}] W:calls calls}",
    "sweep(a, n);": "sweep{W:a^[<?>{}]}",
    "again(a, n);": "again{unknown}",
    "waits();": "waits{unknown}",
    "if (k) a[i] = 0; else if (u) continue; else break;": "if [k: a^[i] = 0.0 | u: continue | else: break]",
    "switch (k) { case 0: u = 1; break; default: u = 2; }": "block [k; if [<case>{}: u = 1 | <case>{}: u = 2]]",
    "switch (k) { case 0: u = 1; case 1: n = 2; }": "block [k; if [<case>{}: u = 1]; if [<case>{}: n = 2]]",
    '__asm__("nop");': '<__asm__("nop")>{unknown}',
}

CXX_START = """
#include <algorithm>
#include <array>
#include <cassert>
#include <complex>
#include <memory>
#include <valarray>
#include <vector>
template <class T> class Matrix {
    std::vector<T> cells;
    int n;
public:
    T &operator()(int i, int j) { assert(i < n); return cells[i * n + j]; }
    T operator()(const int &i, const int &j) const { return cells[i * n + j]; }
    T *operator[](int i) { return &cells[i * n]; }
    int size() const { return n; }
};
struct Pair {
    double x, y;
    Pair(double x, double y) : x(x), y(y) {}
    Pair &operator+=(const Pair &other) { x += other.x; return *this; }
};
struct Shape { virtual int sides() { return 3; } };
struct Noisy { ~Noisy(); };
"""
CXX_ARGUMENTS = (
    "int n, int k, double &out, Matrix<double> &c, const Matrix<double> &a, std::vector<double> v, "
    "std::vector<std::vector<int>> rows, std::array<double, 3> three, std::unique_ptr<double[]> held, "
    "std::valarray<double> many, std::vector<bool> bits, Pair *pairs, Shape &shape, std::complex<double> *z"
)
CXX_CASES = {
    "c(i, k) += a(k, i);": "c^.cells^o[((i*c^.n)+k)] += a^.cells^o[((k*a^.n)+i)]",
    "c[i][k] = 0;": "c^.cells^o[((i*c^.n)+k)] = 0.0",
    "k = a.size();": "k = a^.n",
    "out = v[i] + three[i];": "out^[0] = (v^o[i]+three[i])",
    "held[i] = many[i] * v.data()[i];": "held^o[i] = (many^o[i]*v^o[i])",
    "v[i * v.size() + k] = 0;": "v^o[((i*v.size())+k)] = 0.0",
    "auto &row = rows[i]; int &cell = row.at(k); cell = 1;": "let row; let cell; rows^o[i]^o[k] = 1",
    "double &cell = v[k]; k++; cell = 1;": "let cell; k += 1; cell^[0] = 1.0",
    "out = std::max(v[i], 1.0);": "out^[0] = max{}",
    "z[i] += z[0] * 2.0;": "z^[i] += (z^[0]*2.0)",
    "pairs[i] = Pair(1, 2);": "pairs^[i] = Pair::Pair{}",
    "pairs[i] += pairs[0];": "Pair::operator+={W:pairs^[i].x pairs^.x pairs^[i].x}",
    "k = shape.sides();": "k = Shape::sides{unknown}",
    "v.push_back(1);": "std::vector::push_back{unknown}",
    "bits[i] = true;": "std::_Bit_reference::operator={unknown}",
    "Noisy local;": "<the destructor of local>{unknown}; let local",
    "(i ? k : n) = 1;": "?^[<(i ? k : n)>{unknown}] = 1",
    "reinterpret_cast<long &>(out) = 1;": "?^[<reinterpret_cast<long &>(out)>{unknown}] = 1",
    "by_reference(i);": "operator(){W:v^o[i] out^[0]}",
    "by_copy(i);": "operator(){unknown}",
    "if (int twice = 2 * i; twice > n) k = 0;": "block [let twice; if [(twice>n): k = 0]]",
    "double (*cube)[n][k] = (double (*)[n][k])z; cube[i][1][2] = 0;": "k; n; let cube; cube^[i][1][2] = 0.0",
    "throw 1;": "<throw 1>{unknown}; throw",
}
LAMBDAS = "auto by_reference = [&](int j) { v[j] = out; }; auto by_copy = [=](int j) { return k + j; };"


def bodies(folder, name, start, arguments, cases, opening=""):
    functions = (
        f"void f{number}({arguments}) {{ {opening if 'by_' in case else ''} "
        f"for (int i = 0; i < 9; i++) {{ {case} }} }}\n"
        for number, case in enumerate(cases)
    )
    source = read_text(folder, start + "".join(functions), name)
    assert source.diagnostics == ()
    return {case: statements(loops_of(source, f"f{number}")[0].body) for number, case in enumerate(cases)}


@pytest.fixture(scope="module")
def c_bodies(tmp_path_factory):
    return bodies(tmp_path_factory.mktemp("c"), "code.c", C_START, C_ARGUMENTS, C_CASES)


@pytest.fixture(scope="module")
def cxx_bodies(tmp_path_factory):
    return bodies(tmp_path_factory.mktemp("cxx"), "code.cpp", CXX_START, CXX_ARGUMENTS, CXX_CASES, LAMBDAS)


@pytest.mark.parametrize("case", C_CASES)
def test_c(c_bodies, case):
    assert c_bodies[case] == C_CASES[case]


@pytest.mark.parametrize("case", CXX_CASES)
def test_cxx(cxx_bodies, case):
    assert cxx_bodies[case] == CXX_CASES[case]
