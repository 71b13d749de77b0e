"""The effects of calls, from bodies in other files and from interfaces, and what callers pass."""

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import read_sources
from hotloop.project.loading import load_project
from hotloop.source.analysis.dependence.mentions import calls
from tests.source.analysis.outcomes import outcome

CALLER = """\
subroutine kernel(n, a, x, y)
  use library
  integer :: n, i
  real(8) :: a(n, n), x(n), y(n), t
  do i = 1, n ! here
    {}
  end do
end subroutine
"""
LIBRARY = """\
module library
  real(8) :: total, table(100)
  interface twice
    module procedure twice_real, twice_counted
  end interface
contains
  pure real(8) function half(v)
    real(8), intent(in) :: v
    half = v / 2
  end function
  elemental subroutine halve(v, r)
    real(8), intent(in) :: v
    real(8), intent(out) :: r
    r = half(v)
  end subroutine
  subroutine sometimes(v, r)
    real(8) :: v, r
    if (v < 0) return
    r = v
  end subroutine
  subroutine scale(m, v)
    real(8) :: v(m)
    v = 2 * v
  end subroutine
  subroutine set(v, k)
    real(8) :: v(:)
    v(k) = k
  end subroutine
  subroutine set_from_zero(v, k)
    real(8) :: v(0:)
    v(k) = k
  end subroutine
  subroutine store(k)
    table(k) = k
  end subroutine
  subroutine count_up(v)
    real(8) :: v
    total = total + v
  end subroutine
  real(8) function remembered(v)
    real(8) :: v, last = 0
    remembered = last
    last = v
  end function
  integer function before(k)
    before = k - 1
  end function
  integer function same(k)
    same = k
  end function
  subroutine twice_real(v)
    real(8) :: v
    v = 2 * v
  end subroutine
  subroutine twice_counted(k)
    total = total + k
  end subroutine
  subroutine report(v)
    real(8) :: v
    print *, v
  end subroutine
  subroutine large(m, v)
    real(8) :: v, work(m)
    work = v
    v = sum(work)
  end subroutine
  recursive subroutine again(v)
    real(8) :: v
    if (v > 1) call again(v / 2)
  end subroutine
end module
"""
INDEPENDENT = [
    "y(i) = half(x(i))",
    "call halve(x(i), y(i))",
    "call halve(r=y(i), v=x(1))",
    "call halve(a(:, i), a(:, i))",
    "call halve(x(i), t)\ny(i) = t",
    "call scale(n, a(:, i))",
    "call scale(n, a(1, i))",
    "call set(x, i)\ny(i) = x(i)",
    "call store(i)",
    "call twice(x(i))",
    "x(same(i)) = x(i)",
]
TRAPS = {
    "call halve(r=y(1), v=x(i))": "",
    "call sometimes(x(i), t)\ny(i) = t": "",
    "call scale(n, a(2, i))": "",
    "call scale(n + 1, a(1, i))": "",
    "call scale(2, x(i))": "",
    "call set_from_zero(x, i)\ny(i) = x(i)": "",
    "call set(x(2:), i)\ny(i) = x(i)": "",
    "call store(i)\nx(i) = table(i + 1)": "table",
    "call count_up(x(i))": "total",
    "y(i) = remembered(x(i))": "last",
    "x(i) = x(before(i))": "",
    "call twice(1)": "total",
    "call halve(x(i), n)": "another type",
    "call report(x(i))": "input or output",
    "call large(n, x(i))": "stack",
    "call again(x(i))": "calls itself",
    "call missing(x(i))": "its source is not among the files",
}


@pytest.mark.parametrize("statement", INDEPENDENT)
def test_fortran_calls_into_another_file(tmp_path, statement):
    assert outcome(tmp_path, kernel_f90=CALLER.format(statement), library_f90=LIBRARY).proves("parallelize")


@pytest.mark.parametrize("statement", TRAPS)
def test_traps_in_fortran_calls(tmp_path, statement):
    found = outcome(tmp_path, kernel_f90=CALLER.format(statement), library_f90=LIBRARY)
    assert found.refuses("parallelize", TRAPS[statement])


