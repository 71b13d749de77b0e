"""Which parameters decide which loops and functions, as stored for other commands."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.project.model import Project
from hotloop.results.storage import documents
from hotloop.results.storage.digests import changed_files, file_digest

VERSION = 1

Terms = tuple[tuple[str, ...], ...]
"""A sum of products: `(("a", "b"), ("c",))` is a×b + c, and `()` is constant.

No term is part of another, so a×b stands for a×b + a too. A term gives no powers: a may be a³ or 1/a."""


def simplest(terms: Iterable[Iterable[str]]) -> Terms:
    """Sorted, and without the terms that are part of another."""
    sets = {frozenset(term) for term in terms} - {frozenset()}
    return tuple(sorted(tuple(sorted(term)) for term in sets if not any(term < other for other in sets)))


def product(first: Terms, second: Terms) -> Terms:
    if not first or not second:
        return first or second
    return simplest(one + other for one in first for other in second)


def names_in(terms: Terms) -> tuple[str, ...]:
    return tuple(sorted({name for term in terms for name in term}))


def spelled(terms: Terms, *, is_complete: bool = True) -> str:
    return " + ".join([*(" × ".join(term) for term in terms), *([] if is_complete else ["?"])]) or "constant"


@dataclass(frozen=True)
class TaintedLoop:
    file: str
    line: int
    function: str
    """A key of `Taint.functions`."""
    parameters: tuple[str, ...] | None
    """Those that decide its trips each time it is entered. None if it never ran, or a lost parameter may."""
    recursion: bool = False
    """It stands for a function that calls itself, and is at that function's line."""
    static: bool = False
    """Its bounds are constants of the source."""
    inside: int | None = None
    """The position in `Taint.loops` of the loop around it in the same function."""
    outermost: bool = False
    """It ran with no loop around it, in its own function or in any caller."""
    entered: Terms = ()
    """What decides how often it is entered."""
    entries: int = 0
    trips: int = 0
    """Over all entries, threads and ranks."""
    share: float = 0.0
    """Of all the run's loop trips, the part made by it and under it, callees included."""
    callees: tuple[str, ...] = ()
    """The functions called directly from its body, or from the loops in its body."""


@dataclass(frozen=True)
class TaintedFunction:
    file: str
    line: int
    symbols: tuple[str, ...]
    """As the linker spells it. A constructor has several, and the OpenMP regions in a function are not listed."""
    terms: Terms = ()
    """What decides the work of one call, callees included."""
    own: Terms = ()
    """The same from its own loops and MPI calls alone."""
    called: Terms = ()
    """What decides how often it is called."""
    total: Terms = ()
    """What decides its work over the whole run, callees included."""
    total_own: Terms = ()
    switches: tuple[str, ...] = ()
    """Parameters that choose between loops, in it or in a callee."""
    calls: int | None = None
    """Over all threads and ranks. None if it was not watched, as a function without loops need not be."""
    unknown: bool = False
    """It holds a loop of which nothing is known, so its terms may be incomplete."""
    callers: tuple[str, ...] = ()
    callees: tuple[str, ...] = ()

    @property
    def constant(self) -> bool:
        return not (self.terms or self.switches or self.unknown)


@dataclass(frozen=True)
class Message:
    """A call of an MPI routine that communicates."""

    file: str
    line: int
    function: str
    routine: str
    parameters: tuple[str, ...]
    """Those that decide its count, and the number of ranks."""


@dataclass(frozen=True)
class TaintedBranch:
    """A branch on parameters that chooses between different loops. A model must not span it."""

    file: str
    line: int
    function: str
    parameters: tuple[str, ...]
    sides: tuple[tuple[str, ...], ...] = ()
    """For each way that it can go, what lies there: names of functions, and loops as `file:line`."""
    between: tuple[str, str] | None = None
    """Two values of its one parameter for which it went different ways, if that was seen."""


