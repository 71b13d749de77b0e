"""Scratch memory that is kept between calls, fixed arrays, and room that is reserved."""

import random

import pytest

from hotloop.source.compilation import Compilation
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.unbuilt import read_unbuilt
from tests.source.rewrites.programs import is_golden, offered

KINDS = ["scratch", "fixed", "reserve"]
CHECKED = ("-O1", "-fopenmp", "-Wall", "-Werror", "-fsanitize=address")
WRAPPERS = """\
#include <stdio.h>
#include <stdlib.h>
void *xmalloc(size_t size) {
    void *p = malloc(size);
    if (!p) {
        fputs("no memory", stderr);
        exit(1);
    }
    return p;
}
"""
C = """\
#include <stdio.h>
#include <stdlib.h>

void *xmalloc(size_t size);
static double *saved;

static double descend(int n) {
    double *level = xmalloc((n + 1) * sizeof(double));
    int *marks = calloc(n + 1, sizeof *marks);
    for (int i = 0; i <= n; i++) level[i] = n + i + marks[i]++;
    double s = n ? descend(n - 1) : 0;
    s += level[n] * marks[n];
    free(marks);
    if (n == 20 && !saved) {
        saved = level;
        return s;
    }
    free(level);
    return s;
}

static double corner(double x) {
    double *p = malloc(3 * sizeof(double));
    p[0] = x, p[1] = 2 * x, p[2] = p[0] * p[1];
    x = p[2];
    free(p);
    return x;
}

int main(void) {
    double s[8], total = descend(20);
#pragma omp parallel for
    for (int i = 0; i < 8; i++) s[i] = descend(3 * i % 7) + corner(i);
    total += descend(20) + saved[7];
    free(saved);
    for (int i = 0; i < 8; i++) total += s[i];
    printf("%.17g\\n", total + descend(30));
}
"""
CXX = """\
#include <cstdio>
#include <cstdlib>
#include <vector>

template <typename T> T *grab(std::size_t count) { return static_cast<T *>(malloc(sizeof(T) * count)); }
template <typename T> void drop(T **p) {
    if (*p != NULL) {
        free(*p);
        *p = NULL;
    }
}

static double blocks(int n) {
    double *a;
    a = grab<double>(n + 1);
    auto *b = new float[n + 1]();
#pragma omp parallel for
    for (int i = 0; i <= n; ++i) a[i] = i + b[i]++;
    double s = a[n] + b[0];
    delete[] b;
    drop(&a);
    return s;
}

const int DIM = 3;
static double vectors(int n) {
    std::vector<double> u(n + 1), v(n + 1, 2.0);
#pragma omp parallel for
    for (int i = 0; i <= n; ++i) u[i] += v[i]++ * i;
    std::vector<double> d(DIM), e{1.0, u[0]};
    for (double &it : d) it += e[0] + e[1];
    return u[n] + d[2];
}

static std::vector<int> squares(int n, int m) {
    std::vector<int> found;
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < m; ++j) found.push_back(i * j);
    return found;
}

int main() {
    double s[6];
#pragma omp parallel for
    for (int i = 0; i < 6; ++i) s[i] = blocks(5 * i % 4) + vectors(7 * i % 5);
    double total = blocks(9) + vectors(9) + vectors(4) + squares(-1, 2).size() + squares(3, 4)[11];
    for (double it : s) total += it;
    std::printf("%.17g\\n", total);
}
"""


@pytest.mark.parametrize(
    ("files", "name"), [({"memory.c": WRAPPERS, "a.c": C}, "scratch_c"), ({"a.cpp": CXX}, "scratch_cxx")]
)
def test_results_hold_under_threads_and_recursion(tmp_path, monkeypatch, files, name):
    found = offered(tmp_path, monkeypatch, files, KINDS)
    changes = found.best_of_each()
    assert is_golden(found.diff(*changes), name)
    assert found.output(*changes, options=CHECKED) == found.output(options=("-fopenmp",))


@pytest.mark.parametrize(("name", "standard"), [("a.c", "-std=c89"), ("a.cpp", "-std=c++98")])
def test_old_standards_and_crlf_get_a_patch_that_compiles(tmp_path, monkeypatch, name, standard):
    text = "#include <stdlib.h>\nstatic int f(int n) {\n  int *p = (int *)calloc(n, sizeof(int));\n"
    text += "  n = p[0]++;\n  free(p);\n  return n;\n}\nint main(void) { return f(3) + f(2); }\n"
    call = Compilation(tmp_path / name, tmp_path, "gcc", (standard,))
    found = offered(tmp_path, monkeypatch, {name: text.replace("\n", "\r\n")}, KINDS, call)
    (change,) = found.mutations
    assert found.output(change, options=(standard, "-Wall", "-Werror")) == ""
    assert b"\n" not in (tmp_path / name).read_bytes().replace(b"\r\n", b"")


