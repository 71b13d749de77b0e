"""Constant references in the place of copies that are only read."""

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import read_sources, unread_sources
from hotloop.project.loading import load_project
from hotloop.tuning.spaces.source_candidates import SourcePolicy, source_candidates_of
from tests.source.rewrites.programs import is_golden, offered

HEADER = """\
#pragma once
#include <vector>
struct Point { double x, y; };
using Points = std::vector<Point>;
using Row = std::vector<double>;
struct Table {
    Row cells;
    double &operator()(int i) { return cells[i]; }
    const double &operator()(int i) const { return cells[i]; }
};
struct Filter {
    Row state;
    void feed(Row in);
};
double length(Points p);
void smooth(Points in, Points &out);
void shift(Points a, double by, Points &out);
void mirror(Row in, double *out);
double corner(Table);
"""
ROUTINES = """\
#include "shapes.h"

double length(Points p) {
    double s = 0;
    for (auto &it : p) s += it.x + it.y;
    return s;
}

void smooth(Points in, Points &out) {
    for (std::size_t i = 1; i < in.size(); ++i) out[i] = {in[i - 1].x, in[i].y + in[i - 1].y};
}

void shift(Points a, double by, Points &out) {
    for (std::size_t i = 0; i < a.size(); ++i) {
        out[i].x = a[i].x + by;
        out[i].y = a[i].y - by;
    }
}

void mirror(Row in, double *out) {
    for (std::size_t i = 0; i < in.size(); ++i) out[i] = in[in.size() - 1 - i];
}

double corner(Table t) { return t(0); }

void Filter::feed(Row in) {
    for (std::size_t i = 1; i < in.size(); ++i) state[i] = in[i - 1];
}
"""
MAIN = """\
#include "shapes.h"
#include <cstdio>

static double total(const std::vector<Row> &rows) {
    double s = 0;
    for (auto row : rows) s += row[0];
    Row last = rows[1];
    return s + last[1];
}

int main() {
    Points p{{1, 2}, {3, 5}, {7, 11}}, q(3);
    Row r{1, 2, 3}, none;
    Filter f{{4, 5, 6}};
    Table t{{8}};
    smooth(p, q);
    smooth(p, p);
    shift(p, 0.5, p);
    mirror(r, r.data());
    mirror(none, none.data());
    f.feed(f.state);
    std::printf("%g %g %g %g %g %g\\n", length(p), length(q), r[2], f.state[2], corner(t), total({r, r}));
}
"""


def test_callees_prototypes_and_locals_change_and_aliased_calls_keep_their_results(tmp_path, monkeypatch):
    files = {"shapes.h": HEADER, "shapes.cpp": ROUTINES, "main.cpp": MAIN}
    found = offered(tmp_path, monkeypatch, files, ["reference"])
    assert is_golden(found.diff(*found.mutations), "const_reference")
    assert found.output(*found.mutations, options=("-Wall", "-Werror")) == found.output(options=())


MATRICES = """\
#include <cstdio>
#include <vector>
using Row = std::vector<double>;
using Matrix = std::vector<Row>;

static void multiply(Matrix a, Row x, Row &y) {
    for (std::size_t i = 0; i < a.size(); ++i) {
        y[i] = 0;
        for (std::size_t j = 0; j < x.size(); ++j) y[i] += a[i][j] * x[j];
    }
}

static void subtract(Row x, Matrix &a) {
    for (std::size_t i = 0; i < a.size(); ++i)
        for (std::size_t j = 0; j < x.size(); ++j) a[i][j] -= x[j];
}

struct Grid { Row u; double h; };
struct Block { double cells[20]; };

static void advect(Grid g, Row &out) {
    for (std::size_t i = 1; i < g.u.size(); ++i) out[i] = g.u[i - 1] + g.u[i] * g.h;
    out[0] = g.u[1];
}

static void reverse(Block b, double *out) {
    for (int i = 0; i < 20; ++i) out[i] = b.cells[19 - i];
}

int main() {
    Grid g{{1, 2, 3}, 2};
    Block b{{1, 2}};
    advect(g, g.u);
    reverse(b, b.cells);
    std::printf("%g %g %g\\n", g.u[0], g.u[2], b.cells[19]);
    Matrix a{{1, 2}, {3, 5}};
    Row x{7, 11};
    multiply(a, x, x);
    multiply(a, x, a[1]);
    subtract(a[0], a);
    subtract(x, a);
    std::printf("%g %g %g %g\\n", x[1], a[0][0], a[1][0], a[1][1]);
}
"""


def test_one_argument_may_be_a_part_of_another(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"a.cpp": MATRICES}, ["reference"])
    added = found.diff(*found.mutations)
    assert "multiply(const Matrix &a, const Row &x, Row &y)" in added
    assert "subtract(const Row &x, Matrix &a)" in added
    assert "advect(const Grid &g, Row &out)" in added
    assert "reverse(const Block &b, double *out)" in added
    assert found.output(*found.mutations, options=("-Wall", "-Werror")) == found.output(options=())


