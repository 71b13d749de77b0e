"""The iterations that pass a test are listed before their work is done, and every bit stays."""

import pytest

from tests.source.rewrites.programs import offered
from tests.source.rewrites.test_vectorising import PROGRAMS, check


@pytest.mark.parametrize("name", ["compact.c", "compact.f90"])
def test_changes_and_traps(tmp_path, monkeypatch, name):
    found = offered(tmp_path, monkeypatch, {name: (PROGRAMS / name).read_text()}, ["compact"])
    check(found, name.replace(".", "-"))


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ("for (auto i = 0; i < n; i++) if (x[i] > 0) t += log(x[i]);", "names no type"),
        ("for (int i = 0; i < n; i++) { double &s = x[i]; if (s > 0) t += log(s); }", "no plain number"),
        ("for (int i = 0; i < n; i++) if (x[i] > 0) { t += log(x[i]); if (t > 9) break; }", "break"),
    ],
)
def test_refusals(tmp_path, monkeypatch, loop, reason):
    text = f"#include <math.h>\ndouble f(int n, double *x) {{\n  double t = 0;\n  {loop}\n  return t;\n}}\n"
    found = offered(tmp_path, monkeypatch, {"f.cpp": text}, ["compact"])
    assert found.mutations == []
    assert reason in found.reasons()
