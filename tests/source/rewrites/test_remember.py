"""Values that are kept from their first use."""

from tests.source.rewrites.programs import is_golden, offered

RIVERS = """\
module land
  implicit none
  real(8), allocatable, target :: height(:), area(:)
  real(8) :: p = 0.6d0, dx = 2, dy = 3
contains
  subroutine settle(i, old)
    integer :: i
    real(8) :: old, error, drag
    error = 1
    do while (error > 1d-9)
      if (area(i) > 0) then
        drag = area(i)**p
        error = abs(height(i) - old / (1 + drag))
        height(i) = height(i) - error / 2
      end if
      if (area(i) <= 0) error=0
      if (error > 1d3) print *, 'diverges at', i
    end do
  end subroutine
  subroutine spread(i, donors)
    integer :: i, donors(:), k, pass
    do pass = 1, 3
      do k = 1, donors(i)
        if (height(i) > 0) height(i) = height(i) / 2 + log(k * area(i))
      end do
    end do
  end subroutine
  subroutine steepest(n, z, slope)
    integer :: n, i, di, dj
    real(8) :: z(0:n + 1, -1:1), slope(n)
    do i = 1, n
      do dj = -1, 1
        do di = -1, 1
          if (di == 0 .and. dj == 0) cycle
          slope(i) = max(slope(i), (z(i, 0) - z(i + di, dj)) / sqrt((di * dx)**2 + (dj * dy)**2))
        end do
      end do
    end do
  end subroutine
end module
program rivers
  use land
  real(8) :: z(0:5, -1:1), slope(4) = 0
  integer :: i
  height = [9d0, 7d0, 5d0]
  area = [2d0, -1d0, 3d0]
  z = reshape([(sin(1d0 * i), i = 1, 18)], shape(z))
  call settle(1, 9d0)
  call settle(2, 7d0)
  call spread(3, [0, 0, 40])
  call steepest(4, z, slope)
  print '(es26.17)', height, slope
end program
"""


def test_patches_and_their_results(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"rivers.f90": RIVERS}, ["remember"])
    chosen = found.best_of_each()
    assert [it.line for it in sorted(chosen, key=lambda it: it.line)] == [10, 22, 31]
    assert is_golden(found.diff(*chosen), "remember-f90")
    options = "-O1", "-fcheck=bounds", "-ffpe-trap=invalid,zero"
    assert found.output(*chosen, options=options) == found.output(options=options)


NEIGHBOURS = """\
#include <math.h>
#include <stdio.h>
double near(int n, double dx, const double *width) {
    double sum = 0;
    while (n--)
        for (int a = -1; a <= 1; a++)
            for (int b = -1; b < 2; b++)
                if (a || b) sum += n / sqrt((a * dx) * (a * dx) + (b * dx) * (b * dx)) + sqrt(pow(a * *width, 2));
    return sum;
}
int main(void) { printf("%a %a", near(5, 0.3, &(double){0.7}), near(0, 0.3, 0)); }
"""


def test_a_table_is_filled_ahead_only_where_that_reads_nothing_new(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"near.c": NEIGHBOURS}, ["remember"])
    chosen = [it for it in found.mutations if it.line == 5]
    assert "sqrt_a_dx_table[" in (diff := found.diff(*chosen))
    assert "sqrt_a_dx_known" not in diff
    assert "sqrt_a_width_known" in diff
    assert found.output(*chosen, options=("-O0",)) == found.output(options=("-O0",))


C_LOOPS = {
    "fine": "while (n--) if (y[n] > 0) y[n] = log(t);",
    "in_the_test": "while ((t *= 0.5) > 1) y[0] += log(t);",
    "overlap": "while (n--) y[n] = log(x[0]);",
    "writes": "while (n--) y[n] = next(t);",
    "unknown": "while (n--) { y[n] = log(level); change(); }",
    "set_twice": "double a; while (n--) { a = t; if (n % 2) a = 2; y[n] = log(a); }",
    "set_sometimes": "double a = 1; while (n--) { if (n % 2) a = t; y[n] = log(a); }",
    "short_circuit": "while (n--) y[n] = n > 3 && log(t) > 0;",
    "entered": "if (n > 9) goto in; while (n--) { in: y[0]++; y[n] = log(t); }",
    "threads": "while (n--) {\n#pragma omp parallel for\nfor (int j = 0; j < 9; j++) y[j] = log(t + j); }",
    "skips": "while (n--) for (int j = 0; j < 9; j++) { if (y[0] > 0) j += 9; y[1] = log(t + j); }",
    "deep": "while (n--) for (int j = 0; j < 99; j++) y[j] = log(t + j); if (t > 1) deep(9, t / 2, x, y);",
}
FORTRAN_LOOPS = {
    "fine": "do while (y(1) < 9); if (t > 0) y(1) = y(1) + log(t); end do",
    "pointed_to": "do while (y(1) < 9); if (t > 0) alias(1) = log(field(1)); end do",
    "same_actual": "do while (y(1) < 9); if (t > 0) field(1) = log(given(1)); end do",
    "merged": "do while (y(1) < 9); if (n > 0) y(1) = merge(log(t), y(2), y(1) > 0); end do",
    "status": "do while (y(1) < 9); write (9, *, iostat=n) t; if (t > 0) y(1) = t**n; end do",
    "passed_by": "do while (y(1) < 9); if (y(2) > 0) goto 5; a = t\n5 y(2) = 0; if (t > 0) y(1) = log(a); end do",
}


def changed(found, names):
    return [it for it in names if found.in_routine(it)]


def test_traps_in_c(tmp_path, monkeypatch):
    text = "#include <math.h>\nvoid change(void);\nfloat level;\nstatic int drawn;\n"
    text += "static double next(double t) { return t + drawn++; }\n"
    for name, body in C_LOOPS.items():
        text += f"void {name}(int n, double t, const double *x, double *y) {{\n{body}\n}}\n"
    assert changed(offered(tmp_path, monkeypatch, {"traps.c": text}, ["remember"]), C_LOOPS) == ["fine"]


def test_traps_in_fortran(tmp_path, monkeypatch):
    text = "module traps\nreal, allocatable, target :: field(:)\nreal, pointer :: alias(:)\ncontains\n"
    for name, body in FORTRAN_LOOPS.items():
        text += (
            f"subroutine {name}(n, t, y, given)\nreal :: t, y(2), a\nreal, allocatable, target :: given(:)\n"
        )
        text += body.replace("; ", "\n") + "\nend subroutine\n"
    found = offered(tmp_path, monkeypatch, {"traps.f90": text + "end module\n"}, ["remember"])
    assert changed(found, FORTRAN_LOOPS) == ["fine"]


PRECISIONS = """\
#include <cmath>
typedef double real;
double logs(int n, const float *x) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    float s = x[i] * x[i];
    if (s < 1) sum += log(s) * 3;
  }
  return sum;
}
void single(int n, double *__restrict x, float c) {
  while (n--) if (x[n] > 1) x[n] *= exp(c) * c;
}
void either(int n, double *__restrict x, real c) {
  while (n--) if (x[n] > 1) x[n] *= exp(c) * c;
}
"""


def test_without_overloads_a_function_of_a_float_is_a_double(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"precisions.cpp": PRECISIONS}, ["remember", "compact"])
    logs, single, either = (found.diff(*found.in_routine(it)) for it in ("logs", "single", "either"))
    assert "double log_s[" in logs
    assert "double exp_c_kept" in single
    assert "__typeof__(exp(c) * c) exp_c_kept" in either
