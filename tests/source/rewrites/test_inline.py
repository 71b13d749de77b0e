"""Routines of other files are inlined only where their names and arguments mean the same in the caller."""

from tests.source.rewrites.programs import is_golden, offered

GAS_C = """\
#include <math.h>
#include "gas.h"
static const double hidden = 0.3;
int calls;
double pressure(double rho, double e) { return (GAMMA - 1.0) * rho * e; }
double limited(double a, double b) {
    if (a * b <= 0) return 0;
    const double least = fmin(fabs(a), fabs(b));
    const double third = 1 / 3.0;
    a = a * third + pressure(a, 0.1f);
    return least * a;
}
void split(const double *cell, double *left, int wide) {
    for (int k = 0; k < 2; k++) left[k] = cell[k] * (double)(1L << 33) + wide;
}
double secret(double x) { return hidden * x; }
double counted(double x) { calls++; return x; }
double raised(double x, double power) { return pow(x, power); }
double doubled(double x) { return TWICE(x); }
"""
GAS_H = """\
#define GAMMA 1.4
#define TWICE(x) (2 * (x))
extern int calls;
double pressure(double rho, double e), limited(double a, double b), secret(double x), counted(double x);
double raised(double x, double power), doubled(double x);
void split(const double *cell, double *left, int wide);
"""
FLOW_C = """\
#include <math.h>
#include <stdio.h>
#include "gas.h"
double rho[40], e[40], p[40], faces[80];
void state(int n) {
    for (int i = 0; i < n; i++)
        p[i] = 2 / pressure(rho[i], e[i]);
}
void slopes(int n) {
    for (int i = 1; i < n - 1; i++) {
        e[i] += limited(rho[i] - rho[i - 1], p[i]) - limited(p[i + 1], 1);
    }
}
void sides(int n) { for (int i = 0; i < n - 1; i++) split(&rho[i], faces + 2 * i, i); }
void traps(int n) {
    for (int i = 0; i < n; i++) p[i] += secret(e[i]);
    for (int i = 0; i < n; i++) p[i] += calls + 0 * counted(e[i]);
    for (int i = 0; i < n; i++) p[i] += raised(rho[i] * rho[i], 2);
    for (int i = 0; i < n; i++) p[i] += doubled(e[i]);
    for (int i = 0; i < n; i++) p[i] += e[i] > 3 ? pressure(rho[i], 1) : 0;
}
int main(void) {
    for (int i = 0; i < 40; i++) rho[i] = sin(i), e[i] = 1.0 / (i + 1);
    state(40), slopes(40), sides(40);
    for (int i = 0; i < 40; i++) printf("%a %a %a %a\\n", p[i], e[i], faces[i], faces[40 + i]);
}
"""


def test_in_c(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"gas.h": GAS_H, "gas.c": GAS_C, "flow.c": FLOW_C}, ["uncollapse"])
    assert [it.script[0].words for it in found.mutations] == [" pressure", " limited", " split"], (
        found.reasons()
    )
    assert is_golden(found.diff(*found.mutations), "inline-c")
    assert found.output(*found.mutations) == found.output()
    for reason in ("uses hidden", "changes variables", "exponent", "of doubled cannot", "no statement can"):
        assert reason in found.reasons()


