"""Compiles and runs each sound change to a kernel, and compares every bit with the original's."""

from types import SimpleNamespace

import pytest

from hotloop.source.emit.edits import Edit
from tests.source.rewrites.kernels import c_kernel, differing, sound

EACH = "for (int i = 1; i < n; i++)"
PARALLEL = "#pragma omp parallel for\n"

KERNELS = {
    "product under default(none)": (
        """
  int i, j, k;
#pragma omp parallel for default(none) shared(A, B, C, n) private(j, k)
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];""",
        {"collapse", "tile", "interchange", "unroll-and-jam", "firstprivate", "schedule", "simd"},
    ),
    "product with a scalar sum": (
        """
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += A[i][k] * q[k * n + j];
      r[i][j] = 2 * sum;
    }""",
        {"accumulate", "distribute", "interchange"},
    ),
    "triangle": (
        """
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j <= n; j++)
      for (int k = 0; k < j; k++)
        C[k][j] = C[k][j] / 2 + A[k][i];""",
        {"tile", "interchange"},
    ),
    "triangular solve": (
        """
  for (int i = 0; i < n; i++) {
    double w = b[i];
    for (int j = 0; j < i; j++)
      w -= A[i][j] * a[j];
    a[i] = w / C[i][i];
  }
  for (int i = 1; i < n; i++) {
    for (int k = 0; k <= i - 1; k++) p[i] -= B[i][k] * p[k];
    p[i] /= 3;
  }""",
        {"unroll-and-jam"},
    ),
    "neighbours": (
        """
  for (int step = 0; step < 2; step++) {
    for (int i = 1; i < n; i++)
      for (int j = 0; j < n; j++) A[i][j] += q[j];
    // the second pass
    for (int i = 1; i < n; i++)
      for (int j = 0; j < n; j++) { p[i * n + j] = A[i - 1][j] + A[i][j]; }
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] *= 2;
#pragma omp parallel for
  for (int i = 0; i < n; i++) b[i] += a[i];""",
        {"fuse", "one"},
    ),
    "turns and barriers": (
        """
  int bins[3] = {0};
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp critical
    {
      bins[i % 3] += i;
    }
  }
  count = bins[0] + 3 * bins[1] + 7 * bins[2];
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++) a[i] = A[i][i];
#pragma omp for
    for (int i = 0; i < n; i++) b[i] = A[0][i];
  }""",
        {"critical", "nowait"},
    ),
    "falling and unsigned": (
        """
  for (unsigned j = 0; j < n; j++)
    for (int i = n - 1; i > 0; i -= 2)
      A[i][j] = A[i + 2][j] / 3 + b[j];""",
        {"tile", "interchange", "parallel"},
    ),
    "recurrence in scalars": (
        """
  double last;
  for (int i = 0; i < n; i++) {
    last = a[i];
    for (int j = 0; j < n; j++) {
      A[i][j] = last * 0.5 + B[i][j]; // filter
      last = A[i][j];
    }
    b[i] = last;
  }""",
        {"unroll-and-jam", "parallel"},
    ),
    "two products with a vector": (
        """
  for (int i = 0; i < n; i++) {
    p[i] = 0;
    for (int j = 0; j < n; j++) {
      q[j] = q[j] + a[i] * A[i][j];
      p[i] = p[i] + A[i][j] * b[j];
    }
  }""",
        {"scalar-replacement", "unroll-and-jam"},
    ),
    "loops on one line under an if": (
        """
  if (n > 1) for (int j = 0; j < n; j++) { a[j] = 0; for (int i = 0; i < n; i++) a[j] += A[i][j]; } else s = 3;""",
        {"distribute", "interchange"},
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_sound_changes_keep_every_bit(tmp_path, name):
    body, steps = KERNELS[name]
    kernel = c_kernel(tmp_path, body)
    by_steps = {
        (it.line, it.kind, *(step.split()[0].split("(")[0] for step in it.title.split(" + "))): it
        for it in sound(kernel)
    }
    assert steps <= {step for key in by_steps for step in key[1:]}
    assert differing(tmp_path, kernel, list(by_steps.values())) == []


@pytest.mark.parametrize(
    ("kind", "line", "body"),
    [
        ("unroll-and-jam", 0, f"{EACH} {{ for (int k = 0; k < i; k++) a[i] += a[i - 1 - k]; a[i] /= 30; }}"),
        ("fuse", 0, f"{EACH} a[i] = 1;\n{EACH} b[i] = a[i + 1];"),
        ("fuse", 1, f"double t = 0;\n{EACH} t = a[i];\n{EACH} a[i] = t;"),
        ("fuse", 1, f"{PARALLEL}{EACH} a[i] = 1;\n{PARALLEL}{EACH} b[i] = a[i - 1];"),
        ("nowait", 2, f"{{\n#pragma omp for\n{EACH} a[i] = 1;\n#pragma omp for\n{EACH} b[i] = a[n - i]; }}"),
        ("atomic", 1, f"{PARALLEL}{EACH} {{\n#pragma omp critical\ncount += idx[count % 3]; }}"),
        ("reduction", 1, f"{PARALLEL}{EACH} {{\n#pragma omp critical\ns += a[i]; }}"),
        (
            "interchange",
            0,
            f"{EACH} {{ double t = 0; for (int k = 0; k < n; k++) t += A[k][i] * a[k]; a[i] = t; }}",
        ),
    ],
)
def test_wrong_changes_are_not_offered(tmp_path, kind, line, body):
    assert not c_kernel(tmp_path, body).offers(kind, line)


def test_the_comparison_notices_a_wrong_change(tmp_path):
    kernel = c_kernel(tmp_path, "for (int i = 0; i < n; i++) a[i] = b[i];")
    at = kernel.source.text.index(b"i < n")
    wrong = SimpleNamespace(title="simd", edits=(Edit(at, at + 5, b"i < n - 1"),))
    assert differing(tmp_path, kernel, [wrong]) == ["simd"]
