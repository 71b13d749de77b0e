"""`--modernize` keeps newer spellings that are right and no slower."""

from benchmarks.loop import switches
from benchmarks.noise import Replay
from benchmarks.simulation import Clock, Machine, SimulatedTestbed
from hotloop import tune
from hotloop.tuning.domain import Choice
from hotloop.tuning.engine.testbed import Standing
from hotloop.tuning.result.modernize import with_newer
from tests.projects import write_project


def test_only_newer_spellings_that_are_right_and_cost_nothing_are_added():
    wrong, _, free = newer = [Choice(f"flag0{number}", "on") for number in range(3)]
    program = switches([0.0, -0.1, 0.0])
    program.broken = [{wrong}]
    found = with_newer(SimulatedTestbed(program, Machine(), Clock(), Replay(0, 0.1)), Standing(), newer)
    assert (found.point, list(found.own)) == ((free,), [free])


def test_modernize_hands_over_a_patch_without_a_gain(tmp_path):
    program = '#include <stdio.h>\nint main(void) {\n#pragma omp master\nputs("took 1.0 s, found 42");\n}\n'
    write_project(tmp_path, {"a.c": program}, build="gcc -fopenmp a.c", run="./a.out", time=r"took (\S+) s")
    assert tune(tmp_path, space="openmp", trials=1).patch is None
    result = tune(tmp_path, space="openmp", trials=1, modernize=True)
    assert (result.verdict, [it.title for it in result.changes]) == ("no-gain", ["master to masked"])
    assert "+#pragma omp masked" in (tmp_path / result.patch).read_text()
