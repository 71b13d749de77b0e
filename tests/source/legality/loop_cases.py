"""C loops with complex products, scalars between loops, counters, triangles and calls, on arrays that may overlap."""

from dataclasses import replace

from hotloop.source.legality.sites import Allowances
from tests.source.legality.families import Family, in_turn, shapes_for

_DECLARATIONS = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
double A[40][40], B[40][40], V[40], kept;
int order[40];
double limited(double x, double most);
double twice(double x);
void exchange(double *a, double *b);
double counted(void);

"""
LIBRARY = """\
extern double kept;
double limited(double x, double most) { if (x > most) return most; double t = x / 2; return t + x; }
double twice(double x) { x += x; return x; }
void exchange(double *a, double *b) { double t = *a; *a = *b + 1; *b = t; }
double counted(void) { kept += 1; return kept; }
"""
_DRIVER = """
#include <string.h>
static unsigned long digest;
static void note(const void *memory, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        double value;
        unsigned long bits;
        memcpy(&value, (const char *)memory + at, 8), memcpy(&bits, &value, 8);
        digest = (digest ^ digest >> 31) * 1000003 + (value == value ? bits : 1); /* A NaN's sign is not kept. */
    }
}
int main(int count, char **arguments) {
    void (*entries[])(int, int, double *, double *, Z *, Z *, Z *) = {ENTRIES, 0};
    static const int sizes[][2] = {{0, 3}, {3, 0}, {1, 1}, {7, 5}, {19, 18}};
    static const double odd[] = {INFINITY, INFINITY, NAN, -INFINITY, 1e200, 1e200, -0.0, 0.0, INFINITY, 0.0};
    static double pool[3][1000];
    for (int entry = atoi(arguments[1]); entries[entry]; entry++) {
        digest = 0;
        for (int round = 0; round < 40; round++) {
            for (int i = 0; i < 1600; i++) A[i / 40][i % 40] = 1.0 / (i + 2), B[i / 40][i % 40] = 0.1 * (i % 13);
            for (int i = 0; i < 3000; i++) pool[i / 1000][i % 1000] = 0.3 + 0.1 * (i % 17);
            for (int i = 0; i < 40; i++) V[i] = 0.7 / (i + 1), order[i] = i / 2;
            for (int i = 0; i < 10 * (round / 20); i++) pool[round % 3][i + (round % 2 ? 2 : 600)] = odd[i];
            double *first = pool[0], *others[] = {pool[1], first, first + 2, &A[0][2]};
            double *second = others[round / 5 % 4];
            kept = 1;
            const int *size = sizes[round % 5];
            entries[entry](size[0], size[1], second, first, (Z *)second, (Z *)first, (Z *)pool[2]);
            note(A, sizeof A), note(B, sizeof B), note(V, sizeof V), note(pool, sizeof pool), note(&kept, 8);
        }
        printf("%lx\\n", digest), fflush(stdout);
    }
}
"""


def products(pick, _turn):
    """The longest loops take several strips."""
    factors = ["x[i]", "y[i]", "y[i]", "z[i]", "z[i]", "y[i + 1]", "z[0]", "w"]

    def value():
        a, b, c = (pick(factors) for _ in range(3))
        return pick((f"{a} * {b}", f"{a} * {b}", f"{a} * {b} * {c}", f"{c} - {a} * {b}", f"{a} * {b} * 0.5"))

    lines = [f"Z u = {value()};"] * pick((0, 1))
    factors += ["u"] * 3 * len(lines)
    for _ in range(pick((1, 1, 2))):
        target = pick(("x[i]", "x[i]", "x[i]", "x[i]", "z[i]", "x[i + 1]", "w"))
        lines.append(f"{target} {pick(('=', '=', '+=', '*='))} {value()};")
    lines += ["if (i == 4) break;"] * (pick(range(12)) == 0)
    return ["Z w = z[1];", f"for (int i = 0; i < {pick(('n', 'n * m'))}; i++) {{", *lines, "}", "z[400] = w;"]


def between_loops(pick, turn):
    nest = """\
