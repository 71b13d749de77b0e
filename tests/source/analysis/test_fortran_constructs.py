"""Everyday Fortran is understood, and the traps in each construct are not taken for independent iterations."""

import pytest

from tests.source.analysis.outcomes import outcome

ROUTINE = """\
module grids
  type settings
    integer :: top, n
    real(8) :: factor
    real(8), allocatable :: u(:, :), v(:, :)
  end type
  type point
    real(8) :: x, y
  end type
contains
  subroutine kernel(s, n, m, a, b, c, x, y, idx, p, z)
    type(settings) :: s
    integer :: n, m, i, j, k, idx(n)
    real(8) :: a(n, n), b(:, :), c(0:n, 3), x(n), y(:), w(3), t, f, g
    real(8), allocatable :: z(:)
    type(point) :: p(n)
    {}
  end subroutine
end module
"""


def kernel(folder, body):
    return outcome(folder, kernel_f90=ROUTINE.format(body.replace("; ", "\n")))


def nest(header, inner, statement):
    return f"do {header} ! here; do {inner}; {statement}; end do; end do"


def loop(statement, header="i = 1, n"):
    return f"do {header} ! here; {statement}; end do"


def associate(names, body):
    return f"associate({names}); {body}; end associate"


SCALE = "b(i, j) = 2 * b(i, j)"
BADLY_ORDERED = {
    "size": nest("i = 1, size(b, 1)", "j = 1, size(b, dim=2)", SCALE),
    "bounds": nest("i = lbound(b, 1), ubound(b, 1)", "j = lbound(b, 2), ubound(b, 2)", SCALE),
    "components": nest("i = s%top, n", "j = 1, s%n", "s%v(i, j) = s%u(i, j)"),
    "associate": associate(
        "u => s%u, v => s%v, f => s%factor", nest("i = 1, n", "j = 1, m", "v(i, j) = f * u(i, j)")
    ),
    "associated section": associate("v => a(2:, :)", nest("i = 1, n", "j = 1, m", "v(i, j) = 2 * v(i, j)")),
    "block": nest("i = 1, n", "j = 1, m", "block; real(8) :: r; r = a(i, j); b(i, j) = r * r; end block"),
    "statement function": "f(t) = t * t; " + nest("i = 1, n", "j = 1, m", "b(i, j) = f(a(i, j))"),
    "do concurrent": "do concurrent (i = 1:n) ! here; do concurrent (j = 1:m); b(i, j) = 1; end do; end do",
    "do concurrent with two indices": loop(SCALE, "concurrent (i = 1:n, j = 1:m)"),
    "rows": loop("a(i, :) = 2 * a(i, :)"),
    "run-time stride": nest("i = 1, n, k", "j = 1, m", SCALE),
    "maximum": nest("i = 1, n", "j = 1, m", "t = max(t, abs(a(i, j) - b(i, j)))"),
}


@pytest.mark.parametrize("body", BADLY_ORDERED.values(), ids=BADLY_ORDERED)
def test_a_badly_ordered_nest_gets_its_interchange(tmp_path, body):
    assert kernel(tmp_path, body).proves("interchange")


INDEPENDENT = {
    "size of a vector": loop("y(i) = 2 * y(i)", "i = 1, size(y)"),
    "run-time stride": loop("x(i) = 0", "i = 1, n, m"),
    "constructor": loop("c(i, :) = [1d0 * i, 2d0 * i, 3d0 * i]"),
    "implied do": loop("c(i, :) = [(c(i, 4 - k), k = 1, 3)]"),
    "section": loop("a(:, i) = 2 * b(:, i)"),
    "shifted section": loop("a(2:, i) = a(:n - 1, i)"),
    "sum": loop("a(1, i) = sum(a(:, i))"),
    "blocks of a vector": loop("x(3 * i) = sum(x(3 * i - 2:3 * i))"),
    "whole scratch array": loop("w = c(i, :) * 2; x(i) = sum(w * w) + w(2)"),
    "where": loop("where (a(:, i) < 0) a(:, i) = 0"),
    "forall": loop("forall (k = 1:n, k > 2) a(k, i) = k"),
    "do concurrent": loop("do concurrent (k = 1:n); a(k, i) = k; end do"),
    "associate inside": loop("associate(column => a(:, i)); column(2) = column(1); end associate"),
    "structure constructor": loop("p(i) = point(x(i), 0d0)"),
    "plain derived type": loop("p(i) = p(n + 1)"),
}


@pytest.mark.parametrize("body", INDEPENDENT.values(), ids=INDEPENDENT)
def test_independent_iterations_may_run_in_parallel(tmp_path, body):
    assert kernel(tmp_path, body).proves("parallelize")


