"""Reductions, running counters, error exits and long bodies. Changes of their spelling are built and run."""

import os
import subprocess

import pytest

import hotloop
from tests.source.analysis.outcomes import outcome

C_KERNEL = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
double A[99][99], B[99][99];
int row, column;
static void die(const char *why) {{ fprintf(stderr, "%s\\n", why); exit(1); }}
double kernel(int n) {{
    double e = 0;
    int k = 0;
    {}
    return e + k;
}}
"""


def by_columns(body):
    return f"for (int j = 0; j < n; j++) /* here */\n for (int i = 0; i < n; i++) {{ {body} }}"


NEGATIVE = "if (A[i][j] < 0)"
COPY = "B[i][j] = A[i][j];"
INTERCHANGED = {
    "fmax": by_columns("e = fmax(e, fabs(A[i][j] - B[i][j]));"),
    "a test for the maximum": by_columns("double d = fabs(A[i][j]); if (d > e) e = d;"),
    "a choice of the maximum": by_columns("double d = fabs(A[i][j]); e = d > e ? d : e;"),
    "an error exit": by_columns(f'{NEGATIVE} {{ fprintf(stderr, "negative"); exit(1); }} {COPY}'),
    "an error exit in a callee": by_columns(f'{NEGATIVE} die("negative"); {COPY}'),
    "a running counter": by_columns("B[0][k++] = A[i][j];"),
    "a periodic neighbour": by_columns("B[i][j] = A[i][(j + 1) % n];"),
    "global indices": "for (column = 0; column < n; column++) /* here */\n"
    "for (row = 0; row < n; row++) B[row][column] = 0;",
}
KEPT_IN_ORDER = {
    "a sum": (by_columns("e += A[i][j];"), "reorder"),
    "a maximum that may be 0 or -0": (by_columns("if (A[i][j] > e) e = A[i][j];"), "reorder"),
    "a choice that a NaN resets": (by_columns("double d = fabs(A[i][j]); e = e > d ? e : d;"), "e "),
    "the place of a maximum": (by_columns("double d = fabs(A[i][j]); if (d > e) { e = d; k = i; }"), ""),
    "a message that tells where": (by_columns(f'{NEGATIVE} {{ printf("%d", i); exit(1); }} {COPY}'), ""),
    "a status that tells where": (by_columns(f"{NEGATIVE} exit(i); {COPY}"), "stop"),
    "two exits": (by_columns(f'{NEGATIVE} die("low"); if (A[i][j] > 9) die("high"); {COPY}'), "comes first"),
    "a counter under a condition": (by_columns(f"{NEGATIVE} B[0][k++] = A[i][j];"), "k "),
    "a counter that a jump passes": (by_columns(f"{NEGATIVE} continue; B[0][k++] = A[i][j];"), "k "),
    "a counter in one arm of a choice": (by_columns("B[i][j] = A[i][j] < 0 ? k++ : 0;"), "k "),
    "a global index that is read": (INTERCHANGED["global indices"] + "k = row;", "row"),
}


@pytest.mark.parametrize("body", INTERCHANGED.values(), ids=INTERCHANGED)
def test_idioms_in_c(tmp_path, body):
    assert outcome(tmp_path, kernel_c=C_KERNEL.format(body)).proves("interchange")


@pytest.mark.parametrize(("body", "because"), KEPT_IN_ORDER.values(), ids=KEPT_IN_ORDER)
def test_their_traps(tmp_path, body, because):
    assert outcome(tmp_path, kernel_c=C_KERNEL.format(body)).refuses("interchange", because)


def test_only_one_thread_may_take_an_error_exit(tmp_path):
    found = outcome(tmp_path, kernel_c=C_KERNEL.format(INTERCHANGED["an error exit in a callee"]))
    assert found.refuses("parallelize", "may stop the program")


@pytest.mark.parametrize(("stop", "is_proven"), [("error stop 'negative'", True), ("stop i", False)])
def test_error_exits_in_fortran(tmp_path, stop, is_proven):
    text = f"subroutine s(n, a)\nreal a(n, n)\ndo i = 1, n ! here\ndo j = 1, n\nif (a(i, j) < 0) {stop}\n"
    text += "a(i, j) = sqrt(a(i, j))\nend do\nend do\nend"
    assert outcome(tmp_path, s_f90=text).proves("interchange") == is_proven


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("A[j + {k}][i] += B[j][i];", None),
        ("A[j + {k}][i] += A[j][i + 1];", "one iteration reads"),
        ("A[{k} * j][i] += B[j][i];", "too many"),
    ],
)
def test_long_bodies(tmp_path, statement, reason):
    body = "\n".join(statement.format(k=k) for k in range(1, 121 if reason else 41))
    text = "double A[99999][99], B[99][99];\nvoid f(void) {\nfor (int i = 0; i < 98; i++) /* here */\n"
    found = outcome(tmp_path, f_c=f"{text}for (int j = 0; j < 99; j++) {{\n{body}\n}}\n}}")
    assert found.refuses("parallelize", reason) if reason else found.proves("parallelize")


COUNTERS = """\
#include <stdio.h>
static double a[40][40], packed[9000];
static long pack(int first, int n, double *out) {
    long k = 3;
    int back = 3999;
    for (int j = first; j < n; j++)
        for (int i = 2; i <= n; i++) {
            out[++k] = a[i][j];
            k += 1;
            packed[back--] = a[i][j] + k;
        }
    for (int j = first; j < n; j++)
        for (int i = 0; i < n; i++) out[k++] = a[i][j] - back;
    return k * 10000 + back;
}
int main(void) {
    static double other[9000];
    for (int q = 0; q != 1600; q = q + 1) a[q / 40][q % 40] = q % 37;
    for (int n = -1; n < 36; n += 6) {
        double sum = pack(1, n, other) + pack(9, n, packed + 1000);
        for (int q = 0; q != 9000; q = q + 1) sum += (other[q] + 3 * packed[q]) * q;
        printf("%.1f\\n", sum);
    }
}
"""
ARRAY_STATEMENTS = """\
module fields
contains
  subroutine rows(n, a, b)
    real(8), allocatable :: a(:, :)
    real(8) :: b(0:, -2:)
    do i = 1, n
      a(i, :) = 2 * a(i, :) + max(b(i, :), 9d0)
    end do
    do i = 1, n
      a(i, 5:n:2) = b(i, n:(n - 5) / 2 * (-1) + n:-1) - 1
    end do
    do i = 1, n
      a(i, 4:) = a(i, :31)
    end do
    do concurrent (i = 1:n, j = 3:n, i /= j)
      a(i, j) = a(i, j) * b(i, j)
    end do
    do i = 1, n
      forall (j = 4:n) a(i, j) = a(i, j - 1)
    end do
  end subroutine
