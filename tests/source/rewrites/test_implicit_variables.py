"""gfortran takes an undeclared variable for a BLOCK's own if it first meets it there."""

import pytest

from tests.source.rewrites.programs import offered

ROUTINE = """\
      function total(n, x)
      implicit real*8 (a-h, o-z)
      dimension x(n)
      common /shared/ unit
      {declared}
      sum = 0
      do i = 1, n
        last = i
        sum = sum + x(i) * unit
        total = sum
        write(6, '(f9.3)') x(i)
      end do
      do k = 1, n
        top = x(k)
        write(6, '(f9.3)') top
      end do
      do j = 1, n
        top = 2 * x(j)
        write(6, '(f9.3)') top
      end do
      print *, last, sum, top
      end
      implicit real*8 (a-h, o-z)
      common /shared/ unit
      unit = 2
      value = total(3, [1d0, 2d0, 4d0])
      print *, value
      end
"""


@pytest.mark.parametrize("declared", ["", "save"])
def test_their_values_leave_a_new_block(tmp_path, monkeypatch, declared):
    found = offered(tmp_path, monkeypatch, {"old.f": ROUTINE.format(declared=declared)}, ["batch"])
    assert len(found.mutations) == 3
    assert found.output(*found.mutations, options=()) == found.output(options=())
    added = [it.split()[-1] for it in found.diff(*found.mutations).splitlines() if ".false." in it]
    assert {"last", "top"} <= set(added)
    assert not {"sum", "unit", "total", "n"} & set(added)
    assert declared or added == ["last", "top"]