INTERFACE = """\
module library
  real(8) :: table(100)
  interface
    {} subroutine outside(v, r)
      real(8), intent(in) :: v
      real(8), intent(out) :: r
    end subroutine
  end interface
end module
"""


@pytest.mark.parametrize(
    ("prefix", "statement", "is_proven"),
    [
        ("pure", "call outside(x(1), y(i))", True),
        ("pure", "call outside(x(i), y(1))", False),
        ("pure", "call outside(x(i), table(i))", False),
        ("", "call outside(x(1), y(i))", False),
    ],
)
def test_a_pure_interface_without_a_body(tmp_path, prefix, statement, is_proven):
    found = outcome(tmp_path, kernel_f90=CALLER.format(statement), library_f90=INTERFACE.format(prefix))
    assert found.proves("simd") == is_proven


@pytest.mark.parametrize(
    ("members", "element", "is_proven"),
    [
        ("u(99), v(99)", "v(k + 1)", True),
        ("u(99), v(99)", "u(k + 1)", False),
        ("v(99), u(99)", "v(k + 1)", False),
    ],
)
def test_common_blocks(tmp_path, members, element, is_proven):
    caller = "subroutine s\ncommon /c/ u(99), v(99)\ndo i = 1, 98 ! here\nu(i) = f(i)\nend do\nend"
    callee = f"function f(k)\ncommon /c/ {members}\nf = {element}\nend"
    assert outcome(tmp_path, s_f90=caller, f_f90=callee).proves("parallelize") == is_proven


SMOOTH = """\
subroutine smooth(n, new, old)
  real(8) :: new(n), old(n)
  do i = 2, n ! here
    new(i) = old(i - 1)
  end do
end subroutine
subroutine pass_on(n, a, b)
  real(8) :: a(n), b(n)
  call smooth(n, a, b)
end subroutine
"""


@pytest.mark.parametrize(
    ("call", "conforms"),
    [
        ("smooth(n, u, v)", True),
        ("smooth(n, u(1), u(n + 1))", True),
        ("smooth(n, u(1:n), u(n + 1:2 * n))", True),
        ("smooth(n, u, u)", False),
        ("smooth(n, u(2:n + 1), u(1:n))", False),
        ("pass_on(n, u, u)", False),
    ],
)
def test_one_array_as_two_dummies(tmp_path, call, conforms):
    found = outcome(tmp_path, smooth_f90=SMOOTH, main_f90=f"real(8) :: u(99), v(99)\nn = 9\ncall {call}\nend")
    assert found.proves("parallelize") if conforms else found.refuses("parallelize", "the same data")


C_LIBRARY = """\
#include <math.h>
#include <stdio.h>
#include <string.h>
#include "library.h"
static double calls;
double shared[99];
double half(double v) { return v / 2; }
void halve(double v, double *r) { *r = half(v); }
void halve_two(double *r) { r[0] /= 2; r[1] /= 2; }
void clear(double *r, int n) { while (n--) *r++ = 0; }
int same(int k) { return k; }
double counted(double v) { return v + calls++; }
double next(int k) { return shared[k + 1]; }
void report(double v) { printf("%g", v); }
void large(int n, double *r) { double work[n]; work[0] = *r; *r = work[0]; }
double configured(double v) {
#ifdef COUNT
    calls++;
#endif
    return v;
}
"""
C_HEADER = """\
extern double shared[99];
double half(double), counted(double), next(int), configured(double);
void halve(double, double *), halve_two(double *), clear(double *, int), report(double), large(int, double *);
int same(int);
"""
C_CALLER = """\
#include <math.h>
#include "library.h"
static double x[99], y[99], calls;
static double quarter(double v) {{ return half(half(v)); }}
void kernel(int n) {{
    for (int i = 0; i < n; i++) /* here */
        {}
}}
"""
C_CALLS = {
    "y[i] = quarter(x[i]);": None,
    "halve(x[i], &y[i]);": None,
    "halve_two(y + 2 * i);": None,
    "{ double r[3]; clear(r, 3); y[i] = r[1]; }": None,
    "y[same(i)] += 1;": None,
    "y[i] = next(i);": None,
    "x[i] = modf(x[i], &y[i]);": None,
    "halve(x[i], y);": "",
    "halve_two(y + i);": "",
    "clear(y + i, 2);": "",
    "y[i] = counted(x[i]);": "calls",
    "shared[i] = next(i);": "shared",
    "report(x[i]);": "input or output",
    "large(n, &y[i]);": "stack",
    "y[i] = configured(x[i]);": "#ifdef COUNT",
}


