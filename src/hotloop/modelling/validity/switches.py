"""Finds where a parameter's range crosses a branch between kernels, and the points that each segment lacks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from hotloop.modelling.fitting.coverage import NEEDED
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.formula import Formula
from hotloop.modelling.fitting.observations import observe
from hotloop.modelling.fitting.regimes import PiecewiseFormula, known_change
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.planning.designs import Point, distinct
from hotloop.modelling.planning.grid import are_numbers, number
from hotloop.modelling.planning.unlisted import between, beyond
from hotloop.results.modelling.forecast import Switch
from hotloop.results.modelling.models import Setting
from hotloop.results.modelling.taint import TaintedBranch, names_in

_LEAST_SHARE = 0.05
_MOST_BEYOND = 2


def _gap_of_calls(table: Table, region: str, name: str) -> tuple[float, float] | None:
    """Between which two values the region starts or ceases to be called, if it is as simple as that."""
    called: dict[float, set[bool]] = {}
    for row in table.rows:
        called.setdefault(float(row.point[name]), set()).add(region in row.parts[0])
    gaps = [(a, b) for a, b in pairwise(sorted(called)) if called[a] != called[b]]
    return gaps[0] if len(gaps) == 1 and all(len(states) == 1 for states in called.values()) else None


def _gap_of_times(branch: TaintedBranch, fit: Fit) -> tuple[str, float, float] | None:
    """Within one function a switch shows only in its work or time. Taint analysis may have seen its range."""
    predictor = fit.predictor
    if isinstance(predictor, PiecewiseFormula):
        return (
            (predictor.parameter, predictor.last, predictor.first)
            if predictor.parameter in branch.parameters
            else None
        )
    name = branch.parameters[0]
    if not (predictor and branch.between and are_numbers(branch.between)):
        return None
    if not isinstance(predictor, Formula):
        predictor = Formula(fit.space, observe(fit.series.samples))
    low, high = sorted(map(number, branch.between))
    starts = [x for x in predictor.space.levels.get(name, ()) if not isinstance(x, str) and low < x <= high]
    cuts = filter(None, (known_change(predictor, {name: start}) for start in starts))
    best = max(cuts, key=lambda cut: cut.score, default=None)
    return (name, best.last, best.first) if best else None


def find_switches(table: Table, fits: Mapping[str, Fit]) -> list[Switch]:
    """`fits` are each region's, made without knowledge of any switch."""
    grid, taint = table.experiment.grid, table.experiment.taint
    branches = taint.branches if taint else ()
    on_branch = {name for branch in branches for name in branch.parameters}
    found: dict[tuple[str, float, float], list[str]] = {}
    for region in table.regions.names:
        own = names_in(table.terms[region]) if table.terms else ()
        # Parameters that are varied together all change where one of them switches.
        names = sorted(filter(grid.is_numeric, grid.levels), key=lambda n: (n not in on_branch, n not in own))
        if gap := next(((n, *ends) for n in names if (ends := _gap_of_calls(table, region, n))), None):
            found.setdefault(gap, []).append(region)
    for branch in branches:
        is_found = any(gap[0] in branch.parameters for gap in found)
        if branch.function in fits and not is_found and (gap := _gap_of_times(branch, fits[branch.function])):
            found[gap] = [branch.function]
    places = {
        name: f"{branch.file}:{branch.line}" for branch in reversed(branches) for name in branch.parameters
    }
    return [
        Switch(*gap, tuple(dict.fromkeys(regions)), places.get(gap[0]))
        for gap, regions in found.items()
        if max(map(table.largest_share, regions)) > _LEAST_SHARE
    ]


def points_to_add(table: Table, switch: Switch, target: Mapping[str, Setting]) -> list[Point]:
    """Further values, so that the segment which holds the target has enough for a formula of its own."""
    grid, name = table.experiment.grid, switch.parameter
    wanted, declared = float(target[name]), grid.levels[name]
    values = [v for v in declared if (number(v) >= switch.first) == (wanted > switch.last)]
    farther = 0
    while len(values) < NEEDED:
        gaps = sorted(pairwise(values), key=lambda gap: number(gap[0]) - number(gap[1]))
        new = next(filter(None, (between(declared, *gap) for gap in gaps)), None)
        if not new and farther < _MOST_BEYOND and wanted > number(values[-1]) >= switch.first:
            new, farther = beyond(declared, values[-1]), farther + 1
        if not new:
            break
        values = sorted([*values, new], key=number)
    edge = next(value for value in reversed(values) if value in declared)
    like = [point for point in table.experiment.points if point[name] == edge]
    added = ({**point, name: value} for value in values if value not in declared for point in like)
    return distinct(filter(grid.allows, added))


def untaken_branches(table: Table, switches: Sequence[Switch]) -> Iterator[str]:
    """A warning for each branch on a size behind which lies a kernel that no run called."""
    grid, taint = table.experiment.grid, table.experiment.taint
    crossed = {switch.parameter for switch in switches}
    for branch in taint.branches if taint else ():
        sizes = [n for n in branch.parameters if n in grid.levels and grid.is_numeric(n) and n not in crossed]
        functions = [name for side in branch.sides for name in side if taint and name in taint.functions]
        ran = [name for name in functions if name in table.names]
        idle = [name for name in functions if taint and name not in ran and not taint.functions[name].calls]
        if sizes and idle and any(table.largest_share(name) > _LEAST_SHARE for name in ran):
            yield (
                f"A branch on {sizes[0]} at {branch.file}:{branch.line} chooses between {ran[0]} and {idle[0]}, which "
                "no run called. If the target calls it, list values on that side of the branch."
            )
