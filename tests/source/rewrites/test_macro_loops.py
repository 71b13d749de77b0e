"""Loops whose headers come from macros are changed like any others, and keep their macros where they can."""

from tests.source.rewrites.programs import is_golden, offered

ZONES = """\
#include <stdio.h>
#define NG 2
#define N 24
#define LAST N
#define ILOOP for (int i = NG; i < N; i++)
#define JLOOP for (int j = NG; j < N; j++)
#define ACROSS ILOOP JLOOP
#define RANGE(low, high) for (int j = (low) + NG; j < (high); j++) \\
    for (int i = (low) + NG; i < (high); i++)
#define TO_LAST for (int i = 0; i < LAST; i++) for (int j = 0; j < LAST; j++)
#define WET ILOOP if (a[i][0] > 0.1) JLOOP
#ifdef HALF
#define SOME for (int i = 0; i < N / 2; i++)
#else
#define SOME for (int i = 0; i < N; i++)
#endif
double a[N][N], b[N][N];
void across(void) {
  ACROSS
    a[j][i] += b[j][i];
}
void collapsed(int n) {
#pragma omp parallel for collapse(2)
  RANGE(0, n) {
    b[j][i] = a[j][i] / 3;
  }
}
void to_last(void) { TO_LAST a[j][i] *= b[i][j]; }
void wet(void) { WET b[j][i] += 1; }
void some(void) { SOME JLOOP b[j][i] += 1; }
int main(void) {
  for (int k = 0; k < N * N; k++) a[k / N][k % N] = 1.0 / (k + 1), b[k / N][k % N] = k;
  across(), collapsed(N - 1), to_last(), wet(), some();
  for (int k = 0; k < N * N; k++) printf("%a %a\\n", a[k / N][k % N], b[k / N][k % N]);
}
"""


def test_changes_and_traps(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"zones.c": ZONES}, ["interchange", "tile", "uncollapse"])
    wanted = ("across", "interchange"), ("collapsed", "uncollapse")
    chosen = [next(it for it in found.in_routine(name) if it.kind == kind) for name, kind in wanted]
    assert is_golden(found.diff(*chosen), "macro-loops")
    assert found.output(*chosen) == found.output()
    assert "tile 8×8" in found.titles("across")
    # New bounds would say N where the macro says LAST.
    assert found.titles("to_last") == ["interchange to j, i"]
    assert found.titles("wet") == found.titles("some") == []
    assert "the macro SOME at line 30 may be other code" in found.reasons()
