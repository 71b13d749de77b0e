"""Finds regions whose time changes with a parameter that decides none of their loops."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.planning.dependencies import regions_with_loops
from hotloop.results.modelling.forecast import Contention
from hotloop.results.modelling.taint import names_in

_FACTOR = 1.3
_BEYOND_NOISE = 2.0
_LEAST_SHARE = 0.03
_LEAST_SECONDS = 1e-4


@dataclass(frozen=True)
class Influences:
    felt: dict[str, list[str]]
    """For a region, the parameters that its model needs beyond those of its loops."""
    contention: tuple[Contention, ...]


def _lines(table: Table, group: Sequence[str], own: Sequence[str]) -> list[list[PointRuns]]:
    """Rows that differ only in the group, or failing that, agree in all that the region depends on."""
    others = [name for name in table.experiment.grid.levels if name not in group and name not in own]
    return list(table.lines(group)) or list(table.lines([*group, *others]))


def _factor(region: str, lines: Sequence[Sequence[PointRuns]], name: str) -> float | None:
    """By how much the time differs from the first value to the last, if the runs agree that it does."""
    ends = [(line[0], line[-1]) for line in lines if line[0].point[name] != line[-1].point[name]]
    ratios = [
        last.least(region) / first.least(region)
        for first, last in ends
        if first.least(region) > 0 and max(first.least(region), last.least(region)) > _LEAST_SECONDS
    ]
    if not ratios or 1 / _FACTOR < (ratio := statistics.median(ratios)) < _FACTOR:
        return None
    if len(ratios) >= 4:
        return ratio if sum((each > 1) == (ratio > 1) for each in ratios) >= 0.8 * len(ratios) else None
    # One slow run at the end of a line must not pass for a trend.
    is_repeated = all(len(row.readings) >= 3 for pair in ends for row in pair)
    inner = [
        line[-2].least(region) / line[1].least(region)
        for line in lines
        if len(line) > 3 and line[1].least(region)
    ]
    if not inner:  # a short budget runs little but the ends, and a false constant is the worse error
        return ratio if is_repeated or min(ratios) > _BEYOND_NOISE else None
    is_gradual = statistics.median(inner) ** (1 if ratio > 1 else -1) > _FACTOR ** (1 / 3)
    return ratio if is_repeated or is_gradual else None


def find_influences(table: Table) -> Influences:
    felt: dict[str, list[str]] = defaultdict(list)
    experiment, found = table.experiment, []
    taint, grid = experiment.taint, experiment.grid
    # A rank that waits for a message shows the others' work, not its own.
    waiting = {message.function for message in taint.messages} if taint else set()
    computing = regions_with_loops(taint, table.regions.names) - waiting if taint else set()
    for region, terms in (table.terms or {}).items():
        own = names_in(terms)
        felt[region] += experiment.felt.get(region, ())
        for group in experiment.groups or [[name] for name in grid.levels]:
            if set(group) & set(own):
                continue
            name = next((name for name in group if name in felt[region]), group[0])
            if not grid.is_numeric(name):
                felt[region].append(name)
                continue
            lines = _lines(table, [name, *(other for other in group if other != name)], own)
            if (factor := _factor(region, lines, name)) is None:
                continue
            is_certain = len(group) == 1 or name in felt[region]
            felt[region].append(name)
            if (
                factor > 1
                and is_certain
                and region in computing
                and table.largest_share(region) > _LEAST_SHARE
            ):
                found.append(
                    Contention(region, name, lines[0][0].point[name], lines[0][-1].point[name], factor)
                )
    return Influences(felt, tuple(found))
