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