GAS_F = """\
module gas
  implicit none
  integer, parameter :: wp = kind(1d0)
  real(wp) :: gamma = 1.4_wp
  real(wp), private :: hidden = 0.3_wp
contains
  elemental function pressure(rho, e) result(p)
    real(wp), intent(in) :: rho, e
    real(wp) :: p
    p = (gamma - 1.0_wp) * rho * e
  end function
  subroutine fluxes(q, speed, f)
    real(wp), intent(in) :: q(2), speed
    real(wp), intent(out) :: f(0:)
    real(wp) :: t
    integer :: k
    t = pressure(q(1), speed)
    if (t < 0) then
      f(0) = 0
      f(1) = -t**2
      return
    end if
    do k = 0, 1
      f(k) = sqrt(t) * q(k + 1) / 3
    end do
  end subroutine
  real(wp) function secret(x)
    real(wp) :: x
    secret = hidden * x
  end function
  real(wp) function remembers(x)
    real(wp) :: x, last = 0
    last = last + x
    remembers = last
  end function
  real(wp) function decay(x)
    real(wp) :: x
    decay = exp(-x)
  end function
end module
"""
FLOW_F = """\
subroutine sweep(n, q, p, f)
  use gas
  implicit none
  integer :: n, i
  real(wp) :: q(2, n), p(n), f(2, n)
  do i = 1, n
    p(i) = 2 / pressure(q(1, i), q(2, i))
  end do
  do i = 1, n
    call fluxes(q(:, i), p(i) + 1, f(:, i))
  end do
end subroutine
subroutine traps(n, p)
  use gas, only: wp, secret, remembers, decay, pressure
  implicit none
  integer :: n, i
  real(wp) :: p(n), gamma
  gamma = 2
  do i = 1, n
    p(i) = pressure(p(i), gamma)
  end do
  do i = 1, n
    p(i) = secret(p(i))
  end do
  do i = 1, n
    p(i) = remembers(p(i))
  end do
  do i = 1, n
    p(i) = decay(p(i))
  end do
end subroutine
program flow
  double precision :: q(2, 20), p(20), f(2, 20)
  q = reshape([(sin(dble(i)), i = 1, 40)], [2, 20])
  call sweep(20, q, p, f)
  print '(z16)', p, f
end program
"""


def test_in_fortran(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"gas.f90": GAS_F, "flow.f90": FLOW_F}, ["uncollapse"])
    assert [it.script[0].words for it in found.mutations] == [" pressure", " fluxes", " decay"], (
        found.reasons()
    )
    assert is_golden(found.diff(*found.mutations), "inline-fortran")
    assert found.output(*found.mutations) == found.output()
    assert found.mutations[-1].title == "inline decay + novector"
    for reason in ("uses gamma", "uses hidden", "uses last"):
        assert reason in found.reasons()


def test_a_callee_without_a_result_to_put_in_its_place(tmp_path, monkeypatch):
    declared = "struct Vec { static double tol(double); };\nvoid bump(double *x), pass_on(double *x);\n"
    defined = (
        "double Vec::tol(double a) { return a * 1e-3; }\n"
        "void bump(double *x) { *x += 1; }\n"
        "void pass_on(double *x) { *x *= 2; return bump(x); }\n"
    )
    calls = {"member": "x[i] = Vec::tol(x[i])", "voided": "(void)bump(&x[i])", "tail": "pass_on(&x[i])"}
    loops = (f"void {a}(int n, double *x) {{ for (int i = 0; i < n; i++) {b}; }}\n" for a, b in calls.items())
    files = {"vec.cpp": declared + defined, "loops.cpp": declared + "".join(loops)}
    found = offered(tmp_path, monkeypatch, files, ["uncollapse"])
    assert [it for it in calls if found.in_routine(it)] == ["voided"]
    assert "line 5 of pass_on cannot be written in another routine" in found.reasons()


def test_a_variable_of_the_callee_that_is_a_macro_in_the_caller(tmp_path, monkeypatch):
    files = {
        "beam.h": "double intensity(double x);\n",
        "beam.c": '#include "beam.h"\ndouble intensity(double x) { double I = x * x; return I + 1; }\n',
        "main.c": '#include <complex.h>\n#include "beam.h"\ndouble v[99];\n'
        "void shine(int n) { for (int i = 0; i < n; i++) v[i] = intensity(v[i]); }\n",
    }
    found = offered(tmp_path, monkeypatch, files, ["uncollapse", "header"])
    (change,) = found.mutations
    assert "double intensity_I" in found.diff(change)
    assert "I in intensity is a macro that another file may define otherwise" in found.reasons()
