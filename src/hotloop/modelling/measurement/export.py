"""An experiment's runs by call path, as other tools take them."""

from collections import defaultdict
from collections.abc import Iterator

from hotloop.modelling.fitting.measurements import MeasuredValue, Measurements, gather
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.measurement.volumes import BYTES
from hotloop.results.modelling.forecast import TIME, TimedPath
from hotloop.results.modelling.models import TOTAL

_Key = tuple[tuple[str, ...], int, int]


def measurements_of(table: Table) -> Measurements:
    """Each call path's own time, calls and bytes: summed over a rank's threads, and the mean over ranks."""

    def readings() -> Iterator[MeasuredValue]:
        for row in table.rows:
            for run in row.readings:
                yield MeasuredValue(row.point, TOTAL, TIME, table.whole_seconds(run))
                sums: dict[tuple[str, str], float] = defaultdict(float)
                for path in run.calls.paths:
                    name = "->".join(table.regions.chain(path))
                    sums[name, TIME] += path.seconds
                    sums[name, "visits"] += path.calls * table.regions.is_timed(path)
                    if path.sent_bytes:
                        sums[name, BYTES] += path.sent_bytes
                yield from (
                    MeasuredValue(row.point, *key, value / run.calls.ranks) for key, value in sums.items()
                )

    return gather(readings())


def paths_of_longest_run(table: Table) -> tuple[TimedPath, ...]:
    seconds: dict[_Key, float] = defaultdict(float)
    calls: dict[_Key, int] = defaultdict(int)
    for path in table.longest.readings[0].calls.paths:
        key = table.regions.chain(path), path.rank, path.thread
        seconds[key] += path.seconds
        calls[key] += path.calls * table.regions.is_timed(path)
    return tuple(TimedPath(*key, calls[key], seconds[key]) for key in sorted(seconds))
