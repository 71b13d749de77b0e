"""Spellings and profiles for which Fortran's array rewrites must be offered."""

from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.unbuilt import read_unbuilt
from tests.source.rewrites.programs import offered

MEANS = """\
module means
contains
  subroutine over_sea(n, t, area, sea, mean)
    real(8) :: t(n), area(n), mean
    logical :: sea(n)
    mean = sum(t * area, mask=sea) / sum(area, sea .and. area > 1)
  end subroutine
  subroutine maybe(n, t, area, sea, mean)
    real(8) :: t(n), area(n), mean
    logical, optional :: sea(n)
    mean = sum(t * area, mask=sea) / sum(area, mask=sea)
  end subroutine
end module
program ocean
  use means
  real(8) :: t(9), mean
  t = [(sqrt(1d0 * i), i = 1, 9)]
  call over_sea(9, t, t / 2, t < 2.9, mean)
  print '(es25.17)', mean
end program
"""


def test_masked_sums_share_a_loop_unless_the_mask_may_be_absent(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"means.f90": MEANS}, ["fuse-statements"])
    (fused,) = found.mutations
    assert "if (sea(j)) mean_sum = mean_sum + t(j) * area(j)" in found.diff(fused)
    assert found.output(fused) == found.output()


STEP = """\
subroutine step(n, u)
  real :: u(n)
  real, allocatable :: old(:)
  allocate(old(n))
  old = u
  u(2:) = old(:n - 1)
  deallocate(old)
end
"""


def test_an_array_is_kept_if_its_first_use_takes_time(tmp_path):
    (tmp_path / "step.f90").write_text(STEP)
    program = Program(tuple(map(Reading, read_unbuilt([tmp_path / "step.f90"], tmp_path))))

    def kinds(hot):
        found = find_mutations(program, "step.f90", wanted=lambda it: it.line <= hot <= it.end_line)
        return {it.kind for it in found.mutations}

    assert "keep-arrays" in kinds(5)
    assert "keep-arrays" not in kinds(6)


CLIPPING = """\
module clipping
  real(8) :: stretch(3), s(3, 3) = 1, u(3, 3) = 0
contains
  real(8) function bumped(x)
    real(8) :: x
    x = x + 1
    bumped = x
  end function
  subroutine divided(n)
    do j = 1, n
      do i = 1, n
        u(i, j) = u(i, j) + bumped(s(i, j) / stretch(i))
      end do
    end do
  end subroutine
  subroutine add(x, total)
    real(8) :: x, total
    x = x + 1
    total = total + x
  end subroutine
  subroutine hoisted(n, t)
    real(8) :: t
    do i = 1, n
      call add(bumped(2 * t) * t, u(i, 1))
    end do
  end subroutine
  subroutine remembered(t)
    real(8) :: t
    do while (u(1, 1) < 50)
      if (t > 0) then
        call add(exp(t), u(1, 1))
      end if
    end do
  end subroutine
end module
use clipping
stretch = 1
call divided(3)
call hoisted(3, 0.5d0)
call remembered(0.5d0)
print *, s, u
end
"""


def test_a_callee_that_changes_a_computed_argument_still_gets_a_copy(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"clip.f90": CLIPPING}, ["unit-divisors", "hoist", "remember"])
    assert {it.kind for it in found.mutations} == {"unit-divisors", "hoist", "remember"}
    assert found.output(*found.best_of_each(), options=()) == found.output(options=())
