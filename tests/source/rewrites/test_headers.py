"""A small function goes into its header only where every name in it means the same there."""

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import read_sources, unread_sources
from hotloop.project.loading import load_project
from hotloop.source.compilation import Compilation
from hotloop.tuning.spaces.source_candidates import SourcePolicy, source_candidates_of
from tests.source.rewrites.programs import is_golden, offered

GRID_H = """\
#ifndef GRID_H
#define GRID_H
#include <cmath>
#include <cstdlib>
#include <vector>
#define FLOOR 1e-3
namespace sea {
class Grid {
public:
    double &operator()(int i, int j);
    double depth(int i, int j) const;
    double with_default(int i = 0) const;
    virtual double is_virtual() const;
private:
    int nx = 8;
    std::vector<double> cells = std::vector<double>(64);
};
double larger(double a, double b);
}
double uses_static(double x);
double uses_overload(double x);
double uses_macro(double x);
double keeps_count(double x);
double declared_twice(double x);
double raised(double x);
double is_conditional(double x);
double uses_later(double x);
extern double later;
#endif
"""
GRID_CPP = """\
#include "grid.h"
using namespace std;
#define TWICE(x) (2 * (x))
static const double hidden = 0.3;
double later = 2;

double &sea::Grid::operator()(int i, int j) { return cells[j * nx + i]; }

// Never quite dry.
double sea::Grid::depth(int i, int j) const {
    const double h = fabs(cells[j * nx + i]);
    return h > FLOOR ? h : FLOOR;
}
double sea::Grid::with_default(int i) const { return cells[i]; }
double sea::Grid::is_virtual() const { return nx; }
double sea::larger(double a, double b) { return a > b ? a : b; }
double uses_static(double x) { return hidden * x; }
double uses_overload(double x) { return abs(x); }
double uses_macro(double x) { return TWICE(x); }
double keeps_count(double x) { static int calls; return x + calls++; }
double declared_twice(double x) { return x; }
double raised(double x) { return pow(1.1, x); }
#ifndef OTHER
double is_conditional(double x) { return x; }
#endif
double uses_later(double x) { return later * x; }
"""
FLOW_CPP = """\
#include <cstdio>
#include "grid.h"
double declared_twice(double);
double flux(sea::Grid &g, int i, int j) { return g(i, j) = sea::larger(g.depth(i, j), g.depth(i - 1, j)) / 3; }
double traps(sea::Grid &g, double x) {
    return g.with_default() + g.sea::Grid::is_virtual() + uses_static(x) + uses_overload(x) + uses_macro(x)
        + keeps_count(x) + declared_twice(x) + raised(x) + is_conditional(x) + uses_later(x);
}
int main() {
    sea::Grid g;
    for (int i = 1; i < 8; i++) std::printf("%a %a\\n", flux(g, i, 1), traps(g, -0.5));
}
"""


def test_members_and_functions_in_cxx(tmp_path, monkeypatch):
    files = {"grid.h": GRID_H, "grid.cpp": GRID_CPP, "flow.cpp": FLOW_CPP}
    found = offered(tmp_path, monkeypatch, files, ["header"])
    (change,) = found.in_routine("flux")
    assert is_golden(found.diff(change), "header-cpp")
    assert found.output(change) == found.output()
    assert found.titles("traps") == []
    for reason in (
        "with_default or its prototype is not declared plainly",
        "it is virtual",
        "hidden may mean something else",
        "abs may mean something else",
        "TWICE may mean something else",
        "keeps_count or its prototype",
        "declared_twice is declared again",
        "pow may mean something else",
        "is_conditional is defined inside an `#if`",
        "later may mean something else",
    ):
        assert reason in found.reasons(), found.reasons()


LIMITS = {
    "limits.h": "extern double larger(double, double);\r\n",
    "limits.c": '#include "limits.h"\r\ndouble larger(double a, double b)\r\n{\r\n  return a > b ? a : b;\r\n}\r\n',
    "flow.c": '#include <stdio.h>\n#include "limits.h"\nint main(void) { printf("%a", 2 * larger(0.1, 0.2)); }\n',
}


def test_c_keeps_a_copy_for_the_linker(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, LIMITS, ["header"])
    (change,) = found.mutations
    assert is_golden(found.diff(change).replace("\r\n", "<CR>\n"), "header-c")
    assert found.output(change, options=["-O0"]) == found.output(options=["-O0"])


def test_not_where_the_linker_inlines_or_in_c89(tmp_path, monkeypatch):
    for option in ("-flto", "-std=c89"):
        build = Compilation(tmp_path / "flow.c", tmp_path, "gcc", (option,))
        assert offered(tmp_path, monkeypatch, LIMITS, ["header"], build).mutations == []


@pytest.mark.parametrize(
    ("cold", "reason"),
    [
        ("-g -DVERSION=2", ""),
        ("-ffast-math", "cold.c would compile blend with other options (-ffast-math)"),
        ("-D SINGLE", "cold.c would compile blend with other options (-DSINGLE)"),
    ],
)
def test_files_that_take_no_time_count_and_two_callers_make_one_offer(tmp_path, cold, reason):
    files = {
        "blend.h": "#ifdef SINGLE\ntypedef float real;\n#else\ntypedef double real;\n#endif\ndouble blend(double);\n",
        "blend.c": '#include "blend.h"\ndouble blend(double a) { real t = a + 1; return t - 1; }\n',
        "cold.c": '#include "blend.h"\ndouble cold(double a) { return blend(a); }\n',
        "main.c": '#include "blend.h"\ndouble rare(double a) { return blend(a); }\n'
        "int main(void) { return blend(0) + rare(0); }\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    build = f"gcc -c {cold} cold.c && gcc -c main.c blend.c && gcc cold.o main.o blend.o"
    with open_bench(load_project(tmp_path, build=build, run="./a.out")) as bench:
        read = read_sources(bench, bench.original, {"main.c", "blend.c"}, lambda *_: True)
        found = source_candidates_of(
            read.files,
            read.compilations,
            SourcePolicy(frozenset({"loops"})),
            unread=unread_sources(bench, bench.original, read),
            share=lambda _, span: 0.9 if span.line == 3 else 0.01,
        )
    assert [it.line for it in found.mutations] == [3] * (not reason)
    assert {it.reason for it in found.refusals if it.kind == "header"} == {reason} - {""}
