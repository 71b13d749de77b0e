"""A variant whose output is right is still refused if another input may undo it."""

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.workload import Workload
from hotloop.project.loading import load_project
from tests.lab.rounding.programs import bench_of, with_flags
from tests.projects import write_project

SPARSE = """
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    char *volatile table = malloc(200 << 20);
    table[0] = 7;
    printf("%d\\n", table[0]);
}
"""


def result_of(bench, recipe):
    workload = Workload(bench, first_run(bench, bench.project.run, "run"), timed=False)
    return workload.time_round([bench.original, bench.build(recipe)], patient=True)[1]


@pytest.mark.parametrize(
    ("check", "outcome"),
    [({}, Outcome.WRONG), ({"values": [{"match": "(.+)", "rtol": 1e-9}]}, Outcome.TIMED)],
)
def test_rounding_in_code_that_this_input_does_not_reach_needs_a_tolerance(tmp_path, check, outcome):
    with bench_of(tmp_path, "clang-19 -O2 roots.c", check=check) as bench:
        result = result_of(bench, with_flags("-fno-math-errno"))
    assert result.outcome is outcome
    assert ("may round differently" in result.detail) == (outcome is Outcome.WRONG)


def test_an_allocator_setting_that_multiplies_the_memory_in_use_is_refused(tmp_path):
    project = write_project(tmp_path, {"sparse.c": SPARSE}, build="gcc sparse.c -o app", run="./app")
    with open_bench(load_project(project)) as bench:
        # As huge pages do to a sparsely used array, this makes all of it resident.
        assert "a larger input" in result_of(bench, Recipe(env={"MALLOC_PERTURB_": "1"})).detail
        assert result_of(bench, Recipe(env={"MALLOC_TOP_PAD_": "1000000"})).outcome is Outcome.TIMED
