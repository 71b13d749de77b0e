"""What to ask of a batch system for the target: its memory and a time limit."""

import math

from hotloop.lab.system.transient_failures import free_memory
from hotloop.modelling.composition import Composition
from hotloop.modelling.measurement.table import Table
from hotloop.results.modelling.forecast import PeakMemory
from hotloop.results.modelling.models import Model

_MARGIN = 1.25


def peak_memory(table: Table, composition: Composition) -> PeakMemory | None:
    if not composition.memory or not (found := composition.memory.peak(table.target)):
        return None
    ranks = table.experiment.taint.ranks_parameter if table.experiment.taint else None
    has_more_ranks = ranks in table.target and all(
        float(row.point[ranks]) < float(table.target[ranks]) for row in table.rows if ranks
    )
    available = free_memory()
    fits = None if has_more_ranks else found.value <= available
    return PeakMemory(found, composition.memory.fit.formula, available, fits)


def time_limit(table: Table, composition: Composition, total: Model) -> str | None:
    """The interval's upper end with a margin, in whole minutes. It covers what the user's timer leaves out."""
    wall, timed = composition.wall.predict(table.target), composition.total.predict(table.target)
    if not (total.prediction and wall and timed):
        return None
    minutes = math.ceil(_MARGIN * (total.prediction.high + max(wall.high - timed.high, 0)) / 60)
    hours, minutes = divmod(max(minutes, 1), 60)
    days, hours = divmod(hours, 24)
    return f"{days}-{hours:02}:{minutes:02}:00" if days else f"{hours}:{minutes:02}:00"
