"""Further steps on top of a change."""

import pytest

from hotloop.source.enumeration import find_mutations
from hotloop.source.extension import extensions
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import RefusalError
from hotloop.source.transforms.loops.distribute import Distribute
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.rewrites.kernels import c_kernel, differing, kernel_in

COLUMNS = """
for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
        p[i * n + j] = q[i * n + j] + A[j][i];
"""
BLENDS = """\
module blends
contains
  function blend(c, x) result(v)
    real, intent(in) :: c(4), x
    real :: v, t
    t = 1 - x
    v = t * c(1) + x * c(2)
  end function
end module
"""
WALK = """\
subroutine walk(n, table, total)
  use blends
  integer :: n, p, k, i
  real :: table(64, 4), rows(4), total, x
  do p = 1, n
    x = 1.0 / p
    i = int(x * 50)
    do k = 1, 4
      rows(k) = blend(table(i + k, :), x)
    end do
    total = total + blend(rows, x)
  end do
end subroutine
"""


def test_an_extension_starts_with_its_parent_and_keeps_every_bit(tmp_path):
    kernel = c_kernel(tmp_path, COLUMNS)
    parent = min(kernel.offers("interchange"), key=lambda it: len(it.script))
    longer = extensions(parent)[:6]
    assert longer
    assert not faults_of(longer)
    for it in longer:
        assert it.script[: len(parent.script)] == parent.script != it.script
        assert it.legality is Legality.ASSUMED
        assert it.conflicts(parent)
        assert kernel.after(it).count("else") == 1
    assert not differing(tmp_path, kernel, longer)


def test_an_extension_does_not_break_a_dependence(tmp_path):
    kernel = c_kernel(
        tmp_path,
        "for (int j = 1; j < n; j++)\n  for (int i = 0; i < n; i++)\n    A[i][j] = A[i][j - 1] + B[i][j];",
    )
    parent = min(kernel.offers("interchange"), key=lambda it: len(it.script))
    longer = extensions(parent)
    assert longer
    assert not differing(tmp_path, kernel, longer)


def test_a_loop_whose_body_an_earlier_step_put_into_a_scope_is_not_split_without_end(tmp_path):
    (tmp_path / "blends.f90").write_text(BLENDS)
    (tmp_path / "walk.f90").write_text(WALK)
    sources = read_unbuilt([tmp_path / "blends.f90", tmp_path / "walk.f90"], tmp_path)
    found = find_mutations(Program(tuple(map(Reading, sources))), "walk.f90")
    parent = next(it for it in found.mutations if it.line == 5 and it.verbs == ("inline",))
    assert all(len(it.script) < 20 for it in extensions(parent))
    with pytest.raises(RefusalError, match="a scope of their own"):
        parent.drafts[0].then(Distribute((1,)), parent.drafts[0].new_statements[0])


def test_a_change_that_the_ir_does_not_show_is_not_extended(tmp_path):
    text = """\
#include <stdlib.h>
double out[64][64];
void fill(int n) {
    for (int i = 0; i < 64; i++) out[0][i] *= 2;
    double *work = malloc(n * sizeof(double));
    for (int i = 0; i < n; i++) work[i] = i;
    out[1][1] = work[n / 2];
    free(work);
}
"""
    kernel = kernel_in(tmp_path / "fill.c", text)
    parent = next(it for it in kernel.findings.mutations if it.kind == "scratch")
    assert extensions(parent) == []


def test_analysis_stops_when_the_time_is_up(tmp_path):
    kernel = c_kernel(tmp_path, COLUMNS, has_time=lambda: False)
    assert not kernel.findings.mutations
    assert "no time to analyse" in kernel.reasons("interchange")
