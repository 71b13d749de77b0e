"""Hoisting, tables, known lengths, `inline`, powers, reciprocals and split sums."""

from pathlib import Path

import pytest

from hotloop.source.compilation import Compilation
from hotloop.source.legality.sites import Allowances
from tests.source.rewrites.programs import is_golden, offered

KINDS = "hoist", "tabulate", "specialise", "inline-hint", "powers", "reciprocal", "split-sum"
TOLERANT = Allowances(reorder=True)

DROPLETS = """\
#include <cmath>
#include <cstdio>
#include <vector>

struct Cloud {
    int dim = 3;
    double dx = 0.3, dt = 0.01;
    std::vector<double> radius, mass;
    double moment(int order) const;
    void decay(double k, double t);
    void drift(int n, double *x, const double *v) const;
    void scale(std::vector<double> &u) const;
};

double Cloud::moment(int order) const {
    double sum = 0;
    for (std::size_t b = 0; b < radius.size(); ++b)
        sum += mass[b] * std::pow(radius[b], order) + std::pow(mass[b], 1.5);
    return sum;
}

void Cloud::decay(double k, double t) {
    for (std::size_t b = 0; b < mass.size(); ++b) {
        const double age = k * t;
        const double left = std::exp(-age);
        mass[b] *= left;
    }
}

void Cloud::drift(int n, double *x, const double *v) const {
    for (int i = 0; i < n; ++i)
        for (int d = 0; d < dim; ++d)
            x[i * dim + d] += v[d];
}

void waves(int n, int m, double dx, double (*u)[8]) {
#pragma omp parallel for default(none) shared(n, m, dx, u)
    for (int i = 0; i < n; ++i) {
        for (int j = 1; j < m; ++j) {
            const double x = j * dx;
            u[i][j] += i * std::sin(x);
        }
    }
}

// [in] low and high
static double ramp(double r, double low, double high) {
    if (r < low) r = low;
    if (r > high) r = high;
    return r - low;
}

double ramps(int n, const double *x) {
    double sum = 0;
    for (int i = 0; i < n; ++i)
        sum += ramp(x[i], 0, 1) * ramp(x[i], -1, 2);
    return sum;
}

double slope(int n, const double *u, double dx) {
    double sum = 0;
    for (int i = 0; i < n; ++i)
        sum += u[i] / dx;
    return sum;
}

double dot(int n, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < n; ++i)
        sum += x[i] * y[i];
    return sum;
}

int main() {
    Cloud cloud;
    cloud.radius = {0.5, 1.5, -2.5, 0};
    cloud.mass = {2, 3, 0, 5};
    cloud.decay(0.1, 2);
    double x[15] = {1, 2, 3}, v[3] = {0.1, 0.2, 0.3}, u[4][8] = {};
    cloud.drift(5, x, v);
    waves(4, 8, 0.3, u);
    const int count = 14;
    std::printf("%a %a %a %a\\n", cloud.mass[1], x[14], u[3][7], ramps(count, x));
    std::printf("%a %a %a\\n", cloud.moment(2), cloud.moment(3), cloud.moment(count));
    std::printf("%a %a\\n", slope(count, x, 0.3), dot(count, x, x + 1));
}
"""

