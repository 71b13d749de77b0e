"""What a method saw, in terms that are the same for every method. Files are named from the project's root."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hotloop.results.modelling.taint import Terms


@dataclass(frozen=True)
class ObservedRoutine:
    symbol: str
    """As the linker spells it. An outlined OpenMP region is counted as part of the function that it came from."""
    file: str
    line: int


@dataclass(frozen=True)
class LoopSite:
    """Copies of one loop, with the same routine, line and column, are merged."""

    routine: ObservedRoutine
    file: str
    line: int
    """Of the `for`, `while` or `do`. For recursion, the routine's."""
    column: int = 0
    recursion: bool = False
    static: bool = False
    library: bool = False
    """It is in a library that the routine calls. It counts in the routine's terms, but is not listed."""


@dataclass(frozen=True)
class MessageSite:
    routine: ObservedRoutine
    file: str
    line: int
    name: str
    """Such as `MPI_Allreduce`."""


@dataclass(eq=False)
class Node:
    """A call, a loop or an MPI call, in one calling context.

    Recursion is a loop node directly under the routine's outermost call, and holds all that the routine does.
    Routines outside the project, such as a library's templates, are left out and their children moved up."""

    site: ObservedRoutine | LoopSite | MessageSite
    terms: Terms = ()
    """What decides a loop's trips for each entry, or an MPI call's cost. A set of labels is one term."""
    entries: int = 0
    trips: int = 0
    children: list["Node"] = field(default_factory=list)


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    waiting = list(roots)
    while waiting:
        yield (node := waiting.pop())
        waiting += node.children


@dataclass(frozen=True)
class ObservedBranch:
    """A branch on parameters, with different loops on its sides."""

    routine: ObservedRoutine
    file: str
    line: int
    parameters: frozenset[str]
    sides: Sequence[Sequence[ObservedRoutine | LoopSite]] = ()
    between: tuple[str, str] | None = None


@dataclass(frozen=True)
class TaintObservation:
    method: str
    values: Mapping[str, str]
    """Of every parameter, in the run."""
    roots: Sequence[Node]
    """The outermost calls of every rank and thread. They need not be merged."""
    routines: Sequence[ObservedRoutine] = ()
    """All in the project's files, run or not."""
    loops: Sequence[LoopSite] = ()
    """All in those routines. One that is neither in a tree nor static never ran."""
    forks: Sequence[ObservedBranch] = ()
    lost: frozenset[str] = frozenset()
    ranks: int = 1
    ranks_parameter: str | None = None
    notes: Sequence[str] = ()
    read: frozenset[str] = frozenset()
    """Files that the build or the run read. The result is stale once one of them changes."""
    unpassed: frozenset[str] = frozenset()
    """Those of `lost` that are known never to reach the program."""
