"""The golden diffs and the traps of transforms that have no program of their own. Each trap is a small edit."""

from dataclasses import dataclass
from unittest.mock import patch

import pytest

from hotloop.source.legality.sites import Allowances, Site
from tests.source.rewrites.programs import is_golden, offered

HEAD = "#include <math.h>\ndouble A[64][64], a[64], b[4096];\n\nvoid kernel(int n, int k) {\n"
SHARED = "#pragma omp parallel for"


@dataclass(frozen=True)
class Example:
    kind: str
    step: str
    text: str
    traps: tuple[tuple[str, str], ...]
    """What to replace, and by what, to make the step wrong."""
    file: str = "a.c"


def kernel(*lines):
    return HEAD + "".join(f"{'    ' * (it[0] != '#')}{it}\n" for it in lines) + "}\n"


ROWS, COLUMNS = "for (int i = 1; i < n; i++)", "    for (int j = 1; j < n; j++)"
FISSION = kernel(
    f"{ROWS} {{",
    "    double x = a[i] / A[0][i] + A[1][i] / A[2][i];",
    "    b[i] = exp(x) * 8;",
    "}",
)
EXAMPLES = {
    "skew": Example(
        "skew",
        "Skew",
        kernel(ROWS, COLUMNS, "        A[i][j] = (A[i][j - 1] + A[i - 1][j + 1] + A[i][j]) / 3;"),
        (("[j + 1]", "[j + k]"), ("[j + 1]", "[n - j]")),
    ),
    "split": Example(
        "split",
        "Split",
        kernel(
            "for (k = 0; k < n; k++)", "    for (int j = 0; j < n; j++)", "        a[j] -= a[k] * A[k][j];"
        ),
        (("a[k] *", "a[k] * a[j - 1] *"),),
    ),
    "restrict": Example(
        "restrict",
        "Restrict",
        "static void add(int n, double *y, const double *x) {\n"
        "    for (int i = 0; i < n; i++)\n        y[i] += x[i];\n}\n"
        "double a[64], b[64];\nvoid kernel(int n) { add(n, a, b); }\n",
        (("n, a, b", "n, a + 1, a"), ("static ", "")),
    ),
    "substitute": Example(
        "substitute",
        "SubstituteCounter",
        kernel("for (int i = 0; i < n; i++)", "    b[k++] = a[i];"),
        (("b[k++]", "if (a[i] > 0) b[k++]"),),
    ),
    "triangular-jam": Example(
        "distribute",
        "TriangularJam",
        kernel(
            f"{ROWS} {{",
            "    for (int j = 0; j < i; j++)",
            "        a[i] -= A[i][j] * a[j];",
            "    a[i] /= 3;",
            "}",
        ),
        (("a[j]", "a[i - 1 - j]"), ("j < i", "j < 2 * i")),
    ),
    "scalar-expansion": Example(
        "expand",
        "Expand",
        kernel(
            f"{ROWS} {{",
            "    double last = 0;",
            f"{COLUMNS} {{",
            "        last = A[j][i] + last / 2;",
            "        A[j][i] = last;",
            "    }",
            "}",
        ),
        (("= A[j][i]", "= A[j + 1][i - 1]"), ("last / 2", "last / sizeof(last)")),
    ),
    "fission": Example(
        "uncollapse", "Distribute", FISSION, (("* 8", "* sizeof(x)"), ("a[i] /", "b[i - 1] /"))
    ),
    "shared-reciprocal": Example(
        "reciprocal",
        "SharedReciprocal",
        kernel(
            f"{ROWS} {{",
            "    double r = a[i];",
            "    A[0][i] = b[i] / r;",
            "    A[1][i] = 2 / r + b[i] / r;",
            "}",
        ),
        (("double r", "float r"),),
    ),
    "parallelize": Example(
        "parallelize", "Parallelize", kernel(ROWS, "    a[i] += b[i];"), (("b[i]", "a[i - 1]"),)
    ),
    "merge": Example(
        "nowait",
        "Merge",
        kernel(SHARED, f"{ROWS} a[i] = 1;", SHARED, f"{ROWS} b[i] = a[n - i];"),
        ((f"{SHARED}\n    {ROWS} b", f"{SHARED} num_threads(2)\n    {ROWS} b"),),
    ),
    "nowait": Example(
        "nowait",
        "Nowait",
        kernel(
            "#pragma omp parallel",
            "{",
            "#pragma omp for",
            f"{ROWS} a[i] = 1;",
            "#pragma omp for",
            f"{ROWS} b[i] = 2;",
            "}",
        ),
        (("= 2", "= a[n - i]"),),
    ),
    "atomic": Example(
        "atomic",
        "CriticalToAtomic",
        kernel(
            "int sum = 0;", SHARED, f"{ROWS} {{", "#pragma omp critical", "    sum += i;", "}", "a[0] = sum;"
        ),
        (("+= i", "+= sum % 3"),),
    ),
    "nonmonotonic": Example(
        "nonmonotonic",
        "Nonmonotonic",
        kernel(f"{SHARED} schedule(dynamic)", f"{ROWS} a[i] = k + i;"),
        (("(dynamic)", "(dynamic) ordered"), ("(dynamic)", "(monotonic: dynamic)")),
    ),
    "unroll": Example(
        "unroll",
        "Unroll",
        kernel("#pragma GCC unroll 4", f"{ROWS} {{ a[i] += b[i]; }}"),
        (("b[i];", "b[i]; if (a[i] < 0) break;"),),
    ),
    "masked": Example(
        "masked",
        "MasterToMasked",
        kernel("#pragma omp master", "a[0] = 1;"),
        (("omp master", "omp target\n#pragma omp master"),),
    ),
    "scalarise": Example(
        "scalarise",
        "Scalarise",
        "subroutine rows(n, a, b)\n  integer :: n, i\n  real :: a(n, n), b(n, n)\n"
        "  do i = 1, n\n    b(i, 2:n) = 2 * a(i, 1:n - 1)\n  end do\nend subroutine\n",
        (("* a(", "* b("),),
        "a.f90",
    ),
}


def with_step(folder, monkeypatch, example, text):
    allowances = Allowances(reorder=example.kind == "reciprocal")
    with patch.object(Site, "honours", lambda *_: True):
        found = offered(folder, monkeypatch, {example.file: text}, [example.kind], allowances=allowances)
    steps = ((it, [type(step.transform).__name__ for step in it.script]) for it in found.mutations)
    return found, [it for it, names in steps if example.step in names]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_shortest_patch_and_the_traps(tmp_path, monkeypatch, name):
    example = EXAMPLES[name]
    found, changes = with_step(tmp_path, monkeypatch, example, example.text)
    assert is_golden(found.diff(min(changes, key=lambda it: it.size)), f"steps/{name}")
    for old, new in example.traps:
        assert old in example.text
        found, changes = with_step(tmp_path, monkeypatch, example, example.text.replace(old, new))
        assert not changes, found.diff(changes[0])


@pytest.mark.parametrize(
    "use", ["* sizeof(x)", "* (2 * sizeof x)", "* BYTES", "; __typeof__(x) y = 2; b[i] *= y"]
)
def test_a_scalar_whose_type_is_asked_for_is_not_expanded(tmp_path, monkeypatch, use):
    text = "#define BYTES sizeof(x)\n" + FISSION.replace("* 8", use)
    found, changes = with_step(tmp_path, monkeypatch, EXAMPLES["fission"], text)
    assert not changes
    assert "needs the declaration of x" in found.reasons()
