"""DO CONCURRENT and FORALL get the order that DO loops would."""

from unittest.mock import patch

from hotloop.source.strategies.registry import AT_LOOPS
from tests.source.rewrites.kernels import kernel_in, run

PROGRAM = """\
subroutine rows(n, a, b)
  integer :: n, i, j
  real :: a(n, n), b(n, n)
  do concurrent (i = 1:n, j = 1:n)
    a(i, j) = b(i, j) * 2
  end do
  do concurrent (i = 1:n)
    do concurrent (j = 1:n)
      a(i, j) = a(i, j) + b(i, j)
    end do
  end do
  forall (i = 1:n, j = 1:n, b(i, j) > 3) a(i, j) = a(i, j) - i
  forall (i = 1:n)
    forall (j = 1:n)
      b(i, j) = a(i, j) + j
    end forall
  end forall
  forall (i = 2:n, j = 1:n) a(i, j) = a(i - 1, j)
end
program main
  real :: a(5, 5), b(5, 5)
  b = reshape([(i, i = 1, 25)], shape(b))
  call rows(5, a, b)
  print *, a, b
end
"""


def test_they_are_interchanged_unless_a_forall_reads_what_it_stores(tmp_path):
    with patch.dict(AT_LOOPS, {"scalarise": AT_LOOPS["scalarise"]}, clear=True):
        kernel = kernel_in(tmp_path / "rows.f90", PROGRAM)
    plain = [it for it in kernel.findings.mutations if it.title == "write as loops + interchange to j, i"]
    assert sorted(it.line for it in plain) == [4, 7, 12, 13]
    outputs = []
    for text in (PROGRAM, kernel.after(*plain)):
        (tmp_path / "rows.f90").write_text(text)
        run(tmp_path, "gfortran", "rows.f90", "-o", "rows")
        outputs.append(run(tmp_path, "./rows"))
    assert outputs[0] == outputs[1]
