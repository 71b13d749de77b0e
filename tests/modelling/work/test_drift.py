import random
from types import SimpleNamespace

import pytest

from hotloop.lab.calltimes.paths import Laps, Probes
from hotloop.modelling.planning.main_loop import MainLoop
from hotloop.modelling.work.drift import iteration_drift


def drift_of(seconds, runs):
    """In every other run, the machine changes its speed by a factor of 1.4 at some iteration."""
    chance, made = random.Random(0), []
    for turn in range(runs):
        switch, factor = chance.randrange(60), chance.choice([1.4, 1 / 1.4]) if turn % 2 else 1
        laps = tuple(seconds(n) * (factor if n >= switch else 1) * chance.gauss(1, 0.01) for n in range(59))
        made.append(SimpleNamespace(calls=SimpleNamespace(laps=Laps(60, 1, laps, laps))))
    loop = MainLoop("steps", "a.c:1", Probes(), 1, 0, 0, "10", "6")
    experiment = SimpleNamespace(loop=loop, grid=SimpleNamespace(held={"steps": "6"}))
    return iteration_drift(SimpleNamespace(experiment=experiment, long_runs=made, target={"steps": 60}))


def test_changes_in_the_machines_speed_are_no_drift():
    assert drift_of(lambda n: 1, 5)(None).value == pytest.approx(1, abs=0.015)


def test_a_drift_holds_for_each_length_of_run():
    drift = drift_of(lambda n: 1.1 if n >= 20 else 1, 5)
    assert drift({"steps": 6}).value == 1
    assert drift(None).value == pytest.approx(1 + 0.1 * 40 / 60, abs=0.015)
    assert drift({"steps": 6000}).value == pytest.approx(1.1, abs=0.015)


def test_two_runs_cannot_tell_the_program_from_the_machine():
    assert drift_of(lambda n: 1 + n / 100, 2) is None
