"""Costs of the target's memory that no timed run was large enough to show."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.lab.system.page_faults import page_costs
from hotloop.lab.system.transient_failures import free_memory
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.work.allocations import MMAP_THRESHOLD, unmeasured_faults
from hotloop.modelling.work.calibration import value_of
from hotloop.modelling.work.memory import Footprint
from hotloop.results.modelling.models import Model

_UNSEEN_CACHE = 2.0
"""How much slower work may get where its data leave a cache."""
_DEAREST_BYTE = 5e-9
"""Seconds: more than its first touch costs on any machine that does not swap."""
_MATTERS = 0.02
_MOST_TOUCHED, _MOST_OF_FREE_MEMORY, _MOST_SECONDS = 2 << 30, 0.5, 5.0


def beyond_caches(total: Model, table: Table, memory: Footprint) -> Model:
    measured = [row.point for row in (*table.rows, *table.stopped)]
    if not (was := total.prediction) or not (cache := memory.unseen_cache(measured, table.target)):
        return total
    warning = (
        f"the target's data outgrow the cache of {cache >> 10:,} KiB and those of no run did, so the interval "
        "allows for twice the time; list larger values, or raise --budget"
    )
    wider = replace(was, high=max(was.high, _UNSEEN_CACHE * was.value))
    return replace(total, prediction=wider, warnings=(*total.warnings, warning))


def with_dearer_pages(total: Model, table: Table, memory: Footprint, seconds: float) -> Model:
    """The runs paid the cheapest rate or more for their memory, and the model scales that up. What the target takes
    beyond them may come at the dearest. If that can matter, the rates are measured for up to `seconds`."""
    rows, peak = (*table.rows, *table.stopped), value_of(memory.fit, table.target) / table.ranks
    untouched = peak - max(run.peak_bytes / run.calls.ranks for row in rows for run in row.readings)
    if not (was := total.prediction) or not untouched * _DEAREST_BYTE > _MATTERS * was.value:
        return total
    size = min(peak, _MOST_TOUCHED, _MOST_OF_FREE_MEMORY * free_memory())
    costs = page_costs(size, min(seconds, _MOST_SECONDS))
    more = untouched * (costs.dearest + costs.release - costs.cheapest)
    return replace(total, prediction=replace(was, high=was.high + more))


def mapping_warnings(table: Table, memory: Footprint) -> Iterator[str]:
    faults = unmeasured_faults(table, memory.temporaries)
    for each in memory.temporaries:
        if each.region in faults:
            yield (
                f"{each.region} will allocate and free blocks of {value_of(each.block, table.target) / 2**20:,.0f} "
                f"MiB again and again. Above {MMAP_THRESHOLD >> 20} MiB each comes as new pages, which no run "
                f"showed, so its formula has an estimated {faults[each.region].value(table.target):,.1f} s of page "
                "faults that smaller runs lack; allocate them once to save that"
            )
