"""Which parameters can be varied together or not at all, by the taint result and a few runs that test it."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from hotloop.lab.calltimes.paths import Probes
from hotloop.modelling.measurement.regions import Regions, RegionTime
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import Grid
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Terms, names_in

_FACTOR = 1.3
_LEAST_SHARE = 0.04
_TRIES = 3


def groups_of(grid: Grid, terms: Mapping[str, Terms], apart: Sequence[str] = ()) -> list[list[str]]:
    """No region depends on two parameters of one group. Choices, and those `apart`, each stand alone."""
    clashes = {frozenset(pair) for found in terms.values() for pair in combinations(names_in(found), 2)}
    alone = [name for name in grid.levels if name in apart or not grid.is_numeric(name)]
    groups: list[list[str]] = []
    for name in sorted(grid.levels, key=lambda name: -sum(name in pair for pair in clashes)):
        if name not in alone:
            fitting = (group for group in groups if not any({name, other} in clashes for other in group))
            if group := next(fitting, None):
                group.append(name)
            else:
                groups.append([name])
    groups += [[name] for name in alone]
    singly = [[name] for name in grid.levels]
    merged, full = grid.points(groups), grid.points(singly) if grid.project.constraints else None
    if full and any(len({p[name] for p in merged}) < len({p[name] for p in full}) for name in grid.levels):
        return singly  # the constraints would cost a parameter some of its values
    return groups


def regions_that_feel(
    runner: Runner, probes: Probes | None, regions: Regions, grid: Grid, name: str, terms: Mapping[str, Terms]
) -> list[str]:
    """Those whose time changes with `name` at the largest point, though their loops do not depend on it."""
    top = grid.largest()
    others = [
        value for value in grid.levels[name] if value != top[name] and grid.allows({**top, name: value})
    ]
    free = [region for region, found in terms.items() if name not in names_in(found)]
    felt = []
    for value in others[:1] if grid.is_numeric(name) else others:
        pair: list[Point] = [top, {**top, name: value}]
        suspects = free
        for tries in range(1, _TRIES + 1):
            if suspects:
                runs = runner.measure(
                    pair, repetitions=tries, probes=probes, doing=f"testing what {name} affects"
                )
                suspects = _differing(regions, suspects, runs[:tries], runs[tries:])
        felt += suspects
    return list(dict.fromkeys(felt))


def _differing(regions: Regions, names: Sequence[str], *sides: Sequence[RunRecord]) -> list[str]:
    """Other jobs only ever add time, so each side counts by its fastest run."""
    first, second = ([regions.parts(run) for run in side if not run.failure] for side in sides)
    if not first or not second:
        return []
    whole = max(
        min(sum(part.seconds for part in parts.values()) for parts in side) for side in (first, second)
    )
    found = []
    for name in names:
        low, high = sorted(
            min(parts.get(name, RegionTime()).seconds for parts in side) for side in (first, second)
        )
        if high > _FACTOR * low and high - low > max(_LEAST_SHARE * whole, 0.002):
            found.append(name)
    return found
