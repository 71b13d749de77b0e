"""Divides a profile's time among loops and nests."""

from collections import defaultdict
from functools import cache

from hotloop.lab.profiling.profile import Profile
from hotloop.results.survey.records import SurveyedProject
from hotloop.surveying.prediction.nests import Nest


def loop_shares(project: SurveyedProject, profile: Profile) -> dict[str, list[float]]:
    """For each file that the profile names, the share of each of its loops, callees included."""
    named = {name for stack in profile.stacks for name, _ in stack.lines}
    loops = {file.file: file.loops for file in project.files if file.file in named}

    @cache
    def around(file: str, line: int) -> list[tuple[str, int]]:
        return [
            (file, index)
            for index, loop in enumerate(loops.get(file, ()))
            if loop.first_line <= line <= loop.end_line
        ]

    shares = {file: [0.0] * len(inside) for file, inside in loops.items()}
    for stack in profile.stacks:
        for file, index in {loop for place in stack.lines for loop in around(*place)}:
            shares[file][index] += stack.share
    return shares


def nest_shares(nests: list[Nest], profile: Profile) -> list[float]:
    """Each sample counts once, for the nearest nest on its call stack, so a driver gets no callee's nest."""
    by_file = defaultdict(list)
    for number, nest in enumerate(nests):
        by_file[nest.file.file].append((nest.loop.first_line, nest.loop.end_line, number))

    @cache
    def around(file: str, line: int) -> int | None:
        # The last, since the loops of a lambda or a local class lie within another routine's.
        return max((number for first, last, number in by_file[file] if first <= line <= last), default=None)

    shares = [0.0] * len(nests)
    for stack in profile.stacks:
        found = (around(file, line) for file, line in stack.lines)
        nearest = next((number for number in found if number is not None), None)
        if nearest is not None:
            shares[nearest] += stack.share
    return shares
