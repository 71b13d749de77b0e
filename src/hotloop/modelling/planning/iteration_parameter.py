"""Which parameter, by a taint result, does nothing but repeat the main loop."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from hotloop.lab.calltimes.paths import Probes
from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.grid import Grid, number
from hotloop.results.modelling.taint import Taint, TaintedLoop, names_in

_SLIGHT = 0.02
_MOST_BEND = 0.02


def _candidates(taint: Taint, grid: Grid) -> list[str]:
    names = (taint.main_loop and taint.main_loop.parameters) or ()
    return [name for name in names if name in grid.levels and grid.is_numeric(name)]


def _other_loops(taint: Taint, name: str) -> list[TaintedLoop]:
    return [loop for loop in taint.loops if loop is not taint.main_loop and name in (loop.parameters or ())]


def _obstacle(taint: Taint, name: str) -> str | None:
    loop = max(_other_loops(taint, name), key=lambda loop: loop.share, default=None)
    if loop and loop.share > _SLIGHT:
        return f"it also decides the loop at {loop.file}:{loop.line}"
    if any(name in message.parameters for message in taint.messages):
        return "it also decides the size of a message"
    return None


def repeating_parameter(taint: Taint, grid: Grid) -> tuple[str | None, list[str]]:
    """One that decides the main loop's trips and nothing else that matters, or notes on why there is none."""
    obstacles = {name: _obstacle(taint, name) for name in _candidates(taint, grid)}
    if free := [name for name, obstacle in obstacles.items() if not obstacle]:
        return free[0], []
    return None, [f"{name} is varied like any other parameter: {why}." for name, why in obstacles.items()]


def likeliest_to_repeat(taint: Taint, grid: Grid) -> str | None:
    """Of the main loop's parameters, the one that decides the fewest other loops."""
    return min(_candidates(taint, grid), key=lambda name: len(_other_loops(taint, name)), default=None)


def _adds_even_work(runner: Runner, probes: Probes, grid: Grid, name: str) -> bool:
    """Whether, in every function, a unit of the parameter adds as much work at its high values as at its low ones."""
    small = grid.smallest()
    values = [value for value in grid.levels[name] if grid.allows({**small, name: value})]
    if len(values) < 3:
        return False
    values = [values[0], values[len(values) // 2], values[-1]]
    runs = runner.measure(
        [{**small, name: value} for value in values],
        probes=replace(probes, counts_work=True),
        doing=f"counting whether the work of an iteration grows with {name}",
    )
    if not all(run.calls.paths for run in runs):
        return False
    work: dict[str, Floats] = defaultdict(lambda: np.zeros(len(runs)))
    for at, run in enumerate(runs):
        for path in run.calls.paths:
            work[path.symbols[-1]][at] += path.seconds
    slopes = np.diff(list(work.values())) / np.diff(list(map(number, values)))
    low, high = slopes[slopes[:, 1] > _SLIGHT * slopes[:, 1].sum()].T
    return bool((np.abs(high - low) <= _MOST_BEND * low).all())


def without_labels_of_state(runner: Runner, probes: Probes, taint: Taint, grid: Grid, name: str) -> Taint:
    """Whatever a main loop evolves, such as the atoms in each cell, depends on its number of steps, and so do the
    loops over that. Such a label is dropped where counting shows that each step adds the same work.
    """
    labelled = _other_loops(taint, name)
    inner = [loop for loop in labelled if name in names_in(loop.entered)]
    weighty = [loop for loop in labelled if loop.share > _SLIGHT]
    if (
        not weighty
        or any(loop not in inner for loop in weighty)
        or not _adds_even_work(runner, probes, grid, name)
    ):
        return taint
    loops = (
        replace(loop, parameters=tuple(each for each in loop.parameters or () if each != name))
        if loop in inner
        else loop
        for loop in taint.loops
    )
    return replace(taint, loops=tuple(loops))
