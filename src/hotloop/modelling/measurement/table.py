"""The runs of an experiment, by point and region."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.measurement.regions import REST, Regions, RegionTime
from hotloop.modelling.planning.dependencies import region_terms
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.laps import MOST_VARIATION, common_drift
from hotloop.modelling.planning.planner import Experiment
from hotloop.results.modelling.models import Setting
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Terms

BUSY = 0.1
_WAIT_TO_START = 0.004
"""Seconds. A new process may wait this long even on a quiet machine."""
_NO_PART = RegionTime()
_BEYOND_SECONDS = 10
"""A timer that reads this many times the wall time counts in a smaller unit."""


@dataclass(frozen=True)
class PointRuns:
    point: dict[str, Setting]
    readings: Sequence[RunRecord]
    parts: Sequence[dict[str, RegionTime]]
    """For each reading."""

    def of(self, region: str) -> list[RegionTime]:
        return [parts.get(region, _NO_PART) for parts in self.parts]

    def least(self, region: str) -> float:
        return min(part.seconds for part in self.of(region))

    @property
    def is_stopped(self) -> bool:
        return self.readings[0].calls.is_stopped

    @cached_property
    def wall(self) -> float:
        return min(sum(part.seconds for part in parts.values()) for parts in self.parts)


class Table:
    def __init__(
        self,
        experiment: Experiment,
        readings: Sequence[RunRecord],
        counted: Sequence[RunRecord] = (),
        at: Point | None = None,
        long_runs: Sequence[RunRecord] = (),
    ) -> None:
        """`at` is the target, which is otherwise the largest point."""
        self.experiment = experiment
        self.target = experiment.settings(at or experiment.grid.largest())
        self.regions = Regions(readings, experiment.probes, experiment.taint)
        self.names = [*self.regions.names, REST]
        self.rows = self._rows(run for run in readings if not run.calls.is_stopped)
        self.stopped = self._rows(run for run in readings if run.calls.is_stopped)
        """Of runs that were ended in their main loop."""
        self.counted = self._rows(counted)
        """Their parts hold work in place of seconds."""
        self.long_runs = long_runs
        """With more iterations than the main loop's parameter is held at."""
        taint = experiment.taint
        self.terms: dict[str, Terms] | None = region_terms(taint, self.regions.names) if taint else None
        """What taint analysis lets each region depend on."""

    def _rows(self, readings: Iterable[RunRecord]) -> list[PointRuns]:
        by_point = defaultdict(list)
        for reading in readings:
            by_point[reading.order.setting].append(reading)
        return [
            PointRuns(self.experiment.settings(dict(point)), runs, [self.regions.parts(run) for run in runs])
            for point, runs in by_point.items()
        ]

    @cached_property
    def longest(self) -> PointRuns:
        return max(self.rows, key=lambda row: row.wall)

    @property
    def ranks(self) -> float:
        """At the target."""
        name = self.experiment.taint.ranks_parameter if self.experiment.taint else None
        return float(self.target.get(name or "", self.longest.readings[0].calls.ranks))

    @property
    def planned_rows(self) -> list[PointRuns]:
        planned = [self.experiment.settings(point) for point in self.experiment.points]
        return [row for row in self.rows if row.point in planned]

    @cached_property
    def iterations_drift(self) -> bool:
        """A loop that was found does equal counted work in each iteration of a small run. If longer runs show their
        times to drift, the counts miss some of the work, and the first iterations do not stand for the rest."""
        runs = [laps for row in self.rows for run in row.readings if (laps := run.calls.laps)]
        return self.experiment.found_loop is not None and common_drift(runs) > MOST_VARIATION

    @cached_property
    def stretch(self) -> float:
        """What a second of the models takes just now, with the waits for a processor."""
        return sum(row.readings[0].wall for row in self.rows) / sum(row.wall for row in self.rows)

    @cached_property
    def waiting(self) -> float:
        """The share of their time for which the runs waited for a processor."""
        runs = [run for row in self.rows for run in row.readings]
        return sum(max(run.calls.queued - _WAIT_TO_START, 0) for run in runs) / sum(run.wall for run in runs)

    def _quiet_wall(self, reading: RunRecord) -> float:
        """A run without probes does not show its waits, so where others had any it goes by its processor time."""
        like = self.longest.readings[0]
        if reading.calls.paths or not (like.calls.queued and like.cpu_seconds and reading.cpu_seconds):
            return reading.quiet_wall
        return min(reading.wall, reading.cpu_seconds * like.quiet_wall / like.cpu_seconds)

    def whole_seconds(self, reading: RunRecord) -> float:
        """By the user's timer, in seconds even if it prints milliseconds, and without waits for a processor.

        A rate says nothing of a run's length."""
        timer, longest = self.experiment.grid.project.timer, self.longest
        if not timer or timer.is_rate:
            return self._quiet_wall(reading)
        thousands = math.ceil(
            math.log(
                longest.readings[0].seconds / max(longest.wall, longest.readings[0].wall) / _BEYOND_SECONDS,
                1000,
            )
        )
        return reading.seconds / 1000.0 ** max(thousands, 0) * self._quiet_wall(reading) / reading.wall

    def largest_share(self, region: str) -> float:
        return max(row.least(region) / row.wall for row in self.rows)

    def series(self, region: str, metric: str, values: Callable[[PointRuns], Sequence[float]]) -> Series:
        return Series(region, metric, tuple(Sample(row.point, tuple(values(row))) for row in self.rows))

    def lines(self, names: Sequence[str]) -> Iterator[list[PointRuns]]:
        """Sets of rows that differ only in these parameters, each in their rising order."""
        lines = defaultdict(list)
        for row in self.rows:
            lines[tuple(value for name, value in row.point.items() if name not in names)].append(row)
        return (sorted(line, key=lambda row: row.point[names[0]]) for line in lines.values() if len(line) > 1)
