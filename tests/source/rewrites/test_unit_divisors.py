"""Nests without their divisions by arrays of ones."""

import random

import pytest

from tests.source.rewrites.programs import is_golden, offered

START = """\
module grid
  implicit none
  real(8), allocatable :: stretch(:), other(:)
  real(8) :: layer(0:9), u(9, 9)
  real :: single(9, 9) = 0.1
contains
"""
ROUTINE = """\
  subroutine {name}(n, m)
    integer :: n, m, i, j
    do j = 1, m
      do i = {range}
        {statement}
      end do
    end do
  end subroutine
"""
END = """\
end module
program waves
  use grid
  integer :: round
  do round = 1, 5
    u = reshape([(sin(1d0 * i), i = 1, 81)], shape(u))
    layer(:) = 1
    if (round == 2) allocate(stretch(9), other(9))
    if (round > 1) then
      stretch = 1
      other = 3
      stretch(2 * round - 1) = 1.5
    end if
    if (round == 5) layer(1) = 2
    n = merge(0, 6, round == 1)
{calls}
    print '(9es25.17)', u
  end do
end program
"""
CHECKED = ("-fcheck=all",)


def found_in(folder, monkeypatch, nests):
    routines = (ROUTINE.format(name=name, range=it[0], statement=it[1]) for name, it in nests.items())
    calls = "\n".join(f"call {it}(n, 4); call {it}(6, min(n, 1))" for it in nests)
    text = START + "".join(routines) + END.format(calls=calls)
    return offered(folder, monkeypatch, {"waves.f90": text}, ["unit-divisors"])


def test_the_patch_and_the_traps(tmp_path, monkeypatch):
    nests = {
        "fine": ("1, n", "u(i, j) = u(i, j) + (u(i, j + 1) - u(i, j)) / stretch(i) * 2 + u(i, 9) / layer(j)"),
        "never_one": ("1, n", "u(i, j) = u(i, j) / other(i)"),
        "changed": ("1, n", "stretch(i) = u(i, j) / stretch(i)"),
        "triangle": ("1, min(j, n)", "u(i, j) = u(i, j) / stretch(i)"),
        "conditional": ("1, 9", "if (i < n) u(i, j) = u(i, j) / stretch(i)"),
        "widens": ("1, n", "u(i, j) = single(i, j) / stretch(i) * 0.3"),
        "whole": ("1, n", "u(i, j) = i / stretch(i) / 2"),
    }
    found = found_in(tmp_path, monkeypatch, nests)
    assert [it for it in nests if found.in_routine(it)] == ["fine"]
    assert is_golden(found.diff(*found.mutations), "unit-divisors-f90")


def generated(seed):
    pick = random.Random(seed).choice
    terms = ["u(i, j)", "(u(i, j) - u(9, j))", "u(i, j) * 3", "(-u(j, i))", "u(i, j)**2"]
    divisors = ["stretch(i)", "stretch(i)", "layer(i)", "layer(j)", "layer(i - 1)", "other(i)"]
    a, b = (f"{pick(terms)} / {pick(divisors)}" for _ in "ab")
    value = pick([f"{a} - {b}", f"0.3d0 * ({a})", f"1 / (4 + ({a})**2)", f"{a} / {pick(divisors)}"])
    return pick(["1, n", "2, n - 1", "n, 1, -1", "j, n"]), f"u(i, j) = sin({value})"


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(20 * it, marks=pytest.mark.long) for it in range(1, 20))]
)
def test_generated_nests_keep_every_bit(tmp_path, monkeypatch, first):
    found = found_in(tmp_path, monkeypatch, {f"nest_{it}": generated(it) for it in range(first, first + 20)})
    assert len(found.mutations) >= 3
    assert found.output(*found.mutations, options=CHECKED) == found.output(options=CHECKED)
