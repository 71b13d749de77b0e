"""Patches read as their authors would have written them. `golden/` holds each as a diff."""

from pathlib import Path

import pytest

from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.rewrites.kernels import Kernel, kernel_in

GOLDEN = Path(__file__).parent / "golden"

PRODUCT = """\
#define N 100
double A[N][N], B[N][N], C[N][N];
void product(float scale)
{
\tint i, j, k;
#pragma omp parallel for default(none) shared(A, B, C, scale) private(j, k) /* by rows */
\tfor(i=0; i<N; i++)
\t{
\t\t/* each column */
\t\tfor(j=0; j<N; j++)
\t\t\tfor(k=0; k<=N-1; k++) /* dot product */
\t\t\t\tC[i][j] += scale*A[i][k]*B[k][j];
\t}
}
"""

SUMS = """\
void sums(int n, int m, const double *a, const double *x, double *y) {
    for (int j = 0; j < m; ++j) {
        double sum = 0.0;  // of column j
        for (int i = 0; i < n; ++i) {
            sum += a[i * m + j] * x[i];
        }
        y[j] = sum;
    }
}
"""

TRIANGLE = """\
double L[64][64], x[64], y[64];
void solve(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      L[j][i] *= 2;
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++)
      y[i] += L[i][j] * x[j];
  // Scale.
  for (int i = 0; i < 64; i++)
    y[i] /= 2;
}
"""

COLUMNS = """\
subroutine columns(n, a)
  implicit none
  integer :: n, i, j
  real :: a(n, n)
  do i = 1, n  ! rows
    do j = 1, n
      a(i, j) = 2 * a(i, j)
    end do
  end do
end subroutine
"""

PATCHES = {
    "interchange": ("a.c", PRODUCT, 10, "interchange to k, j"),
    "tile-under-a-directive": ("a.c", PRODUCT, 7, "tile 16×16×16"),
    "collapse": ("a.c", PRODUCT, 7, "collapse(2)"),
    "firstprivate": ("a.c", PRODUCT, 7, "firstprivate(scale)"),
    "simd": ("a.c", PRODUCT, 10, "simd"),
    "accumulate": ("a.c", SUMS, 2, "accumulate in place + distribute + interchange to i, j"),
    "triangle": ("a.c", TRIANGLE, 3, "interchange to j, i"),
    "whole-tiles": ("a.c", TRIANGLE, 6, "tile 32×32"),
    "jam-with-no-rest": ("a.c", TRIANGLE, 6, "unroll-and-jam i by 4 + scalar-replacement"),
    "fuse": ("a.c", TRIANGLE, 6, "fuse with line 10"),
    "fortran-tile": ("a.f90", COLUMNS, 5, "tile 8×8"),
}


def patched(folder, name, newline="\n"):
    file, text, line, title = PATCHES[name]
    path = folder / file
    path.write_bytes(text.replace("\n", newline).encode())
    (source,) = read_unbuilt([path], folder)
    found = find_mutations(Program((Reading(source),)), file, wanted=lambda span: span.line == line)
    (mutation,) = (it for it in found.mutations if (it.line, it.title) == (line, title))
    assert faults_of([mutation]) == {}
    kernel = Kernel(source, found)
    return kernel, mutation


@pytest.mark.parametrize("name", PATCHES)
def test_golden_diff(tmp_path, name):
    kernel, mutation = patched(tmp_path, name)
    assert kernel.diff(mutation) == (GOLDEN / f"{name}.diff").read_text()


@pytest.mark.parametrize(
    "name", ["tile-under-a-directive", "accumulate", "jam-with-no-rest", "fuse", "fortran-tile"]
)
def test_line_ends_are_kept(tmp_path, name):
    kernel, mutation = patched(tmp_path, name)
    windows, same = patched(tmp_path, name, "\r\n")
    assert windows.after(same) == kernel.after(mutation).replace("\n", "\r\n")


def test_the_papers_conflicts(tmp_path):
    cube = PRODUCT.replace("C[i][j] +=", "C[i][j][k] +=").replace("C[N][N]", "C[N][N][N]")
    kernel = kernel_in(tmp_path / "a.c", cube, 7)
    (inner_simd,), (outer_simd,) = kernel.offers("simd", 4), kernel.offers("simd")
    tile = kernel.titled("tile 8×8×8")
    assert tile.conflicts(inner_simd)
    assert kernel.titled("collapse(2)").conflicts(inner_simd)
    assert outer_simd.conflicts(kernel.titled("tile 8×8"))
    assert outer_simd.conflicts(inner_simd)
    assert not tile.conflicts(kernel.titled("firstprivate(scale)"))


def test_an_array_assignment_as_a_loop_is_empty_for_an_empty_array_from_zero(tmp_path):
    text = """\
subroutine rows(n, m, a, b)
  integer :: n, m, k
  real :: a(m, 0:n), b(m, 0:n)
  do k = 1, m
    a(k, :) = a(k, :) + b(k, :)
  end do
end subroutine
"""
    kernel = kernel_in(tmp_path / "rows.f90", text)
    changes = [it for it in kernel.findings.mutations if "write as loops" in it.verbs]
    assert changes
    assert not any("ubound" in kernel.after(it) for it in changes)
