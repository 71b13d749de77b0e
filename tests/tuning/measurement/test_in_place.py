"""Several versions of each hot nest in one program."""

import math
import subprocess

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.progress import SILENT
from hotloop.lab.recipe import Recipe
from hotloop.lab.versions.dispatch import NestVersion, version_of, whole_statement, with_switches
from hotloop.lab.versions.timing import time_versions
from hotloop.project.loading import load_project
from hotloop.results.tuning.journal import read_trials
from tests.projects import write_project

C = r"""#include <stdio.h>
#define N 1024
static float a[N][N], b[N][N];
int main(void) {
    for (int t = 0; t < 12; t++) {
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++)
                a[i][j] += 111;
#pragma omp parallel for
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++)
                b[i][j] += 222;
    }
    printf("%g %g\n", a[3][5], b[7][9]);
}
"""
FORTRAN = """      program p
      real a(1024, 1024), b(1024, 1024)
      integer t, i, j
      save a, b
      do t = 1, 12
      if (a(1, 1) + b(1, 1) < 0) print *, t
      do i = 1, 1024
      do j = 1, 1024
      a(i, j) = a(i, j) + 111 + 1.000000000 * a(i, j) - 1.00000 * a(i,j)
      end do
      end do
      do i = 1, 1024
      do j = 1, 1024
      b(i, j) = b(i, j) + 222
      end do
      end do
      end do
      print *, a(3, 5), b(7, 9)
      end
"""


@pytest.mark.parametrize(("name", "text", "compiler"), [("a.c", C, "gcc"), ("a.f", FORTRAN, "gfortran")])
def test_one_trial_times_the_candidates_of_every_nest(tmp_path, name, text, compiler):
    settings = {"build": f"{compiler} -O1 -fopenmp {name}", "run": "./a.out", "env": {"OMP_NUM_THREADS": "1"}}
    write_project(tmp_path, {name: text}, **settings)
    options = {"space": "loops", "trials": 3, "repetitions": 1, "threshold": 99, "progress": SILENT}
    hotloop.tune(tmp_path, **options)
    first = next(it for it in read_trials(tmp_path / ".hotloop" / "journal.jsonl") if it.parts)
    best = {}
    for dimension, _, gain, _ in first.parts:
        best[dimension] = max(gain, best.get(dimension, -math.inf))
    assert len(first.parts) >= 6
    assert len(best) == 2
    assert min(best.values()) > 0.05
    assert hotloop.tune(tmp_path, **options).trials.new == 0


# Each version adds its own amount, and the clock that the library reads goes by the sum.
TEAM = b"""#include <stdio.h>
#include <time.h>
static long spent;
int clock_gettime(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){1, spent};
    return 0;
}
int main(void) {
#pragma omp parallel num_threads(2)
    for (int step = 0; step < CALLS; step++) {
#pragma omp master
        spent += 1000;
#pragma omp barrier
    }
    puts("done");
}
"""


@pytest.mark.parametrize("calls", [2, 3000])
def test_each_version_gets_its_own_time_also_when_rounds_span_runs(tmp_path, calls):
    build = f"gcc -fopenmp -rdynamic -DCALLS={calls} a.c"
    write_project(tmp_path, {"a.c": TEAM.decode()}, build=build, run="./a.out")
    lines = TEAM.splitlines(keepends=True)
    start = lines.index(b"#pragma omp master\n")
    others = [NestVersion([lines[start], b"spent += %d;\n" % amount]) for amount in (500, 2000)]
    text = with_switches(lines, [(0, start, start + 2, others)], is_fortran=False)
    with open_bench(load_project(tmp_path)) as bench:
        timings = time_versions(bench, Recipe({"a.c": text}), [3])
    assert {it.version: round(it.ratio, 6) for it in timings} == {1: 0.5, 2: 2.0}
    assert min(it.rounds for it in timings) >= 5


def test_a_fortran_version_brings_its_declarations_and_keeps_its_directives(tmp_path):
    base = """program p
  implicit none
  integer :: i, a(8)
  !$omp parallel
  !$omp do
  rows: do i = 1, 8
    a(i) = i
  end do rows
  !$omp end do
  !$omp end parallel
  print *, sum(a)
end program
"""
    changed = (
        base.replace("a(8)\n", "a(8)\n  integer :: ii\n")
        .replace("i = 1", "ii = 1")
        .replace("(i) = i", "(ii) = ii")
    )
    lines = base.encode().splitlines(keepends=True)
    start, end = whole_statement(lines, 3, 8, is_fortran=True)
    version = version_of(lines, start, end, changed.encode().splitlines(keepends=True), is_fortran=True)
    (tmp_path / "a.f90").write_bytes(with_switches(lines, [(0, start, end, [version])], is_fortran=True))
    subprocess.run(["gfortran", "-fopenmp", "-fsyntax-only", "a.f90"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "changed", [b"x;\nloop2;\nother;\n", b"y;\nloop2;\nz;\n", b"x;\nagain: loop2;\nz;\n"]
)
def test_a_change_beyond_its_nest_or_with_a_label_is_no_version(changed):
    base = [b"x;\n", b"loop;\n", b"z;\n"]
    assert version_of(base, 1, 2, changed.splitlines(keepends=True), is_fortran=False) is None
