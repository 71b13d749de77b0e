"""The figure that `tune` and `compare` report, on replayed timings of a machine whose races flatter by 5%."""

import math
from types import SimpleNamespace

import pytest

import hotloop
from benchmarks.noise import Replay
from hotloop.lab.ab_comparison import commands
from hotloop.lab.outcome import Outcome
from hotloop.lab.supervisor.process import State, Usage
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.confirmation import confirm
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, speedup_of
from hotloop.lab.workload import RunResult

SEEDS = 200
RACE_BIAS = 1.05


class Machine:
    """Runs a program of one second and one that is `gain` times as fast, for a minute."""

    def __init__(self, seed, gain, scale, seconds=60):
        self.replay, self.gain, self.seconds = Replay(seed, scale), gain, seconds
        self.spent, self.rounds = 0.0, 0

    def run_both(self, method):
        if method is Method.RACE:
            first, second = self.replay.raced(2)
            second /= RACE_BIAS
        else:
            first, second = (self.replay.plain(), self.replay.plain())[:: -1 if self.rounds % 2 else 1]
        if self.spent + first + second / self.gain > self.seconds + 1e-9:
            raise OutOfTime
        self.spent += first + second / self.gain
        self.rounds += 1
        return first, second / self.gain


def by_tune(machine, _monkeypatch):
    def time_round(_variants, by=Method.RACE, **_):
        return [RunResult(Outcome.TIMED, seconds=seconds) for seconds in machine.run_both(by)]

    return confirm(SimpleNamespace(time_round=time_round), "original", "variant").speedup


def by_compare(machine, monkeypatch):
    def ending(_launches, settings, _budget):
        return enumerate(Usage(State.ENDED, seconds=seconds) for seconds in machine.run_both(settings.method))

    monkeypatch.setattr(commands, "ending", ending)
    return hotloop.compare("./old", "./new", git=False).speedup


def by_plain_pairs_alone(machine, warm_up):
    pairs = []
    try:
        while True:
            pairs.append(Pair(*machine.run_both(Method.PLAIN)))
    except OutOfTime:
        return speedup_of(pairs[warm_up:])


@pytest.mark.parametrize("scale", [1.0, 0.1], ids=["noisy", "quiet"])
@pytest.mark.parametrize("gain", [1.0, 1.03, 1.1, 1.5])
@pytest.mark.parametrize("report", [by_tune, by_compare])
def test_biased_races_do_not_move_or_widen_the_reported_interval(report, gain, scale, monkeypatch):
    covered = 0
    for seed in range(SEEDS):
        machine = Machine(seed, gain, scale)
        found = report(machine, monkeypatch)
        covered += found.low <= gain <= found.high
        plain = by_plain_pairs_alone(Machine(seed, gain, scale, machine.spent), warm_up=report is by_compare)
        assert math.log(found.high / found.low) <= math.log(plain.high / plain.low) + 1e-12
    assert covered >= 0.9 * SEEDS