@pytest.mark.parametrize("statement", C_CALLS)
def test_c_calls_into_another_file(tmp_path, statement):
    found = outcome(tmp_path, kernel_c=C_CALLER.format(statement), library_c=C_LIBRARY, library_h=C_HEADER)
    because = C_CALLS[statement]
    assert found.proves("parallelize") if because is None else found.refuses("parallelize", because)


MESH = """\
struct Mesh {
    double x[99];
    mutable double total;
    double at(int i) const;
    double at(long i) const;
    void add(double v);
    virtual double dynamic(int i);
};
"""
METHODS = """\
#include "mesh.h"
double Mesh::at(int i) const { return x[i]; }
double Mesh::at(long i) const { return total += x[i]; }
void Mesh::add(double v) { total = total / 2 + v; }
double Mesh::dynamic(int i) { return x[i]; }
"""


@pytest.mark.parametrize(
    ("statement", "is_proven"),
    [
        ("m.x[i] = m.at(i);", True),
        ("m.x[i] = m.at(1L * i);", False),
        ("m.add(i);", False),
        ("m.x[i] = m.dynamic(i);", False),
    ],
)
def test_methods_in_another_file(tmp_path, statement, is_proven):
    kernel = f'#include "mesh.h"\nvoid f(Mesh &m) {{\nfor (int i = 0; i < 99; i++) // here\n{statement}\n}}'
    assert outcome(tmp_path, f_cc=kernel, mesh_cc=METHODS, mesh_h=MESH).proves("parallelize") == is_proven


SHIFT = """\
#include <stdlib.h>
double u[99], v[99];
{} void shift(int n, double *out, const double *in) {{
    for (int i = 1; i < n; i++) /* here */
        out[i] = in[i - 1] + v[i + 1];
}}
void caller(double *given, void (**hook)(int, double *, const double *)) {{
    double *fresh = malloc(800), *copy = fresh;
    {}
}}
"""


@pytest.mark.parametrize(
    ("linkage", "sites", "is_proven"),
    [
        ("static", "shift(98, fresh, u); shift(98, u, fresh);", True),
        ("", "shift(98, fresh, u);", False),
        ("static", "shift(98, fresh, u); shift(9, u, u + 1);", False),
        ("static", "shift(98, fresh, copy);", False),
        ("static", "shift(98, u, given);", False),
        ("static", "shift(98, v, u);", False),
        ("static", "shift(98, fresh, u); *hook = shift;", False),
        ("static", "shift(98, fresh, u);\n#ifdef IN_PLACE\nshift(98, u, u);\n#endif", False),
    ],
)
def test_callers_show_that_pointers_lie_apart(tmp_path, linkage, sites, is_proven):
    assert outcome(tmp_path, shift_c=SHIFT.format(linkage, sites)).proves("parallelize") == is_proven


def test_a_build_supplies_the_callee(tmp_path):
    """Comments after a prototype must not stall the search for its body."""
    kernel = "double half(double)\n" + "// as it is // or was\n" * 60 + ";\n"
    kernel += (
        "void f(double *restrict y) {\nfor (int i = 0; i < 9; i++) y[i] = half(i);\n}\nint main(void) {}"
    )
    (tmp_path / "kernel.c").write_text(kernel)
    (tmp_path / "half.c").write_text("double half(double v) // exact\n{ return v / 2; }")
    with open_bench(load_project(tmp_path, build="gcc kernel.c half.c -o app", run="./app")) as bench:
        (source,) = read_sources(bench, bench.original, ["kernel.c"]).files
    assert [it.effects for it in calls(source.routines[0].body)] == [()]