at = 0;
for (int i = 0; i < n; i++) {
    at = i + 1;
    t = V[i];
    for (int j = 0; j < m; j++) {
        A[j][i] = B[j][at] * t;
    }
}"""
    old, new = in_turn(
        (
            ("i + 1", pick(("i + 1", "order[i]", "m ? 19 / m : i"))),
            ("V[i]", "A[0][i]"),
            ("* t;", pick(("* t; t += 1;", "* t; V[i] += 1;"))),
            ("V[i]", pick(("q[i]", "t / 2", "A[1][i + 1]"))),
            ("* t;", pick(("* t; if (j == 2) break;", "* t; p[j] = t;"))),
            ("i + 1", "at + 1"),
            ("j < m", "j < at"),
            ("\n}", "\n}\nkept = t;"),
        ),
        turn,
    )
    return nest.replace(old, new).splitlines()


def running_counter(pick, turn):
    store = pick(("p[at++] = A[j][i];", "p[++at] = A[j][i];", "p[at] = A[j][i] + q[at]; at += 2;"))
    more = in_turn(("", "if (A[j][i] > 0.1) at++;", "if (j == 2) break;", ""), turn)
    inner = f"for (int j = {pick('01')}; j < {pick('mmmi')}; j++) {{"
    return [
        "at = 0;",
        "for (int i = 0; i < n; i++) {",
        inner,
        store,
        more,
        "}",
        "}",
        pick(("", "kept = at;")),
    ]


def triangle(pick, turn):
    array, end = pick(("V", "V", "p")), pick(("< i", "< i", "<= i", "< i - 1"))
    read = in_turn((f"{array}[j]", f"{array}[i - j]", "q[j]", f"{array}[j]"), turn)
    inner = f"for (int j = 0; j {end}; j++) t -= A[i][j] * {read};"
    return [
        f"for (int i = {pick('01')}; i < n; i++) {{",
        f"t = {array}[i];",
        inner,
        f"{array}[i] = t / 3;",
        "}",
    ]


def small_calls(pick, _turn):
    """The callees have a `t` and an `x` too."""
    a, b = (pick(("p[i]", "q[i]", "V[i]", "t", "p[i + 1]")) for _ in range(2))
    call = pick(
        (
            f"V[i] = limited({a}, {b});",
            f"p[i] = twice({a}) + {a};",
            f"exchange(&{a}, &{b});",
            "V[i] = twice(counted());",
            f"V[i] = i > 2 && limited({a}, 1) > 1 ? counted() : half_@({b});",
            f"V[i] = half_@({a}) + twice({b});",
        )
    )
    return [
        "for (int i = 0; i < n; i++) {",
        call,
        pick(("", "t += half_@(V[i]);")),
        "}",
        "kept += half_@(t);",
    ]


def older_directives(pick, _turn):
    loop = f"for (at = 0; at < n; at++) {{ p[at] += q[at]; {pick(('', '', 'if (at == 2) break;'))} }}"
    master = "#pragma omp parallel", "{", "#pragma omp master", "kept += 1;", "}"
    return [*master, "#pragma GCC unroll 4", loop, pick(("", "", "kept += at;"))]


def mathematics(pick, _turn):
    """Whole numbers hide the rounding."""
    a, target = (
        pick(("V[i]", "V[i + 1]", "A[1][i]", "t")),
        pick(("V[i]", "V[i]", "V[i + 1]", "V[order[i]]", "t")),
    )
    more = pick(("", "", "", "if (V[i] < 0.2) break;"))
    store = f"{target} = {pick(('exp(-{})', 'sin({})', 'log(1 + {})')).format(a)};"
    rounding = "for (int i = 0; i < 40; i++) V[i] = floor(V[i] * 1e5 + 0.123);"
    return ["for (int i = 0; i < n; i++) {", store, more, "}", rounding, "kept = floor(t * 1e5 + 0.123);"]


def _cases_of(*shapes):
    def case(seed):
        blocks = ("".join(f"        {it}\n" for it in lines if it) for lines in shapes_for(seed, shapes))
        body = "    int at = 0;\n    double t = 1;\n" + "".join(f"    {{\n{it}    }}\n" for it in blocks)
        half = "static double half_@(double x) {\n    double t = x / 2;\n    return t < 1 ? t * x : t - x / 3;\n}\n"
        heading = "void run_@(int n, int m, double *p, double *q, Z *x, Z *y, Z *z)"
        return f"{half * ('half' in body)}{heading} {{\n{body}}}\n"

    return case


LOOPS = Family(
    ".c",
    "#include <complex.h>\ntypedef double complex Z;\n" + _DECLARATIONS,
    _cases_of(products, between_loops, running_counter, triangle, products, small_calls, older_directives),
    lambda entries: _DRIVER.replace("ENTRIES", ", ".join(entries)),
    ("complex", "sink", "substitute", "distribute", "uncollapse", "inline-hint", "masked", "unroll"),
    (("clang-19", "-fopenmp-version=51", "-ffp-contract=off"), ("gcc", "-O1", "-ftree-vectorize")),
    LIBRARY,
)
CXX_PRODUCTS = replace(
    LOOPS,
    suffix=".cpp",
    head="#include <complex>\nusing Z = std::complex<double>;\n" + _DECLARATIONS,
    case=_cases_of(products),
    kinds=("complex",),
    builds=(("g++", "-O1", "-ftree-vectorize"),),
    library="",
)
MATHEMATICS = replace(
    LOOPS,
    case=_cases_of(mathematics),
    kinds=("vector-functions",),
    builds=(("gcc", "-O1", "-ftree-vectorize"),),
    library="",
    allowances=Allowances(reorder=True),
)
