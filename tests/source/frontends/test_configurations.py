"""What the front ends record so that a proof holds under other options, sizes and precisions too."""

import pytest

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.ir.expressions import Literal, Operation
from hotloop.source.ir.loops import Assign, walk
from hotloop.source.unbuilt import read_unbuilt


def read(folder, name, text):
    (folder / name).write_text(text)
    (source,) = read_unbuilt([folder / name], folder)
    assert not source.diagnostics
    return source


def assigned(source):
    return [it.value for routine in source.routines for it in walk(routine.body) if isinstance(it, Assign)]


def shown(value):
    if isinstance(value, Operation):
        return f"{value.operator}({', '.join(map(shown, value.operands))})"
    if isinstance(value, Literal):
        return shown(value.form) if value.form else value.name or str(value.value)
    return value.variable.name


C_CONSTANTS = {
    "3 + 4": "7",
    "N": "N",
    "(N)": "N",
    "N - 1": "-(N, 1)",
    "WIDE": "WIDE",
    "BACK": "BACK",
    "AT(i, 2)": "+(+(*(i, N), 2), 1)",
    "BEFORE(i)": "+(+(i, BACK), WIDE)",
    "RED": "cast(RED)",
    "halo * 2": "*(halo, 2)",
    "K": "K",
    "SHIFTED(i)": "+(i, K)",
    "(int)sizeof(real)": "cast(sizeof(real))",
}


def test_named_constants_in_c(tmp_path):
    text = f"""
#define N 64
#define WIDE (N + 2)
#define BACK -1
#define AT(i, j) ((i) * N + (j) + 1)
#define BEFORE(i) ((i) + BACK + WIDE)
#define SHIFTED(i) ((i) + K)
typedef float real;
enum {{ RED }};
const int halo = 2;
template <int K> void f(int i, int &k) {{ {" ".join(f"k = {it};" for it in C_CONSTANTS)} }}
void g(int &k) {{ f<3>(0, k); }}
"""
    assert list(map(shown, assigned(read(tmp_path, "a.cc", text)))) == list(C_CONSTANTS.values())


def test_named_constants_in_fortran(tmp_path):
    text = "parameter (n = 8)\nk = n\nk = 2 * n - 1\nk = -n\nk = 2 * 3\nend"
    assert list(map(shown, assigned(read(tmp_path, "a.f90", text)))) == ["n", "-(*(2, n), 1)", "neg(n)", "6"]


def test_specifiers_keep_macros_and_typedefs(tmp_path):
    text = """
#include <vector>
#define DATA double
#define ROW double *
typedef float real, triple[3];
void f(const DATA a[9][9], real *__restrict b, triple c, ROW d, std::vector<real> &e) {
    static unsigned long u = 1, *v;
    u = a[0][0] + b[0] + c[0] + d[0] + e[0] + *v;
}
"""
    (routine,) = read(tmp_path, "a.cc", text).routines
    found = {it.reference.variable.name: it.reference.variable.specifier for it in mentions(routine.body)}
    assert found == {
        "a": "DATA",
        "b": "real",
        "c": "",
        "d": "",
        "e": "real",
        "u": "unsigned long",
        "v": "unsigned long",
    }


def rivals(name, first, second):
    return f"#ifdef OTHER\n#define {name} {first}\n#else\n#define {name} {second}\n#endif\n"


@pytest.mark.parametrize(
    ("before", "statement", "marked"),
    [
        ("", "\n#ifdef UPWIND\na[i] = a[n];\n#endif\n", "`#ifdef UPWIND`"),
        ("", "\n#if 0\nnotes\n#endif\n", None),
        ("", "\n#ifdef _OPENMP\n#pragma omp barrier\n#endif\n", None),
        ("#define EXCHANGE(a)\n", "EXCHANGE(a);", "the macro EXCHANGE"),
        (
            rivals("LOG(x)", "a[0] = x", "do {} while (0)") + "#define STEP(x) LOG(x)\n",
            "STEP(1);",
            "the macro STEP",
        ),
        (rivals("AT(i, j)", "i * n + j", "j * n + i"), "a[AT(i, 0)] = 0;", "the macro AT"),
        (rivals("FROM", "a", "b"), "a[i] = FROM[0];", "the macro FROM"),
        (rivals("SIZE", "10", "(4 * 5)"), "a[i] = SIZE;", None),
        (rivals("VALUE(x)", "x##f", "x"), "a[i] = VALUE(1.0);", None),
        (rivals("BOUND(x, y)", "x", "y"), "a[i] = BOUND(9, n);", None),
        (rivals("POWER(x, y)", "powf(x, y)", "pow(x, y)"), "a[i] = POWER(a[i], 3);", None),
        (rivals("ONLY", "restrict", ""), "double *ONLY p = a;", None),
        ("#define A(i) a[i]\n#undef A\n#define A(i) b[i]\n", "A(i) = 0;", None),
        ("#define NDEBUG\n#include <assert.h>\n", "assert(n);", None),
    ],
)
def test_text_that_another_configuration_changes(tmp_path, before, statement, marked):
    source = read(tmp_path, "a.c", f"{before}void f(int n, int i, double *a, double *b) {{ {statement} }}")
    assert [it.what for it in source.configurable] == ([marked] if marked else [])
    assert bool(source.routines[0].doubt) == bool(marked)


def test_an_inactive_fortran_branch_names_what_it_reads(tmp_path):
    text = "subroutine s(a)\n#ifdef DEBUG\ndo k = 1, J\nprint *, k ! and m\nend do\n#endif\nend"
    (group,) = read(tmp_path, "a.F90", text).configurable
    assert (group.span.line, group.span.end_line) == (2, 6)
    assert group.names & {"j", "k", "m"} == {"j"}
