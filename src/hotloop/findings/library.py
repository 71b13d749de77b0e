"""Names the time in a library for what it is, and charges it to the line that called it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from hotloop.findings.attribution import Attribution, Clues, grouped, listed, percent
from hotloop.findings.costs import Cost, Costs
from hotloop.lab.profiling.names import plain_name
from hotloop.lab.profiling.samples import Arrival
from hotloop.results.profiling.findings import Cause


@dataclass(frozen=True)
class LibraryWork:
    cause: Cause
    functions: str
    """A pattern for the whole of a name, without template arguments and inline namespaces."""
    doing: str
    """Completes "spends its time"."""
    advice: str
    remedies: frozenset[str] = frozenset()
    at_any_depth: bool = False
    """It is the cause even when another known function has called it."""


@cache
def _matches(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, plain_name(name)))


def work_of(cost: Cost, table: Sequence[LibraryWork]) -> tuple[LibraryWork, str] | None:
    """The outermost function that is known decides, so that the `malloc` of a string is string handling."""
    names = cost.path.below if cost.path.lines else ()
    found = [(work, plain_name(name)) for name in names for work in table if _matches(work.functions, name)]
    return max(found, key=lambda it: it[0].at_any_depth, default=None)


def measured_in(costs: Costs, table: Sequence[LibraryWork]) -> str:
    names = grouped(costs, lambda cost: found[1] if (found := work_of(cost, table)) else None)
    in_kernel = {cost: share for cost, share in costs.items() if cost.arrival is not Arrival.RUNNING}
    kernel = f", {percent(in_kernel)} of the run in the kernel" if sum(in_kernel.values()) > 0.02 else ""
    ordered = sorted(names, key=lambda name: -sum(names[name].values()))
    return f"{percent(costs)} of the run was sampled in {listed(ordered)}{kernel}."


def library_calls(clues: Clues, costs: Costs, table: Sequence[LibraryWork]) -> Iterator[Attribution]:
    def key(cost: Cost) -> tuple[LibraryWork, str] | None:
        found = work_of(cost, table)
        return (found[0], clues.outline.routine_name(cost.path.lines[0])) if found else None

    for (work, routine), own in grouped(costs, key).items():
        yield Attribution(
            work.cause,
            work.doing,
            clues.hottest_line(own),
            own,
            f"`{routine}` spends its time {work.doing}.",
            work.advice,
            (measured_in(own, table),),
            work.remedies,
        )