COLUMNS = """\
module air
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  integer :: species = 3
  real(wp) :: dz = 0.3_wp
contains
  pure real(wp) function rate(t)
    real(wp), intent(in) :: t
    rate = exp(-t)
  end function
  subroutine react(n, t, w, y)
    integer :: n, i
    real(wp) :: t, w(n), y(n)
    do i = 1, n
      y(i) = y(i) * rate(t) + w(i) * sum(w)
    end do
  end subroutine
  subroutine waves(n, z, u)
    integer :: n, i, j
    real(wp) :: z(n), u(n, n)
    do j = 1, n
      do i = 1, n
        u(i, j) = j * cos(z(i) * dz)
      end do
    end do
  end subroutine
  subroutine mix(n, u)
    integer :: n, i, s
    real(wp) :: u(n, n)
    do i = 1, n
      do s = 1, species
        u(s, i) = u(s, i) + i
      end do
    end do
  end subroutine
  subroutine viscosity(n, k, t)
    integer :: n, k, i
    real(wp) :: t(n)
    do i = 1, n
      t(i) = t(i)**k
    end do
    t = t**1.5_wp + 2 / (t + 1)**0.75_wp
  end subroutine
  subroutine flux(n, u)
    integer :: n, i
    real(wp) :: u(n, n), rho
    do i = 1, n
      rho = u(1, i)
      u(2, i) = u(2, i) / rho
      u(3, i) = u(3, i) / rho
    end do
  end subroutine
end module
program columns
  use air
  real(wp) :: y(5) = 1, w(5) = [1, 2, 3, 4, 5], u(5, 5)
  call react(size(w), 0.2_wp, w, y)
  call waves(size(w), w, u)
  call mix(size(w), u)
  print '(2es26.17)', y(5), u(3, 5)
  call viscosity(size(w), 3, y)
  call flux(size(w), u)
  print '(2es26.17)', y(5), u(3, 5)
end program
"""


@pytest.mark.parametrize(
    ("name", "text", "number", "kinds"),
    [
        ("droplets.cpp", DROPLETS, float.fromhex, set(KINDS)),
        ("columns.f90", COLUMNS, float, set(KINDS) - {"inline-hint", "split-sum"}),
    ],
    ids=["cpp", "fortran"],
)
def test_patches_and_their_results(tmp_path, monkeypatch, name, text, number, kinds):
    found = offered(tmp_path, monkeypatch, {name: text}, KINDS, allowances=TOLERANT)
    chosen = found.best_of_each()
    assert {it.kind for it in chosen} == kinds
    assert is_golden(found.diff(*chosen), f"arithmetic-{Path(name).suffix[1:]}")
    original = found.output(options=("-O1", "-fopenmp"))
    assert found.output(*(it for it in chosen if not it.reorders), options=("-O1", "-fopenmp")) == original
    rounded = found.output(*chosen, options=("-O1", "-fopenmp"))
    assert list(map(number, rounded.split())) == pytest.approx(list(map(number, original.split())), rel=1e-14)


def test_without_a_tolerance_no_bit_may_change(tmp_path, monkeypatch):
    gfortran = Compilation(tmp_path, tmp_path, "gfortran", (), (), None)
    found = offered(tmp_path, monkeypatch, {"columns.f90": COLUMNS}, KINDS, gfortran)
    assert not any(it.reorders for it in found.mutations)
    assert found.titles("viscosity") == ["powers to products where k is 3"]
    assert found.titles("flux") == []
    assert "states no tolerance" in found.reasons()
    assert found.output(*found.in_routine("viscosity")) == found.output()


