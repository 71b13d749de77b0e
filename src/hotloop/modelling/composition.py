"""Adds the regions' models up to that of the whole run.

A planned design cannot give the whole run's model directly: it varies some parameters together, and one not at all.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotloop.modelling.fitting.fitter import Fit, fit_series
from hotloop.modelling.fitting.measurements import Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.fitting.sums import Summand, add_up
from hotloop.modelling.measurement.regions import REST
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.region_models import RegionFitter, measured, shape_of
from hotloop.modelling.work.allocations import unmeasured_faults
from hotloop.modelling.work.drift import IterationDrift, iteration_drift
from hotloop.modelling.work.iterations import iterations_model
from hotloop.modelling.work.memory import Footprint, footprint
from hotloop.results.modelling.forecast import TIME, Switch
from hotloop.results.modelling.models import TOTAL

_WORTH_A_WARNING = 0.05
_MOST_TIMER_MISFIT = 0.15


@dataclass(frozen=True)
class Composition:
    total: Fit
    regions: dict[str, Fit]
    parts: dict[str, list[Summand]]
    """Of each region: what it takes once, and what it takes in each iteration of a main loop that was not varied."""
    timed: Collection[str]
    """The regions that count towards the total."""
    wall: Fit
    """Of the whole run, whatever the user's timer covers."""
    memory: Footprint | None = None
    iterations: Fit | None = None
    """Of a main loop that no parameter names."""
    drift: IterationDrift | None = None


def _under_timer(
    table: Table, parts: Mapping[str, list[Summand]], whole: Series
) -> list[tuple[str, Summand]] | None:
    """The parts that add up to what the user's timer read, or None if none do."""
    every = [(region, part) for region, found in parts.items() for part in found]
    timer = table.experiment.grid.project.timer
    if not timer or timer.is_rate:
        return every

    def seconds(row: PointRuns, region: str, part: Summand) -> float:
        own = row.of(region)[0]
        return own.seconds if len(parts[region]) == 1 else own.seconds - own.once if part.times else own.once

    shares = np.array([[seconds(row, *each) for each in every] for row in table.rows])
    shares /= np.array([sample.values[:1] for sample in whole.samples])

    def misfit(taken: frozenset[int]) -> float:
        return float(np.sqrt(np.mean((shares[:, sorted(taken)].sum(axis=1) - 1) ** 2)))

    def improved(taken: frozenset[int]) -> frozenset[int]:
        best = min((taken ^ {index} for index in range(len(every))), key=misfit)
        return improved(best) if misfit(best) < misfit(taken) - 0.005 else taken

    in_functions = frozenset(index for index, (region, _) in enumerate(every) if region != REST)
    in_loop = frozenset(index for index, (_, part) in enumerate(every) if part.times)
    taken = min(map(improved, (in_functions, in_loop)), key=misfit)
    return [every[index] for index in sorted(taken)] if misfit(taken) < _MOST_TIMER_MISFIT else None


def compose(
    table: Table, fitter: RegionFitter, felt: Mapping[str, Sequence[str]], switches: Sequence[Switch] = ()
) -> Composition:
    experiment, regions = table.experiment, {}
    iterations = iterations_model(table) if experiment.found_loop else None
    memory, drift = footprint(table, iterations), iteration_drift(table)
    parts = fitter.fit_regions(table, felt, switches, iterations, memory.steps if memory else None, drift)
    whole = table.series(TOTAL, TIME, lambda row: [table.whole_seconds(run) for run in row.readings])
    timed = _under_timer(table, parts, whole) if table.regions.names else None
    for region, faults in unmeasured_faults(table, memory.temporaries if memory else ()).items():
        parts[region] = [*parts[region], faults]
        if timed and region in dict(timed):
            timed.append((region, faults))
    for region, found in parts.items():
        matters = table.largest_share(region) > _WORTH_A_WARNING
        warnings = [
            warning for warning in found[0].fit.warnings if matters and not warning.startswith("outlier: rep")
        ]
        fit = add_up(measured(table, region), found)
        regions[region] = replace(fit, warnings=tuple(warnings))
    walls = table.series(TOTAL, TIME, lambda row: [run.quiet_wall for run in row.readings])
    wall = add_up(walls, [part for found in parts.values() for part in found])
    if timed:
        total = add_up(whole, [part for _, part in timed])
        counting = {region for region, _ in timed}
        return Composition(total, regions, parts, counting, wall, memory, iterations, drift)
    names = [
        name
        for region in table.names
        for name in experiment.names
        if shape_of(table, region, felt.get(region, ())).admits(name)
    ]
    linear = [experiment.loop.parameter] if experiment.loop else []
    breaks = {switch.parameter: switch.first for switch in switches}
    total = fit_series(whole, Shape.of([sorted({*names, *linear})], linear), breaks)
    if not (table.regions.names or experiment.grid.project.timer):
        total = replace(wall, warnings=total.warnings)
    regions = regions if table.regions.names else {}
    return Composition(total, regions, parts, table.regions.names, wall, memory, iterations, drift)
