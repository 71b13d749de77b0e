import random

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling.screening.decart import grow_tree
from hotloop.modelling.screening.features import Timed, encode
from hotloop.modelling.screening.screener import Screener, small_levels
from hotloop.project.loading import load_project
from hotloop.results.modelling.run_journal import RunRecord
from tests.modelling.screening.simulator import EXAMPLE, RELEVANT, Simulator, simulated_time
from tests.projects import write_project


def project_of(folder, constraints=(), **knobs):
    knobs = {name: {"values": list(values), "default": values[0]} for name, values in knobs.items()}
    run = "true " + " ".join(f"{{{name}}}" for name in knobs)
    return load_project(
        write_project(folder, build="true", run=run, knobs=knobs, constraints=list(constraints))
    )


@pytest.mark.parametrize("together", ["and", "xor"])
def test_six_of_34_options_are_found(together):
    found = Screener(load_project(EXAMPLE), Simulator(lambda p: simulated_time(p, together), 0.05, 0)).run()
    assert set(found.relevant) >= RELEVANT and len(found.irrelevant) >= 26
    assert "together with audit" in found.reasons["archive"]
    assert found.usable and found.verification.passed and found.resolution <= 0.05


def test_the_tree_uses_no_option_that_only_fits_noise():
    chance = random.Random(0)
    points = [{name: chance.choice("01") for name in "abcdefghij"} for _ in range(120)]
    runs = [Timed(p, (1 + int(p["a"]) * (1 + int(p["c"]))) * chance.gauss(1, 0.05)) for p in points]
    tree = grow_tree(encode(runs))
    assert tree.options == ("a", "c") and tree.error == pytest.approx(0.05, rel=0.3)


def test_numbers_have_two_levels_and_parameters_stay_small():
    levels = small_levels(load_project(EXAMPLE))
    assert (levels["cells"], levels["digits"], len(levels["format"])) == (["96", "128"], ["4", "12"], 3)


def test_verification_catches_a_knob_that_is_best_in_the_middle(tmp_path):
    project = project_of(tmp_path, A=[0, 1], BLOCK=[4, 16, 64, 256, 1024], C=[0, 1], D=[1, 2, 3])
    simulator = Simulator(lambda p: (1 + int(p["A"])) * (0.75 if p["BLOCK"] == "64" else 1), 0.02, 0)
    found = Screener(project, simulator).run()
    assert (found.relevant, found.irrelevant, found.usable) == (("A", "BLOCK"), ("C", "D"), True)


def test_verification_catches_a_knob_that_matters_only_at_the_default_size(tmp_path):
    switch, sizes = {"values": [0, 1], "default": 0}, {"n": {"values": [1, 2, 3, 4, 8], "default": 8}}
    write_project(
        tmp_path, build="true", run="true {n} {A} {B}", parameters=sizes, knobs={"A": switch, "B": switch}
    )
    simulator = Simulator(lambda p: int(p["n"]) * (0.8 if (p["n"], p["A"]) == ("8", "1") else 1), 0.02, 0)
    found = Screener(load_project(tmp_path), simulator).run()
    assert (found.relevant, found.usable) == (("n", "A"), True)


def test_constraints_hold_in_every_run(tmp_path):
    project = project_of(tmp_path, ["B % S == 0", "S < 9"], B=[8, 12, 16], S=[2, 3, 4, 9], C=[0, 1])
    simulator = Simulator(lambda p: int(p["S"]), 0.02, 0)
    assert Screener(project, simulator).run().relevant == ("S",)
    assert all(project.allows(order.point) for order in simulator.readings)


def test_too_much_noise_is_said_and_not_relied_on(tmp_path):
    found = Screener(project_of(tmp_path, A=[0, 1], B=[0, 1]), Simulator(lambda p: 1, 0.4, 0)).run(32)
    assert not found.usable and "may have been missed" in found.warnings[0]


def test_a_screening_that_the_budget_cuts_short_is_judged_but_not_relied_on(tmp_path):
    simulator = Simulator(lambda p: 1 + int(p["A"]), 0.02, 0)

    def measure(points, repetitions):
        if simulator.readings:
            raise OutOfTime
        return simulator(points, repetitions)

    project = project_of(tmp_path, A=[0, 1], B=[0, 1])
    found = Screener(project, measure, finished=simulator.readings.values).run()
    assert (found.relevant, found.usable) == (("A",), False)
    assert "the budget ended" in found.warnings[0]


def failing(simulator, fails):
    def measure(points, repetitions):
        readings = simulator(points, repetitions)
        return [
            RunRecord(each.order, failure="it crashed") if fails(each.order.point) else each
            for each in readings
        ]

    return measure


def test_an_option_that_breaks_the_program_is_kept(tmp_path):
    project = project_of(tmp_path, MODE=["a", "b", "c"], B=[0, 1])
    found = Screener(project, failing(Simulator(lambda p: 1, 0.01, 0), lambda p: p["MODE"] == "c")).run()
    assert found.reasons == {"MODE": "every run with MODE=c failed"}
    with pytest.raises(ProgramError, match="it crashed"):
        Screener(project, failing(Simulator(lambda p: 1, 0.01, 0), lambda p: True)).run()