def test_an_allocation_inside_its_test_for_null_is_kept(tmp_path, monkeypatch):
    text = "#include <stdlib.h>\nstatic int f(int n) {\n  int *p, *q;\n"
    text += "  if ((p = calloc(n, sizeof *p)) == NULL || !(q = malloc(n * sizeof *q))) abort();\n"
    text += "  q[n - 1] = p[n - 1]++;\n  n = q[n - 1];\n  free(p);\n  free(q);\n  return n;\n}\n"
    text += "int main(void) { return f(3) + f(3) + f(9); }\n"
    found = offered(tmp_path, monkeypatch, {"a.c": text}, KINDS)
    (change,) = found.mutations
    assert "p_kept, q_kept" in found.diff(change)
    assert found.output(change, options=CHECKED) == ""


ROWS = """\
#include <cstdio>
#include <vector>
using Row = std::vector<double>;

static double table(int n, int m) {
    std::vector<Row> cells(n, Row(m, 1.0));
    double s = 0;
    for (int i = 0; i < n; ++i) {
        for (int j = 0; j < m; ++j) s += cells[i][j] *= i + 2;
        cells[i].push_back(s);
    }
    return s + (n ? cells.back().size() : 0);
}

static Row between(int from, int to) {
    Row found;
    for (int i = from; i <= to; ++i) found.push_back(i);
    return found;
}

static Row steps(const Row &x, int n) {
    Row found;
    for (int k = 0; k < n; ++k)
        for (std::size_t i = 1; i < x.size(); ++i) {
            found.push_back(x[i] - x[i - 1]);
            found.push_back(k);
        }
    return found;
}

int main() {
    for (int n : {3, 0, 5, 1, 2}) {
        std::printf("%g %zu ", table(n, 6 - n), between(-2, n - 4).size());
        std::printf("%zu\\n", steps(between(1, n), 3 - n / 2 * 2).size());
    }
}
"""


def test_vectors_of_rows_are_kept_and_any_range_is_reserved(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"a.cpp": ROWS}, KINDS)
    changes = found.best_of_each()
    added = found.diff(*changes)
    assert "cells.assign(n, Row(m, 1.0));" in added
    assert "if (from <= to) found.reserve(std::size_t(to) - from + 1);" in added
    assert "if (n > 0 && 1 < x.size()) found.reserve(std::size_t(1) * n * " in added
    assert found.output(*changes, options=CHECKED) == found.output(options=())


TRAPS = {
    "regrown": "void regrown(int n) { char *p = (char *)malloc(n); p = (char *)realloc(p, 1); free(p); }",
    "mixed": "void mixed(int n) { int *p = new int[n]; p[0] = 1; free(p); }",
    "objects": "void objects(int n) { Row *p = new Row[n]; p[0].clear(); delete[] p; }",
    "replaced": "void replaced(int n) { int *p = (int *)malloc(n); renew(&p); free(p); }",
    "split": "void split(int n) { int *p = (int *)malloc(n);\n#pragma omp single\n{ free(p); }\n}",
    "optional": "void optional(int n) { int *p = (int *)malloc(n);\n#ifdef GROW\nrenew(&p);\n#endif\nfree(p); }",
    "recursive": "double recursive(int n) { Row v(n); v[0] = n; return recursive(n - 1) + v[0]; }",
    "called_back": "double called_back(int n, void (*f)()) { Row v(n); f(); return v[0]; }",
    "unseen": "double unseen(int n) { Row v(n); renew(0); return v[0]; }",
    "closure": "double closure(int n) { auto f = [&] { closure(n - 1); }; Row v(n); f(); return v[0]; }",
    "applied": "template <class F> double applied(F f) { Row v(9999); f(); return v[0]; }\n"
    "void applying() { applied([] { applying(); }); }",
    "deep": "double deep(int n) { Row v(3); v[0] = n; return deep(n - 1) + v[0]; }",
    "typed": "double typed(int n) { Row v(n); decltype(v) w = v; return w[0]++ + v[0]; }",
    "last": "double last(int n) { Row v(n); return v[0]; }\nstruct Log { ~Log() { last(9); } } ending;",
    "handler": "void handler() { int *p = new int[999]; p[0] = 1; delete[] p; }\nint set = atexit(handler);",
    "counted": "Row counted(int m) { Row v; for (int i = 0, n = m; i < n; i++) v.push_back(i); return v; }",
    "ragged": "Row ragged(Row *r) { Row v; for (int i = 0; i < 9; i++) { Row &x = r[i];\n"
    "for (size_t j = 0; j < x.size(); j++) v.push_back(j); } return v; }",
    "result": "Row result(int n) { Row v(n); return v; }",
    "filtered": "Row filtered(int n) { Row v; for (int i = 0; i < n; i++) if (i % 9) v.push_back(i); return v; }",
    "emptied": "Row emptied(long n) { Row v; for (long i = 0; i < n; i++) { v.push_back(i);\n"
    "if (v.size() == 9) v.clear(); } return v; }",
    "cut": "Row cut(long n) { Row v; for (long i = 0; i < n; i++) { v.push_back(i); if (i) n = 0; } return v; }",
    "thrown": "int upto(long i) { if (i > 9) throw i; return 1; }\n"
    "Row thrown(long n) { Row v; for (long i = 0; i < n; i++) v.push_back(upto(i)); return v; }",
    "captured": "int captured() { int *p = new int[3]; auto f = [=] { return p[0]; };\n"
    "p[0] = 1; int k = f(); delete[] p; return k; }",
    "early": "Row early(int n) { Row v; for (int i = 0; i < n; i++) { v.push_back(i); if (i) break; } return v; }",
}
NOT_FIXED = {
    "large": "double large() { Row v(4000); return v[0]; }",
    "named": "double named() { std::vector<double> v(LENGTH); return v[0]; }",
    "growing": "double growing() { std::vector<double> v(3); v.push_back(1); return v[3]; }",
    "per_thread": "void per_thread() { int *p = new int[3];\n#pragma omp parallel for firstprivate(p)\n"
    "for (int i = 0; i < 3; i++) p[i] = i;\ndelete[] p; }",
    "handed_out": "int *handed_out(int n) { int *p = new int[3]; if (n) return &p[0]; delete[] p; return 0; }",
    "lent": "void lent(int n) { int *p = new int[3]; keep(p); if (n) return; delete[] p; }",
}