@dataclass(frozen=True)
class Parameter:
    value: str
    """In the run that was analysed."""
    status: str
    """`relevant`; `unused` if it touches no loop, message or branch; `lost` if it was not seen to reach the program."""
    functions: int = 0
    """How many have it in their own loops or MPI calls."""
    loops: int = 0
    share: float = 0.0
    """Of all the run's loop trips, the part made by and under the loops that it decides."""
    worth_modelling: bool = False

    @property
    def verdict(self) -> str:
        if self.status != "relevant":
            return "lost: nothing is known" if self.status == "lost" else "touches nothing"
        if self.worth_modelling:
            return "worth modelling"
        return "minor" if self.functions else "only chooses between loops"


@dataclass(frozen=True)
class Taint:
    """Files are named from the project's folder."""

    method: str
    """`llvm` or `counts`."""
    parameters: Mapping[str, Parameter]
    terms: Terms
    """Of the whole run."""
    loops: tuple[TaintedLoop, ...]
    functions: Mapping[str, TaintedFunction]
    """By demangled name without arguments. Where two share that, each has ` (file:line)` after it."""
    messages: tuple[Message, ...] = ()
    branches: tuple[TaintedBranch, ...] = ()
    lost: tuple[str, ...] = ()
    """Nothing is known of these parameters: any loop may depend on them."""
    ranks: int = 1
    ranks_parameter: str | None = None
    notes: tuple[str, ...] = ()
    """What could not be done, and why."""

    @property
    def main_loop(self) -> TaintedLoop | None:
        """The outermost loop under which most of the run's loop trips are made, if there is one."""
        return next((loop for loop in self.loops if loop.outermost and loop.share > 0.5), None)

    def function_of(self, symbol: str) -> str | None:
        """The key in `functions` for a linker's name or a demangled one."""
        if symbol in self.functions:
            return symbol
        return next((name for name, function in self.functions.items() if symbol in function.symbols), None)


@dataclass(frozen=True)
class _StoredTaint:
    taint: Taint
    settings: str
    digests: dict[str, str] = field(default_factory=dict)


def _path(folder: Path) -> Path:
    return folder / ".hotloop" / "taint.json"


def _settings(project: Project) -> str:
    choices = sorted({**project.parameters, **project.knobs}.items())
    parts = (project.whole_build, project.templates, project.run, sorted(project.env.items()), choices)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def save_taint(project: Project, taint: Taint, read: Iterable[str] = ()) -> None:
    """`read` names further files, from the project's folder, on which the result rests: headers, inputs."""
    names = {function.file for function in taint.functions.values()} | {loop.file for loop in taint.loops}
    digests = {name: file_digest(project.folder / name) for name in sorted(names.union(read))}
    documents.save(_path(project.folder), "taint", VERSION, _StoredTaint(taint, _settings(project), digests))


def _stored(folder: Path) -> tuple[_StoredTaint, set[str]] | None:
    """With the files that have changed since."""
    if not _path(folder).is_file():
        return None
    stored = documents.load(_path(folder), "taint", VERSION, _StoredTaint)
    return stored, changed_files(folder, stored.digests)


def current_taint(project: Project) -> Taint | None:
    """The stored result. None if there is none, or a command, a parameter or a file has changed since."""
    if not (found := _stored(project.folder)):
        return None
    stored, changed = found
    return None if changed or stored.settings != _settings(project) else stored.taint


def load_taint(folder: Path) -> Taint | None:
    """The stored result for display. Loops and functions in files that have changed since are at line 0."""
    if not (found := _stored(folder)):
        return None
    taint, changed = found[0].taint, found[1]
    return replace(
        taint,
        loops=tuple(replace(loop, line=0) if loop.file in changed else loop for loop in taint.loops),
        functions={
            name: replace(function, line=0) if function.file in changed else function
            for name, function in taint.functions.items()
        },
        branches=tuple(branch for branch in taint.branches if branch.file not in changed),
    )