TRAPS = {
    "changed": ("double changed(Row a) { a[0] = 1; return a[1]; }", None),
    "sorted": ("double sorted(Row a) { order(a.data()); return a[0]; }", None),
    "returned": ("Row returned(Row a) { return a; }", None),
    "scaled": ("double scaled(Row a) { for (auto &it : a) it *= 2; return a[0]; }", None),
    "counted": ("double counted(Counted a) { return a.row[0]; }", None),
    "overridden": ("struct Base { virtual double overridden(Row a) { return a[0]; } };", None),
    "unseen": ("double unseen(Row a) { elsewhere(); return a[0]; }", "not known what elsewhere changes"),
    "pointed": ("double pointed(Row a) { return a[0]; }\nauto pointer = pointed;", "without calling it"),
    "twice": (
        "#ifdef OLD\ndouble twice(Row);\n#endif\ndouble twice(Row a) { return a[0]; }",
        "declares twice",
    ),
    "nested": (
        "void nested(Row a, std::vector<Row> *all) { all[1][0][0] = 1; all[1][0][1] = a[0]; }",
        "writing to all",
    ),
    "inside": (
        "struct Grid { Row u; double h; };\nvoid inside(Grid g, double *to) { to[0] = 1; to[1] = g.u[0]; }",
        "writing to to",
    ),
    "kept": ("double kept(Row &a) { Row old = a; a[0] = 1; return old[0]; }", "original of old"),
    "aliased": (
        "double aliased(Row &a, Row &b) { Row was = a; b[0] = 1; return was[0]; }",
        "original of was",
    ),
    "member": (
        "struct S { Row a, b; double member() { Row first = a; a[0] = 1; return first[0]; } };",
        "original of first",
    ),
    "grown": (
        "void grown(std::vector<Row> &all) { for (auto it : all) all[0] = Row(it.size()); }",
        "original of it",
    ),
    "waiting": ("double waiting(Row a) {\n#pragma omp barrier\nreturn a[0]; }", "other threads"),
}
PRELUDE = """\
#include <vector>
using Row = std::vector<double>;
struct Counted { Row row; Counted(const Counted &); };
void elsewhere();
void order(double *);
"""


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    text = PRELUDE + "".join(code + "\n" for code, _ in TRAPS.values())
    text += "void swapped(Row a, Row &b) { for (int i = 0; i < 3; i++) { b[i] = 0; b[i] += a[i]; } }\n"
    text += "void again(Row a, Row &b) { for (int i = 0; i < 3; i++) { b[i] = a[i] + 1; i -= b[i] < 0; } }\n"
    text += "void moved(Row a, double *__restrict to) { for (int i = 0; i < 3; i++) (&to[0])[i] = a[i]; }\n"
    with pytest.MonkeyPatch.context() as patch:
        return offered(tmp_path_factory.mktemp("traps"), patch, {"traps.cpp": text}, ["reference"])


@pytest.mark.parametrize("name", TRAPS)
def test_a_copy_that_is_needed_stays(traps, name):
    assert not [it for it in traps.mutations if it.title.endswith(name)]
    assert (TRAPS[name][1] or "") in traps.reasons()


def test_an_element_that_is_read_after_its_twin_is_written_needs_the_guard(traps):
    assert "if (&a == &b) return swapped(Row(a), b);" in traps.diff(*traps.in_routine("swapped"))
    assert "if (&a == &b) return again(Row(a), b);" in traps.diff(*traps.in_routine("again"))


def test_a_pointer_may_lead_into_the_middle_of_the_original(traps):
    assert "return moved(Row(a), to);" in traps.diff(*traps.in_routine("moved"))


def test_a_cold_callee_is_read_for_the_copy_that_its_hot_caller_makes(tmp_path):
    files = {
        "table.h": "struct Table { double cells[99]; };\ndouble first(Table t);\n",
        "table.cpp": '#include "table.h"\ndouble first(Table t) { return t.cells[0]; }\n',
        "main.cpp": '#include "table.h"\nTable all;\nint main() { return first(all); }\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with open_bench(load_project(tmp_path, build="g++ main.cpp table.cpp", run="./a.out")) as bench:
        read = read_sources(bench, bench.original, {"main.cpp"}, lambda file, _: file == "main.cpp")
        unread = unread_sources(bench, bench.original, read)
        policy = SourcePolicy(frozenset({"loops"}))
        found = source_candidates_of(
            read.files, read.compilations, policy, lambda file, _: file == "main.cpp", unread
        )
        (change,) = (it for it in found.read_back().mutations if it.kind == "reference")
    assert [it.file for it in change.files] == ["table.cpp", "table.h"]