TRAPS = {
    "sum over what is written": loop("x(i) = sum(x)"),
    "sum inside an array assignment": loop("a(i:i, 1) = sum(a(i:n, 1))"),
    "run-time stride": loop("x(i) = x(i + 2)", "i = 1, n, m"),
    "window": loop("x(i) = sum(x(i - 1:i + 1))"),
    "constructor": loop("c(i, :) = [c(i - 1, 1), 0d0, 0d0]"),
    "implied do with the loop's own index": loop("c(i, :) = [(c(i, 1), i = 1, 3)]"),
    "vector subscript": loop("x(idx + i) = i"),
    "falling section": loop("x(i) = sum(x(n:1:-1))"),
    "scratch array that is set in part": loop("w(1:2) = x(i); y(i) = sum(w); w(3) = x(i)"),
    "scratch array under a mask": loop("where (c(i, :) > 0) w = 1; x(i) = sum(w)"),
    "scratch array under a condition": loop("if (x(i) > 0) w = 1; x(i) = sum(w)"),
    "reallocation": loop("z = a(1:i, i); x(i) = size(z)"),
    "size after allocation": loop("x(i) = size(z); deallocate(z); allocate(z(i))"),
    "two names for one array": associate("u => x", loop("u(i) = x(i - 1)")),
    "a section counts from 1": associate("u => x(2:)", loop("u(i) = x(i)")),
    "a column of c counts from 1": associate("u => c(:, 1)", loop("u(i) = c(i, 1)")),
    "a whole array keeps its bounds": associate("u => c", loop("u(i, 1) = c(i - 1, 1)")),
    "a stride in the selector": associate("u => x(::2)", loop("u(i) = x(i)")),
    "the subscript changes later": associate("u => a(:, j)", "j = j + 1; " + loop("u(i) = a(i - 1, j - 1)")),
    "a scalar under another name": associate("u => t", loop("u = x(i); y(i) = u")),
    "the bounds of a block": loop("j = i; x(i) = j")
    + "; block; real(8) :: r(j); print *, size(r); end block",
    "a forall's index is its own": loop("x(i) = k; forall (k = 1:n) a(k, i) = 0; k = i"),
    "statement function of an array": "f(k) = x(k - 1); " + loop("x(i) = f(i)"),
    "statement function of a scalar": "f(g) = g * t; " + loop("t = x(i); y(i) = f(2d0)"),
    "integer statement function": "last(k) = k - 1; " + loop("x(i) = x(last(i))"),
    "position of a maximum": loop("if (abs(x(i)) > t) then; t = abs(x(i)); k = i; end if") + "; m = k",
    "running maximum": loop("t = max(t, x(i)); y(i) = t"),
    "sign of a zero": loop("if (x(i) > t) t = x(i)") + "; y(1) = t",
}


@pytest.mark.parametrize("body", TRAPS.values(), ids=TRAPS)
def test_traps(tmp_path, body):
    assert not kernel(tmp_path, body).proves("parallelize")


def test_statement_functions_from_an_included_file(tmp_path):
    text = "subroutine s(n, x)\nreal x(n)\ninclude 'cube.inc'\ndo i = 1, n ! here\nx(i) = cube(x(i))\nend do\nend"
    assert outcome(tmp_path, s_f90=text, cube_inc="real cube, v\ncube(v) = v**3\n").proves("parallelize")


SHARED_INDICES = """\
module state
  integer :: i, j
  real(8) :: u(90, 90)
contains
  subroutine clear()
    do i = 1, 90 ! here
      do j = 1, 90
        u(i, j) = 0
      end do
    end do
  end subroutine
  subroutine other(k)
    {}
  end subroutine
end module
"""


@pytest.mark.parametrize(
    ("other", "is_scratch"),
    [
        ("do j = 1, k\nprint *, u(1, j)\nend do", True),
        ("k = j", False),
        ("real :: w(j)\nk = size(w)", False),
        ("namelist /saved/ j\nwrite (*, nml=saved)", False),
        ("do j = 1, k\ncall clear()\nk = j\nend do", False),
    ],
)
def test_indices_that_are_module_variables(tmp_path, other, is_scratch):
    assert outcome(tmp_path, state_f90=SHARED_INDICES.format(other)).proves("interchange") == is_scratch


@pytest.mark.parametrize(("own", "other"), [("min", "k"), ("k", "min")])
def test_a_variable_hides_an_intrinsic_only_in_its_own_routine(tmp_path, own, other):
    text = f"""
subroutine f(a, n, m)
  real :: a(n, m)
  integer :: {own}
  do i = 1, n ! here
    do j = i, m
      a(i, j) = 2 * a(i, j)
    end do
  end do
end
subroutine g({other})
  {other} = 3
end
"""
    assert outcome(tmp_path, a_f90=text).proves("interchange") == (other == "min")


def test_a_variable_whose_name_ends_like_a_specifier_names_no_label(tmp_path):
    body = "if (n < 0) ierr = 0; if (m < 0) iend = 0; " + nest("i = 1, n", "j = 1, m", SCALE)
    assert kernel(tmp_path, body).proves("interchange")


def test_allocatable_targets_do_not_overlap_each_other(tmp_path):
    start = "real(8), allocatable, target, save :: u(:, :), v(:, :); real(8), pointer :: q(:, :); "
    assert kernel(tmp_path, start + nest("i = 1, n", "j = 1, m", "u(i, j) = v(j, i + 1)")).proves("tile")
    assert not kernel(tmp_path, start + nest("i = 1, n", "j = 1, m", "u(i, j) = q(j, i + 1)")).proves("tile")