def test_traps_are_left_alone(tmp_path, monkeypatch):
    prelude = "#include <cstdlib>\n#include <vector>\n#ifndef LENGTH\n#define LENGTH 3\n#endif\n"
    prelude += "using Row = std::vector<double>;\nvoid renew(int **);\nvoid keep(int *);\n"
    text = prelude + "\n".join([*TRAPS.values(), *NOT_FIXED.values(), ""])
    found = offered(tmp_path, monkeypatch, {"traps.cpp": text}, KINDS)
    assert [it.title for it in found.mutations] == [" + ".join(f"keep scratch in {it}" for it in NOT_FIXED)]


def test_a_destructor_in_a_file_that_was_not_read_may_run_at_exit(tmp_path):
    text = "#include <vector>\ndouble norm(int n) { std::vector<double> v(n); return v[0]; }\n"
    (tmp_path / "a.cpp").write_text(text)
    readings = tuple(Reading(it, None) for it in read_unbuilt([tmp_path / "a.cpp"], tmp_path))
    unread = {"log.cpp": b"Log::~Log() noexcept { if (open) { close(); } print(norm(9)); }"}
    found = find_mutations(Program(readings, unread), "a.cpp", Allowances())
    assert "scratch" not in {it.kind for it in found.mutations}
    assert any("~Log may run norm at exit" in it.reason for it in found.refused)


def generated(draw, number):
    """A routine that allocates, perhaps calls itself or an earlier one, and frees on each way out."""
    count = draw.choice(["n + 1", "2 * n + 3", "4"])
    made = draw.choice([f"malloc(({count}) * sizeof(long))", f"calloc({count}, sizeof(long))"])
    made = made.replace("(4)", "4")
    fill = "p[i] += n + i" if "calloc" in made else "p[i] = n - i"
    lines = [f"long *p = {made};", f"for (int i = 0; i < {count}; i++) {fill};"]
    lines += [f"if (n) s += f{draw.randint(0, number)}(n / 2);"] * draw.randint(0, 2)
    lines += ["if (s % 3 == 1) { s += p[0]; free(p); return s; }"] * draw.randint(0, 1)
    lines += [f"s = s * 3 % 1000 + p[{count} - 1];", "free(p);"]
    body = "\n".join(lines)
    body = f"for (int k = 0; k < 2; k++, n /= 2) {{\n{body}\n}}" if draw.random() < 0.5 else body
    return f"static long f{number}(int n) {{\nlong s = 0;\n{body}\nreturn s;\n}}\n"


@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=pytest.mark.long) for it in range(1, 12))])
def test_generated_routines_keep_their_results(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    calls = " + ".join(f"f{n}(i * 7 % 23)" for n in range(10))
    main = "int main(void) {\nlong s = 0;\n#pragma omp parallel for reduction(+:s)\n"
    main += f'for (int i = 0; i < 30; i++) s += {calls};\nprintf("%ld", s);\n}}\n'
    text = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(generated(draw, n) for n in range(10)) + main
    found = offered(tmp_path, monkeypatch, {"a.c": text}, KINDS)
    assert "scratch" in {it.kind for it in found.mutations}
    changed = found.output(*found.best_of_each(), options=("-fopenmp", "-fsanitize=address"))
    assert changed == found.output(options=("-fopenmp",))
