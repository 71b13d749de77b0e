"""Masks follow what a token does, whatever is printed beside it."""

import random

import pytest

from hotloop.lab.check.calibration.conditions import Suspect
from hotloop.lab.check.calibration.history import first_history
from hotloop.lab.check.calibration.planner import next_conditions
from hotloop.lab.check.capture.pattern_sources import STDOUT
from hotloop.lab.check.capture.snapshot import take_snapshot
from tests.lab.check.runs import Program

LABELS = [
    *("elapsed time", "wall clock", "escape time", "cpu", "took", "rate", "FOM", "bandwidth", "speedup", "ratio"),
    *("peak memory", "pid", "core", "mean drift", "energy", "residual", "checksum", "Zeit", "x", ""),
]  # fmt: skip
UNITS = ["", "", " s", " ms", " m/s", " MB", " GB/s", " GFLOP/s", "%", " J", " K", " per second"]
FORMS = ["{:.3f}", "{:12.6f}", "{:.4e}", "{:.6g}", "{:.17g}"]

TIMINGS = {
    "time": lambda m, timer: m.duration(timer),
    "milliseconds": lambda m, timer: 1000 * m.duration(timer),
    "rate": lambda m, timer: 5e4 / m.duration(timer),
    "share": lambda m, timer: 100 * m.duration(timer) / (m.duration(timer) + m.duration("rest")),
    "hidden time": lambda m, timer: m.hidden_duration(),
}
RESULTS = {
    "fixed": lambda m, size: size,
    "narrow": lambda m, size: m.luck.gauss(size, size / 50),
    "uniform": lambda m, size: m.luck.uniform(0, size),
    "exponential": lambda m, size: m.luck.expovariate(1 / size),
    "over decades": lambda m, size: size * 10 ** m.luck.uniform(0, 4),
    "a count": lambda m, size: m.luck.randrange(10),
    "a coin": lambda m, size: m.luck.randrange(2),
    "seeded by a timing": lambda m, size: random.Random(m.duration("seed")).uniform(0, size),
}


def made_up(seed):
    """Lines of one number each, as (is it a timing, what it prints)."""
    dice = random.Random(seed)
    kinds = [(True, dice.choice(list(TIMINGS.values())), timer) for timer in range(dice.randint(1, 4))]
    for _ in range(dice.randint(1, 3)):
        result = dice.choice(list(RESULTS.values())) if seed % 2 else RESULTS["fixed"]
        kinds.append((False, result, dice.choice([0.3, 1.7, 50.0, 1234.5])))
    dice.shuffle(kinds)
    lines = []
    for place, (is_timing, value, argument) in enumerate(kinds):
        form = f"{'abcdefg'[place]}) {dice.choice(LABELS)} = {dice.choice(FORMS)}{dice.choice(UNITS)}\n"
        lines.append(
            (is_timing, lambda m, form=form, value=value, argument=argument: form.format(value(m, argument)))
        )
    return lines


@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 5000), marks=pytest.mark.long)], ids=str
)
def test_every_timing_is_masked_and_no_result_is(tmp_path, seeds):
    for seed in seeds:
        lines = made_up(seed)
        program = Program(tmp_path, lambda m, lines=lines: "".join(line(m) for _, line in lines), seed=seed)
        project = program.project
        history = first_history(project, take_snapshot(project, program.run()))
        while conditions := next_conditions(history, Suspect.NOTHING):
            history = history.observing(take_snapshot(project, program.run(conditions), conditions))
        masked = {index for index, mask in history.studies[STDOUT].masks.items() if mask}
        assert masked == {index for index, (is_timing, _) in enumerate(lines) if is_timing}, seed
