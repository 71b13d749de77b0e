"""Nests that use arrays only under a condition, and shared loops that belong innermost."""

from tests.source.rewrites.programs import is_golden, offered

FLOOD = """\
#include <stdio.h>
struct flood { int nx, ny; double *depth, *peak; };
void record(struct flood *f) {
  for (int i = 0; i < f->nx; i++)
    for (int j = 0; j < f->ny; j++)
      if (f->depth[j * f->nx + i] > 0.1) f->peak[j * f->nx + i] += 1;
}
void by_choice(int n, double *p, struct flood *f) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) p[j * n + i] += f ? f->depth[j * n + i] : 1;
}
void by_else_if(int n, double *p, struct flood *f) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (!f) p[j * n + i] = 1; else if (f->depth[j * n + i] > 0) p[j * n + i] = 2;
}
void by_if(int n, double *p, struct flood *f) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (f) p[j * n + i] += f->depth[j * n + i];
}
static double depth_at(struct flood *f, int k) { if (!f) return 0; return f->depth[k]; }
void by_callee(int n, double *p, struct flood *f) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) p[j * n + i] += depth_at(f, j * n + i);
}
double column[40][150];
void downward(int nx, int nz) {
#pragma omp parallel for
  for (int i = 0; i < nx; i++)
    for (int k = 1; k < nz; k++)
      column[k][i] = column[k - 1][i] / 3 + i;
}
int main(void) {
  static double cells[60];
  for (int k = 0; k < 60; k++) cells[k] = 0.01 * k;
  struct flood apart = {5, 4, cells, cells + 20}, overlapping = {5, 4, cells + 3, cells}, dry = {2, 2, cells + 5, 0};
  record(&dry), record(&apart), record(&overlapping), downward(150, 40);
  for (int k = 0; k < 150; k++) printf("%a %a\\n", cells[k % 60], column[39][k]);
}
"""


def test_changes_and_traps(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"flood.c": FLOOD}, ["interchange"])
    assert [it.title for it in found.mutations] == [
        "interchange to j, i",
        "strip-mine i + interchange to k, i",
    ]
    assert is_golden(found.diff(*found.mutations), "masked-loops")
    assert found.output(*found.mutations) == found.output()


COLUMNS = """\
program columns
  real(8) :: t(150, 40), x
  integer :: i, k
  t = 1
  !$omp parallel do private(x)
  do i = 1, 150
    do k = 2, 40
      x = t(i, k - 1) / 3
      t(i, k) = x + i
    end do
  end do
  !$omp end parallel do
  print '(z16)', t(:, 40)
end
"""


def test_strips_in_fortran(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"columns.f90": COLUMNS}, ["interchange"])
    (change,) = found.mutations
    assert change.title == "strip-mine i + interchange to k, i"
    assert found.output(change) == found.output()


PLANES = """\
double v[4][90][90];
static void cell(int i, int j) { for (int m = 0; m < 4; m++) v[m][j][i] *= 2; }
void rows(void) { for (int j = 0; j < 90; j++) for (int i = 0; i < 90; i++) cell(i, j); }
void columns(void) { for (int i = 0; i < 90; i++) for (int j = 0; j < 90; j++) cell(i, j); }
"""


def test_a_loop_in_a_callee_does_not_hide_the_better_order(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"planes.c": PLANES}, ["interchange"])
    (worse,), (better,) = map(found.in_routine, ("rows", "columns"))
    assert worse.gain < 0 < better.gain
