"""Loops whose headers come from macros are changed like any others, and keep their macros where they can."""

import re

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
#define INDEX long
#define TYPED for (INDEX i = 0; i < N; i++) for (INDEX j = 0; j < N; j++)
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
void typed(void) { TYPED a[j][i] += b[i][0]; }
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
    assert "tile 8×8" in found.titles("to_last")
    assert found.titles("typed") == ["interchange to j, i"]
    assert found.titles("wet") == found.titles("some") == []
    assert "the macro SOME at line 32 may be other code" in found.reasons()


NESTED = """\
#include <math.h>
#include <stdio.h>
#define N 12
#ifndef LAST
#define LAST N
#endif
#ifndef LOOSE
#define LOOSE N - 1
#endif
#ifndef NUMBERS
#define NUMBERS 13 - 2
#endif
#ifndef VARYING
#define VARYING n
#endif
#define EACH(k, end) for (int k = 0; k < 2 * end; k++)
#define BOTH for (int i = 0; i < N; i++) for (int j = 0; j < LAST; j++)
#define AT(i, j) ((j) * 3 * LAST + (i) + N)
double pool[9000], v[99];
void both(int n, double *p, double *q) { BOTH p[j * 50 + i] += q[j * 50 + i]; }
void indexed(int n, double *p, double *q) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) p[AT(i, j)] += q[AT(i, j)];
}
void shifted(int n, double *p, double *q) { EACH(i, LAST) v[i + 2 * N] = v[i] + 1; }
"""
SHAPES = {
    "guard": "EACH(i, END) for (int j = 0; j < 9; j++) p[j * 50 + i] += q[j * 50 + i];",
    "table": "for (int j = 0; j < 9; j++) EACH(i, END) pool[j * 50 + i] += exp(v[i]);",
    "edge": "EACH(i, END) v[i] += i > 0 ? pool[i - 1] : 1;",
}
OTHER_VALUES = "-DLAST=20", "-DLOOSE=20", "-DNUMBERS=20", "-DVARYING=20"


def test_no_patch_names_what_a_nested_macro_stands_for(tmp_path, monkeypatch):
    routines = {
        f"{shape}_{end.lower()}": text.replace("END", end)
        for shape, text in SHAPES.items()
        for end in ("LAST", "LOOSE", "NUMBERS", "VARYING")
    }
    text = NESTED + "".join(
        f"void {a}(int n, double *p, double *q) {{\n  {b}\n}}\n" for a, b in routines.items()
    )
    calls = " ".join(f"{it}(12, pool + k, pool + 430);" for it in ("both", "indexed", "shifted", *routines))
    text += f"""int main(void) {{
      for (int k = 0; k < 1600; k += 7) {{
        for (int i = 0; i < 9000; i++) pool[i] = v[i % 99] = 1.0 / (i + 1);
        {calls}
        double sum = 0;
        for (int i = 0; i < 9000; i++) sum += pool[i] + v[i % 99];
        printf("%a\\n", sum);
      }}
    }}"""
    found = offered(
        tmp_path, monkeypatch, {"nested.c": text}, ["interchange", "tabulate", "uncollapse", "simd"]
    )
    changes = [it for it in found.best_of_each() if it not in found.in_routine("main")]

    def added(name):
        return "\n".join(re.findall(r"^\+.*", found.diff(*set(found.in_routine(name)) & set(changes)), re.M))

    for name in ("both", "indexed", "guard_last", "table_last", "edge_last"):
        assert "LAST" in re.sub(r"EACH\(i, LAST\)|for \(int j = 0; j < LAST", "", added(name)), name
    for name in routines:
        assert not re.search(r"\b(N|13)\b|[^t] n\b", added(name)), added(name)
    assert all(it.assumptions for it in found.in_routine("shifted"))
    options = ("-O1", "-fopenmp", *OTHER_VALUES)
    assert found.output(*changes, options=options) == found.output(options=options)
