"""Further steps on top of a change."""

from hotloop.source.extension import extensions
from hotloop.source.legality.verdicts import Legality
from hotloop.source.verification import faults_of
from tests.source.rewrites.kernels import c_kernel, differing

COLUMNS = """
for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
        p[i * n + j] = q[i * n + j] + A[j][i];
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
