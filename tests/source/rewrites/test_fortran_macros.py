"""A number that a macro of Fortran's preprocessor stands for may be another in the next build."""

from unittest.mock import patch

from hotloop.source.ir.editing import descendants, numeral, shifted
from hotloop.source.ir.expressions import Literal
from hotloop.source.strategies.registry import AT_LOOPS
from tests.source.rewrites.kernels import kernel_in

ROUTINE = """\
#define SHIFT 0
#define BACK (-1)
#define SIDE 40
subroutine f(n, a, b)
  real a(n), b(SIDE, 3)
  do i = 2, n
    a(i + SHIFT) = a(i) + b(i + BACK, 1)
  end do
end
"""


def test_macros_are_named_constants(tmp_path):
    with patch.dict(AT_LOOPS, {"parallelize": AT_LOOPS["parallelize"]}, clear=True):
        kernel = kernel_in(tmp_path / "f.F90", ROUTINE, 6)
    (change,) = kernel.offers("parallelize")
    assert change.assumptions
    (routine,) = kernel.source.routines
    (loop,) = routine.body
    later = shifted(loop.body, loop.bounds.index, 1)
    assert {"SHIFT", "BACK"} <= {it.name for it in descendants(later) if isinstance(it, Literal)}
    assert [numeral(it) for it in routine.arguments[2].shape[0]] == [1, None]