end module
use fields
real(8), allocatable :: a(:, :)
real(8) :: b(31, 30)
allocate(a(30, 3:32))
a = reshape([(mod(k, 17), k = 1, 900)], [30, 30])
b = reshape([(mod(k, 13), k = 1, 930)], [31, 30])
call rows(21, a, b)
print *, a
end
"""


def output(folder, name, text, diff=""):
    (folder / name).write_text(text)
    if diff:
        subprocess.run(["patch", "-s", name], input=diff, text=True, cwd=folder, check=True)
    compiler = "gcc" if name.endswith(".c") else "gfortran"
    subprocess.run([compiler, "-fopenmp", name, "-o", "app"], cwd=folder, check=True)
    env = {**os.environ, "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    return subprocess.run(["./app"], cwd=folder, check=True, capture_output=True, env=env).stdout


@pytest.mark.parametrize(
    ("name", "text", "step", "lines"),
    [("a.c", COUNTERS, "substitute", {7, 12, 13}), ("a.f90", ARRAY_STATEMENTS, "write as loops", {6, 9, 15})],
    ids=["counters", "array statements"],
)
def test_changes_of_spelling_keep_results(tmp_path, monkeypatch, name, text, step, lines):
    monkeypatch.chdir(tmp_path)
    expected = output(tmp_path, name, text)
    found = hotloop.mutations(name)
    assert not [it for it in found.refused if "fault to report" in it.reason]
    offers = {(it.line, it.kind): it for it in found.mutations if step in it.title}
    assert {line for line, _ in offers} == lines
    for offer in offers.values():
        assert output(tmp_path, name, text, offer.diff) == expected, offer.title
