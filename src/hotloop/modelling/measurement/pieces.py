"""Splits a region's time, and its work, into what it takes once and what it takes in each iteration."""

import statistics
from dataclasses import dataclass

import numpy as np

from hotloop.modelling.measurement.regions import RegionTime
from hotloop.modelling.measurement.table import PointRuns, Table

_NEGLIGIBLE = 0.1
_IN_EVERY_LAP = 0.3
"""Of the median lap. With less in some laps, a region takes part in only some iterations."""
_ROUNDING = 0.01
_MINOR = 0.1
_STRETCHES = 4


def _is_regular(part: RegionTime) -> bool:
    return bool(part.laps) and min(part.laps) > _IN_EVERY_LAP * statistics.median(part.laps)


@dataclass(frozen=True)
class Piece:
    table: Table
    region: str
    in_loop: bool
    """It is one iteration, or what one unit of the main loop's parameter adds."""
    shows_early: bool
    """A run that is stopped after a few iterations shows it."""
    is_whole: bool = False
    """It is all of the region's time, in the loop or not."""

    def _amount(self, part: RegionTime) -> float:
        loop = self.table.experiment.loop
        if self.is_whole:
            return part.seconds
        if self.in_loop:
            return part.per_iteration * (loop.slope if loop else 1)
        return max(part.once + (loop.offset * part.per_iteration if loop else 0), 0)

    def seconds(self, row: PointRuns) -> list[float]:
        """In each run."""
        return list(map(self._amount, row.of(self.region)))

    def samples(self, row: PointRuns) -> list[float]:
        """A single run's laps are its repetitions, unless the region takes part in only some of them."""
        first, *others = row.of(self.region)
        if not self.in_loop or others or not _is_regular(first):
            return self.seconds(row)
        return [self._amount(RegionTime(laps=(lap,))) for lap in first.laps]

    def spent(self, row: PointRuns) -> float:
        """The seconds of a run on which the piece's own rest."""
        part = row.of(self.region)[0]
        return part.per_iteration * part.iterations if self.in_loop else self._amount(part)

    def work(self, counted: PointRuns) -> float:
        """What a first iteration takes beyond the others is no more work, but goes with the work of one."""
        part = counted.of(self.region)[0]
        amount = self._amount(part)
        return (
            amount
            if self.in_loop or self.is_whole or amount > _ROUNDING * part.per_iteration
            else part.per_iteration
        )

    def is_shown_by(self, row: PointRuns) -> bool:
        """Work that is done only now and then may not yet have come up when a run is stopped."""
        if not row.is_stopped:
            return True
        return self.shows_early and (not self.in_loop or all(map(_is_regular, row.of(self.region))))

    def disturbance(self, row: PointRuns) -> float:
        """The relative standard deviation of stretches of a run that do equal work: noise that cannot be mistaken."""
        part = row.of(self.region)[0]
        if not (self.in_loop and _is_regular(part)) or len(part.laps) < _STRETCHES:
            return 0.0
        stretches = [each.mean() for each in np.array_split(part.laps, _STRETCHES)]
        return float(np.std(np.log(stretches), ddof=1))

    def error(self, row: PointRuns) -> float:
        """The first iterations stand for all only as far as iterations are alike."""
        found = self.table.experiment.found_loop
        return found.error if found and row.is_stopped and self.in_loop else 0.0


def _calls(table: Table, region: str, row: PointRuns) -> float:
    calls = row.readings[0].calls
    paths = filter(table.regions.is_timed, calls.paths)
    return sum(path.calls for path in paths if table.regions.chain(path)[-1] == region) / calls.ranks


def _comes_first(table: Table, region: str) -> bool:
    """Whether the stopped runs made all its calls, as they do for what sets a program up."""
    wanted = _calls(table, region, table.longest)
    return wanted > 0 and all(_calls(table, region, row) >= wanted for row in table.stopped)


def _belongs_to_outer_loop(table: Table, region: str) -> bool:
    """A loop that was found may lie within others, whose work is no multiple of its iterations."""
    laps = table.longest.readings[0].calls.laps
    if not (table.experiment.found_loop and laps) or table.largest_share(region) > _MINOR:
        return False
    return 2 * _calls(table, region, table.longest) < laps.iterations


def pieces_of(table: Table, region: str) -> list[Piece]:
    """The one in the loop comes first."""
    if not any(part.laps for row in table.rows for part in row.of(region)):
        return [Piece(table, region, False, bool(table.stopped) and _comes_first(table, region))]
    if _belongs_to_outer_loop(table, region):
        return [Piece(table, region, False, False, is_whole=True)]
    each, once = (
        Piece(table, region, True, _is_regular(table.longest.of(region)[0]) and not table.iterations_drift),
        Piece(table, region, False, False),
    )
    whole = sum(row.least(region) for row in table.rows)
    return [each, once] if sum(min(once.seconds(row)) for row in table.rows) > _NEGLIGIBLE * whole else [each]
