"""Which parameter, by a taint result, does nothing but repeat the main loop."""

from collections import Counter
from dataclasses import replace

from hotloop.errors import MissingToolError, ProgramError
from hotloop.modelling.measuring.runner import Runner
from hotloop.modelling.planning.grid import Grid, number
from hotloop.modelling.taint.counts.iterations import LoopCounter
from hotloop.results.taint import Loop, Taint, names_in

_SLIGHT = 0.02
_MOST_BEND = 0.02


def _candidates(taint: Taint, grid: Grid) -> list[str]:
    names = (taint.main_loop and taint.main_loop.parameters) or ()
    return [name for name in names if name in grid.levels and grid.is_numeric(name)]


def _other_loops(taint: Taint, name: str) -> list[Loop]:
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


def _bends(runner: Runner, grid: Grid, name: str) -> dict[str, float]:
    """For each function, how far the trips that a unit of the parameter adds differ between its low and high values."""
    small = grid.smallest()
    values = [value for value in grid.levels[name] if grid.allows({**small, name: value})]
    if len(values) < 3:
        return {}
    runner.progress.step(f"counting whether the work of an iteration grows with {name}")
    values = [values[0], values[len(values) // 2], values[-1]]
    try:
        count = LoopCounter(runner.bench).iterations
        trips = [sum(map(Counter, count({**small, name: value})), Counter[str]()) for value in values]
    except (ProgramError, MissingToolError):
        return {}

    def slope(function: str, at: int) -> float:
        return (trips[at + 1][function] - trips[at][function]) / (number(values[at + 1]) - number(values[at]))

    return {each: abs(slope(each, 1) / slope(each, 0) - 1) for each in trips[0] if slope(each, 0) > 0}


def _unlabelled(runner: Runner, taint: Taint, grid: Grid, name: str) -> Taint:
    labelled = _other_loops(taint, name)
    inner = [loop for loop in labelled if name in names_in(loop.entered)]
    weighty = [loop for loop in labelled if loop.share > _SLIGHT]
    if not weighty or any(loop not in inner for loop in weighty):
        return taint
    bends = _bends(runner, grid, name)

    def is_even(function: str) -> bool:
        """Trips are counted by function, where other loops dilute the bend."""
        own, every = (
            sum(it.trips for it in loops if it.function == function) for loops in (inner, taint.loops)
        )
        return function in bends and bends[function] * every <= _MOST_BEND * own

    loops = (
        replace(loop, parameters=tuple(each for each in loop.parameters or () if each != name))
        if loop in inner and is_even(loop.function)
        else loop
        for loop in taint.loops
    )
    return replace(taint, loops=tuple(loops))


def without_labels_of_state(runner: Runner, taint: Taint, grid: Grid) -> Taint:
    """Whatever a main loop evolves, such as the atoms in each cell, depends on its number of steps, and so do the
    loops over that. Such a label is dropped where counting shows that each step adds the same trips.
    """
    for name in _candidates(taint, grid):
        taint = _unlabelled(runner, taint, grid, name)
    return taint
