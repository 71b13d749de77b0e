"""Asks each cause in turn. What one explains, no later one is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from hotloop.findings.attribution import Attribution, Clues, charged_to
from hotloop.findings.bandwidth import bytes_per_second
from hotloop.findings.causes import arithmetic, contention, copying, search, short_loop, stride, teams
from hotloop.findings.causes.allocation import ALLOCATING, allocations
from hotloop.findings.causes.dependence_chain import dependence_chain
from hotloop.findings.causes.exceptions import exceptions
from hotloop.findings.causes.math_call import MATHEMATICS
from hotloop.findings.causes.mpi_wait import mpi_waits
from hotloop.findings.causes.not_vectorised import narrow_vectors, not_vectorised
from hotloop.findings.causes.other import MPI_START, other_libraries
from hotloop.findings.causes.output import OUTPUT
from hotloop.findings.causes.shifting import SHIFTING, as_shift_or_growth
from hotloop.findings.causes.strings import STRINGS
from hotloop.findings.costs import Costs
from hotloop.findings.library import library_calls
from hotloop.findings.loops import HotLoop
from hotloop.results.profiling.findings import Cause

_LIBRARY = (
    MPI_START,
    ALLOCATING,
    SHIFTING,
    *copying.COPYING,
    *MATHEMATICS,
    *arithmetic.EMULATED,
    *STRINGS,
    *OUTPUT,
    *search.SEARCHING,
    *contention.CONTENDING,
)
_OF_CALLS: tuple[Callable[[Clues, Costs], Iterable[Attribution]], ...] = (
    mpi_waits,
    exceptions,
    partial(copying.copied_arguments, table=_LIBRARY),
    partial(copying.copied_objects, table=_LIBRARY),
    partial(allocations, table=_LIBRARY),
    partial(library_calls, table=_LIBRARY),
    other_libraries,
)

_OfLoop = Callable[[Clues, HotLoop], Attribution | None]
_AT_ANY_RATE: tuple[_OfLoop, ...] = (
    teams.serial_loop,
    contention.lock_in_every_pass,
    contention.spin_wait,
    contention.atomic_updates,
    contention.false_sharing,
    arithmetic.integer_division,
    arithmetic.checked_products,
    arithmetic.extended_precision,
    search.locating_intrinsic,
    search.linear_search,
    stride.strided_access,
    stride.indirect_access,
    copying.copying_loop,
)
_BELOW_THE_BOUND: tuple[_OfLoop, ...] = (
    short_loop.short_loop,
    short_loop.costly_starts,
    dependence_chain,
    arithmetic.floating_division,
    not_vectorised,
    stride.gathering,
    narrow_vectors,
)
_ALSO: dict[Cause, tuple[_OfLoop, ...]] = {
    Cause.STRIDE: (dependence_chain, not_vectorised),
    Cause.SHORT_LOOP: (dependence_chain, not_vectorised),
    Cause.DEPENDENCE_CHAIN: (stride.gathering,),
}
"""What else is true of a loop is worth knowing, though its time counts once."""
_SOME_VECTORS = 0.1
_LEAST_LOOP = 0.003
_NEAR_THE_BOUND = 0.6
_SLOWEST_MEMORY = 3e9
"""Bytes a second, below which no machine's bound is worth measuring."""


@dataclass
class Examination:
    attributions: list[Attribution] = field(default_factory=list)
    at_bound: list[tuple[HotLoop, float]] = field(default_factory=list)
    """With their bytes a second."""
    vectorised: float = 0.0
    """The share of the other loops that run vector code, and in which nothing was found."""


def _without(costs: Costs, taken: Costs) -> Costs:
    return {cost: left for cost, share in costs.items() if (left := share - taken.get(cost, 0)) > 1e-12}


def examine(clues: Clues, bandwidth: Callable[[], float]) -> Examination:
    """`bandwidth` measures the machine's."""
    found, costs = Examination(list(teams.team_losses(clues))), clues.timeline.costs
    for cause in _OF_CALLS:
        for attribution in list(cause(clues, costs)):
            found.attributions.append(attribution)
            costs = _without(costs, attribution.costs)
    for loop in clues.loops.with_costs(costs):
        if loop.share < _LEAST_LOOP:
            continue
        found.attributions += _ask(_AT_ANY_RATE, clues, loop)
        rate = (loop.costs and bytes_per_second(loop)) or 0.0
        if rate > _SLOWEST_MEMORY and rate >= _NEAR_THE_BOUND * bandwidth():
            found.at_bound.append((loop, rate))
        else:
            found.attributions += _ask(_BELOW_THE_BOUND, clues, loop)
            vector = sum(count for instruction, count in loop.instructions if instruction.is_vector)
            found.vectorised += loop.share if vector > _SOME_VECTORS * loop.executed.total() else 0
    found.attributions = [as_shift_or_growth(clues, it) for it in found.attributions]
    return found


def _ask(causes: Iterable[_OfLoop], clues: Clues, loop: HotLoop) -> Iterable[Attribution]:
    for cause in causes:
        if loop.costs and (attribution := cause(clues, loop)):
            others = _ALSO.get(attribution.cause, ())
            also = [f"Also: {it.message}" for other in others if (it := other(clues, loop))]
            loop.costs = _without(loop.costs, attribution.costs)
            yield replace(
                attribution,
                evidence=(*attribution.evidence, *also[:1]),
                charged=charged_to(attribution.place, attribution.share),
            )
