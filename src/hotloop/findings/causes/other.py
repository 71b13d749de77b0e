"""Time in a library that no other cause knows, or that no change of the source would save."""

from collections.abc import Iterator

from hotloop.findings.attribution import Attribution, Clues, grouped, percent
from hotloop.findings.costs import Cost, Costs
from hotloop.findings.library import LibraryWork
from hotloop.lab.profiling.names import plain_name
from hotloop.results.profiling.findings import Cause

MPI_START = LibraryWork(
    Cause.OTHER,
    r"(?i)p?mpi_(init|finalize)\w*",
    "starting and ending MPI",
    "This is paid once, whatever the input. Profile a longer run.",
    at_any_depth=True,
)


def other_libraries(clues: Clues, costs: Costs) -> Iterator[Attribution]:
    def entry(cost: Cost) -> str | None:
        path = cost.path
        if not path.lines or not path.library:
            return None
        return f"`{plain_name(path.below[0])}` of {path.library}" if path.below else path.library

    for name, own in grouped(costs, entry).items():
        place = clues.hottest_line(own)
        yield Attribution(
            Cause.OTHER,
            name,
            place,
            own,
            f"`{place.function}` spends its time in {name}.",
            "Call it less often, or on more data at a time. If it runs only once, it matters less in a longer run.",
            (f"{percent(own)} of the run was sampled there.",),
        )
