"""Models of what each rank sends and how many loop trips it makes. Neither depends on the machine or its load."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from hotloop.modelling.fitting.fitter import Fit, fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.fitting.sums import Summand, add_up
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.planning.dependencies import widened
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import number
from hotloop.results.modelling.models import TOTAL
from hotloop.results.modelling.taint import Terms

BYTES = "bytes sent per rank"
TRIPS = "loop trips per rank"
CountTrips = Callable[[Point], Sequence[Mapping[str, int]]]
"""For each rank, the trips of each function's own loops."""
_Volumes = Mapping[str, tuple[float, float]]
"""For each region, the whole amount and the part of it that one unit of the main loop's parameter adds."""


def _fits(
    table: Table,
    rows: Sequence[PointRuns],
    metric: str,
    volumes: Sequence[_Volumes],
    terms: Mapping[str, Terms] | None,
) -> Iterator[Fit]:
    experiment = table.experiment
    repeating = experiment.loop.parameter if experiment.loop else None
    units = number(experiment.grid.held[repeating]) if repeating else 0.0
    ranks = (
        [experiment.taint.ranks_parameter] if experiment.taint and experiment.taint.ranks_parameter else []
    )

    def series(region: str, amounts: Sequence[float]) -> Series:
        samples = (Sample(row.point, (amount,)) for row, amount in zip(rows, amounts, strict=True))
        return Series(region, metric, tuple(samples))

    every: list[Summand] = []
    for region in sorted({name for found in volumes for name, (whole, _) in found.items() if whole}):
        known = widened(terms[region], ranks) if terms and region in terms else None
        shape = Shape.of(known and [[name for name in term if name != repeating] for term in known])
        whole, each = zip(*(found.get(region, (0.0, 0.0)) for found in volumes), strict=True)
        once = [max(round(amount - units * step, 6), 0.0) for amount, step in zip(whole, each, strict=True)]
        parts = [
            Summand(fit_series(series(region, amounts), shape), times)
            for amounts, times in ((each, repeating), (once, None))
            if any(amounts)
        ]
        every += parts
        yield replace(add_up(series(region, whole), parts), warnings=parts[0].fit.warnings)
    if every:
        yield add_up(series(TOTAL, [sum(whole for whole, _ in found.values()) for found in volumes]), every)


def byte_models(table: Table) -> list[Fit]:
    loop = table.experiment.loop

    def sent(row: PointRuns) -> _Volumes:
        calls, whole, each = row.readings[0].calls, Counter[str](), Counter[str]()
        for path in calls.paths:
            whole[region := table.regions.chain(path)[-1]] += path.sent_bytes
            each[region] += round(path.lap_bytes)
        scale = loop.slope / calls.laps.stride if loop and calls.laps else 0.0
        return {name: (whole[name] / calls.ranks, scale * each[name] / calls.ranks) for name in whole}

    return list(_fits(table, table.rows, BYTES, [sent(row) for row in table.rows], table.terms))


def trip_models(table: Table, count: CountTrips) -> list[Fit]:
    """Where the main loop is not varied, each point is also counted with a longer one."""
    experiment = table.experiment

    def mean(point: Point) -> dict[str, float]:
        ranks = count(point)
        return {
            name: sum(rank.get(name, 0) for rank in ranks) / len(ranks) for rank in ranks for name in rank
        }

    def trips(row: PointRuns) -> _Volumes:
        point = row.readings[0].order.point
        found = mean(point)
        if not (loop := experiment.loop):
            return {name: (whole, 0.0) for name, whole in found.items()}
        units = number(point[loop.parameter])
        listed = experiment.grid.project.parameters[loop.parameter].values
        other = min((value for value in listed if number(value) != units), key=number)
        again = mean({**point, loop.parameter: other})
        return {
            name: (whole, max((again.get(name, 0) - whole) / (number(other) - units), 0.0))
            for name, whole in found.items()
        }

    functions = experiment.taint.functions if experiment.taint else {}
    terms = {
        name: widened(found.total_own, found.switches)
        for name, found in functions.items()
        if not found.unknown
    }
    rows = table.planned_rows
    return list(_fits(table, rows, TRIPS, [trips(row) for row in rows], terms))