C_TRAPS = {
    "writes": ("hoist", "for (int i = 0; i < n; i++) y[i] = next(t);"),
    "stored": ("hoist", "for (int i = 0; i < n; i++) y[i] = exp(y[0]);"),
    "protected": ("hoist", "for (int i = 0; i < n; i++) if (x) y[i] = exp(x[0]);"),
    "skipped": ("hoist", "for (int i = 0; i < n; i++) { if (t <= 0) continue; y[i] = log(t); }"),
    "stops": ("hoist", "for (int i = 0; i < n; i++) y[i] = checked(t);"),
    "carried": ("hoist", "double a = 0; for (int i = 0; i < n; i++) { y[i] = exp(a); a = t; }"),
    "changing": ("hoist", "volatile double v = t; for (int i = 0; i < n; i++) y[i] = exp(v);"),
    "triangle": ("tabulate", "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) y[i] += exp(j * t);"),
    "overwritten": ("tabulate", "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[j] = exp(y[j]);"),
    "large": ("tabulate", "for (int i = 0; i < n; i++) for (int j = 0; j < 99999; j++) y[i] += exp(j * t);"),
    "deep": (
        "tabulate",
        "for (int i = 0; i < n; i++) for (int j = 0; j < 9; j++) y[i] += exp(j * t);\n"
        "if (n) deep(n - 1, t, x, y);",
    ),
    "grows": ("specialise", "for (int i = 0; i < n; i++) { for (int d = 0; d < dim; d++) y[d]++; dim++; }"),
    "drawn": ("powers", "for (int i = 0; i < n; i++) y[i] = pow(next(t), 3);"),
    "third": ("powers", "for (int i = 0; i < n; i++) y[i] = pow(x[i], 1.0 / 3);"),
    "single": ("reciprocal", "float f = t; for (int i = 0; i < n; i++) y[i] /= f;"),
    "whole": ("reciprocal", "for (int i = 0; i < n; i++) y[i] = i / n;"),
    "reset": ("reciprocal", "for (int i = 0; i < n; i++) { double r = x[i]; y[i] /= r; r++; y[i] /= r; }"),
    "prefix": ("split-sum", "double s = 0; for (int i = 0; i < n; i++) { s += x[i]; y[i] = s; }"),
    "reached": ("split-sum", "for (int i = 0; i < n; i++) total += x[i];"),
}
C_START = """\
#include <math.h>
#include <stdlib.h>
static int dim = 3, drawn_so_far;
double total;
static double next(double t) { return t + drawn_so_far++; }
static double checked(double t) { if (t < 0) abort(); return t; }
"""


def test_traps_in_c(tmp_path, monkeypatch):
    heading = "void {}(int n, double t, const double *x, double *y) {{\n{}\n}}\n"
    text = C_START + "".join(heading.format(name, body) for name, (_, body) in C_TRAPS.items())
    found = offered(tmp_path, monkeypatch, {"traps.c": text}, KINDS, allowances=TOLERANT)
    wrong = [
        name for name, (kind, _) in C_TRAPS.items() if kind in [it.kind for it in found.in_routine(name)]
    ]
    assert wrong == []
    assert "may be what makes it safe" in found.reasons()


def test_a_program_that_reads_errno_keeps_its_calls(tmp_path, monkeypatch):
    text = """#include <errno.h>
#include <math.h>
int f(int n, double t, double *y) {
    for (int i = 0; i < n; i++) y[i] = log(t) * pow(y[i], 3);
    return errno;
}
"""
    found = offered(tmp_path, monkeypatch, {"e.c": text}, KINDS, allowances=TOLERANT)
    assert found.mutations == []
    assert found.reasons().count("errno") == 2


def test_an_empty_shared_loop_keeps_its_barrier(tmp_path, monkeypatch):
    text = """#include <math.h>
double y[9];
void f(const double *x) {
    extern int n;
#pragma omp for
    for (int i = 0; i < n; i++) y[i] = exp(1.0 / n);
}
"""
    found = offered(tmp_path, monkeypatch, {"b.c": text}, KINDS)
    (change,) = found.mutations
    assert found.diff(change).count("omp for") >= 2
    assert "else" in found.diff(change)


def test_which_functions_are_marked_inline(tmp_path, monkeypatch):
    text = (
        "#include <math.h>\n"
        + DROPLETS[DROPLETS.index("static double ramp") : DROPLETS.index("double slope")]
    )
    assert offered(tmp_path, monkeypatch, {"r.c": text}, ["inline-hint"]).mutations
    edits = [("static ", ""), ("static ", "static __attribute__((noinline)) "), ("r - low", "pow(r, high)")]
    for old, new in edits:
        files = {"r.c": text.replace(old, new)}
        assert offered(tmp_path, monkeypatch, files, ["inline-hint"]).mutations == []


