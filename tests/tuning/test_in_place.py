import json

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.profiling.profile import Profile, StackShare
from hotloop.lab.progress import SILENT
from hotloop.lab.reading import read_sources
from hotloop.project.loading import load_project
from hotloop.results.journal import read_trials
from hotloop.tuning.domain import Domain, point
from hotloop.tuning.nests import find_nests, stretches
from hotloop.tuning.spaces.source import SourcePolicy, source_space
from hotloop.tuning.union import Union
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
      do t = 1, 12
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
def test_nests_inside_a_time_loop_are_found_again_in_every_variant(tmp_path, name, text, compiler):
    write_project(tmp_path, {name: text}, build=f"{compiler} -fopenmp -c {name}", run="true")
    with open_bench(load_project(tmp_path)) as bench:
        readings = read_sources(bench, bench.original)
    hot = [n for n, line in enumerate(text.split("\n"), 1) if "111" in line or "222" in line]
    profile = Profile(1, 1.0, (), tuple(StackShare(((name, line),), 0.5) for line in hot))
    policy = SourcePolicy(frozenset({"loops", "openmp"}))
    space = source_space(readings.files, readings.compilations, policy, profile.within)
    nests = sorted(find_nests(space, Domain(tuple(space.dimensions)), profile), key=lambda nest: nest.start)
    assert len(nests) == 2
    union = Union([space])
    variants = [point(pair) for pair in zip(nests[0].hopes, reversed(nests[1].hopes), strict=False)]
    variants = list(filter(union.allows, variants))
    assert len(variants) > 3
    for variant in [(), *variants]:
        lines = union.realise(variant).files.get(name, text.encode()).decode().split("\n")
        found = stretches(nests, space, variant)
        first, second = (found[nest.name] for nest in nests)
        assert first.last < second.first
        owners = [
            [each.first <= n <= each.last for each in (first, second)] for n in range(1, len(lines) + 1)
        ]
        for line, owner in zip(lines, owners, strict=True):
            assert owner == [True, False] or "111" not in line
            assert owner == [False, True] or "222" not in line
            assert any(owner) or "omp" not in line
            assert not any(owner) or not any(mark in line for mark in ("print", "t < 12", "do t ="))


def test_tune_times_nests_apart_and_goes_on_from_the_journal(tmp_path):
    write_project(
        tmp_path, {"a.c": C}, build="gcc -O1 -fopenmp a.c", run="./a.out", env={"OMP_NUM_THREADS": "1"}
    )
    options = {"space": "loops", "trials": 4, "fitness": "cpu", "repetitions": 1, "progress": SILENT}
    tuning = hotloop.tune(tmp_path, **options)
    assert sorted(change.line for change in tuning.changes) == [6, 10]
    journal = tmp_path / ".hotloop" / "journal.jsonl"
    first = next(read_trials(journal))
    assert sorted(name for name, _, _ in first.nests) == ["a.c:10", "a.c:6"]
    assert all(0 < after < before / 1.5 for _, before, after in first.nests)
    assert json.loads(journal.read_text().split("\n")[0])["version"] == 1
    assert hotloop.tune(tmp_path, **options).trials.new == 0