def test_a_value_that_a_pointer_may_reach_is_hoisted_under_a_test(tmp_path, monkeypatch):
    text = """#include <math.h>
#include <stdio.h>
struct step { double dt; };
void f(int n, const struct step *s, double *y) {
    for (int i = 0; i < n; i++) y[0] += exp(-s->dt);
}
int main(void) {
    struct step s = {0.5};
    double y = 0;
    f(3, &s, &y), f(3, &s, &s.dt), f(0, 0, 0);
    printf("%a %a\\n", y, s.dt);
}
"""
    found = offered(tmp_path, monkeypatch, {"p.c": text}, ["hoist"])
    (change,) = found.mutations
    assert "y does not overlap s.dt" in change.assumptions
    assert found.output(change) == found.output()


def test_neighbouring_changes_go_together(tmp_path, monkeypatch):
    text = """#include <math.h>
#include <stdio.h>
double y[2] = {1, 2}, t = 3;
int main(int k, char **words) {
    double dx = t, a = pow(y[0] + t, k);
    double b = pow(y[1], k);
    double c = pow(t, k);
    for (int i = 0; i < 2; i++) y[i] /= dx;
    for (int i = 0; i < 2; i++) y[i] /= dx;
    printf("%g %g %g %g\\n", y[1], a, b, c);
}
"""
    found = offered(tmp_path, monkeypatch, {"n.c": text}, KINDS, allowances=TOLERANT)
    assert len(found.best_of_each()) == 5
    assert found.output(*found.best_of_each()) == found.output()


EDGES = """\
#include <math.h>
#include <stdio.h>
#ifndef WIDTH
#define WIDTH 2.0
#endif
void scale(int n, double d, double *restrict y) {
    for (int i = 0; i < n; i++) y[i] = y[i] / d + y[i] / 3 + y[i] / WIDTH;
}
void velocity(int n, const float *restrict mass, float *restrict u, float *restrict v) {
    for (int i = 0; i < n; i++) {
        float m = mass[i];
        float along = u[i] / m;
        v[i] /= m;
        u[i] = along;
    }
}
void cells(int n, double d, const double *restrict x, int *restrict cell, double *restrict edge) {
    for (int i = 0; i < n; i++) {
        double scaled = x[i] / d;
        cell[i] = scaled;
        edge[i] = floor(x[i] / d) + (int)(1 + x[i] / d);
    }
}
void heat(int n, double t, double g, double *restrict y) {
    for (int i = 0; i < n; i++)
        if (y[i] > 0) y[i] *= log(t) + g / t;
}
void spread(int n, double t, double *restrict y) {
    for (int i = 0; i < n; i++) y[i] *= sqrt(t);
}
void bend(int n, double t, double *restrict y) {
    for (int i = 0; i < n; i++)
        if (y[i] > 0) y[i] *= asin(t);
}
int main(int count, char **words) {
    double y[2] = {1e-310, 0}, cold[2] = {0, -1};
    float mass[2] = {1e-40f, 2}, u[2] = {1e-40f, 1}, v[2] = {0, 3};
    scale(2 * count, count * 1e-310, y), velocity(2 * count, mass, u, v);
    scale(count - 1, count - 1, y), spread(count - 1, -count, y), heat(2 * count, count - 1, 1, cold);
    printf("%g %g %g %g %g %g\\n", y[0], y[1], u[0], u[1], v[0], v[1]);
}
"""
TRAPPING = """\
#define _GNU_SOURCE
#include <fenv.h>
__attribute__((constructor)) static void trap(void) { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }
"""


def test_tiny_divisors_cell_numbers_and_a_later_build_that_traps(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"e.c": EDGES}, ["hoist", "reciprocal"], allowances=TOLERANT)
    changed = {it.meant[0].view.routine.name for it in found.mutations}
    assert changed == {"scale", "velocity", "heat", "spread"}
    (tmp_path / "trap.c").write_text(TRAPPING)
    options = "-DWIDTH=2", "trap.c"
    original = found.output(options=options)
    for kind in ("hoist", "reciprocal"):
        assert found.output(*(it for it in found.mutations if it.kind == kind), options=options) == original
