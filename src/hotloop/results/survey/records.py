"""What a survey finds: projects, files, routines, loops, calls and their metrics.

A large code has millions of array references, so a file keeps them packed until `details` is asked for.
Lines count from 1, columns are byte offsets in their line from 0, and an end column is exclusive.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hotloop.source.ir.loops import Diagnostic, Language


class Metrics(NamedTuple):
    """Static counts over a loop and all inside it. Triples are under ES0, ES1 and ES2."""

    FOP: int
    St: int
    Br: int
    AR: tuple[int, int, int]
    DAR: tuple[int, int, int]
    IAR: tuple[int, int, int]
    BF: tuple[float, float, float]
    """0 where FOP is 0."""


class Features(NamedTuple):
    """Further counts over a loop and all inside it, from which kernels are predicted and classed."""

    height: int
    """Levels of loops, this one and those of array statements included."""
    loops: int
    """Loops written inside it."""
    bytes: tuple[int, int, int]
    """The numerator of B/F."""
    arrays: int
    """Distinct numeric arrays."""
    stored_arrays: int
    max_rank: int
    mergeable_arrays: int
    """The size of the largest set of arrays with the same rank that are used with the same subscripts."""
    stencil_points: int
    """The most references to one array that differ only by constants in their subscripts."""
    reused_references: int
    """References that leave out the index of a loop around them in this nest, as a matrix product's do."""
    reductions: int
    """Assignments that accumulate into a place which their innermost loop does not move."""
    costly_operations: int
    """Divisions, powers and transcendental functions, on floating-point values."""
    integer_operations: int
    calls: int
    """Calls of anything but intrinsics."""
    io: int
    """Input and output statements."""
    exits: int
    """Jumps: `break`, `return`, `goto`, `stop` and the like."""
    counted: bool
    trips: int | None
    """This loop's own trip count, where the source fixes it."""
    variable_height: int
    """As `height`, without the loops of a fixed trip count under 16."""
    repeats: bool = False
    """No subscript depends on its index, as none does on a time step's."""
    gathers: int = 0
    """References that IAR misses: their subscript is a scalar which the same loop took from an array."""
    strided_references: int = 0
    """References that their innermost loop moves across rows, rather than along one."""
    library_calls: int = 0
    """Powers and other mathematical functions that FOP counts as 1, though each is a slow call."""
    guarded_flops: int = 0
    """The part of FOP that stands only under branches, within its own loop."""
    tiled: bool = False
    """It holds a loop whose index only picks the range of the loops inside it."""


class DirectiveLine(NamedTuple):
    family: str
    """`omp`, `acc`, `ocl`, `dir`, `dec`, `ibm`, `gcc` and so on."""
    construct: str
    """Such as `parallel do`."""
    text: str
    """Construct and clauses, on one line."""
    line: int


@dataclass(frozen=True, slots=True)
class SurveyedLoop:
    id: str
    file: str
    line: int
    end_line: int
    function: str
    routine: int
    """Index in its file's `routines`."""
    depth: int
    """1 is outermost."""
    parent: int | None
    """Index, in its file's `loops`, of the loop around it."""
    header: str
    """Such as `do j = 1, n`."""
    metrics: Metrics
    features: Features
    directives: tuple[DirectiveLine, ...] = ()
    guards: int = 0
    """Arms of branches between it and the loop or routine around it."""
    MLL: int = 0
    """The most loops around this one along any chain of callers."""
    kernel: bool = False
    score: float = 0.0
    """From 0 to 1: how much it looks like a kernel."""
    kernel_class: str | None = None
    share: float | None = None
    """Its measured share of run time, callees included; None without a profile."""

    @property
    def first_line(self) -> int:
        """That of its `omp for` or `omp do`, if it has one. A profile puts the cost of the team there."""
        own = (each.line for each in self.directives if {"for", "do"}.intersection(each.construct.split()))
        return min((self.line, *own))


class RoutineKey(NamedTuple):
    file: str
    routine: int
    """Index in that file's `routines`."""


class CallSite(NamedTuple):
    name: str
    line: int
    loop: int | None
    """Index, in its file's `loops`, of the innermost loop around it."""
    targets: tuple[RoutineKey, ...] = ()
    """None for a library routine; several for a generic name, or one that is defined more than once."""
    guards: int = 0
    """Arms of branches between it and the loop or routine around it."""


@dataclass(frozen=True, slots=True)
class SurveyedRoutine:
    name: str
    kind: str
    """`program`, `subroutine`, `function`, or `fragment` for statements outside any of them."""
    line: int
    end_line: int
    calls: tuple[CallSite, ...] = ()
    level: int = 0
    """The most loops around a call of it, along any chain of callers."""
    recursive: bool = False
    deepest_caller: RoutineKey | None = None
    """Who makes its deepest non-recursive call, and so shows it in the call tree. None for a root."""
    deepest_call: int | None = None
    """Index in that caller's `calls`."""
    FOP: int = 0
    St: int = 0
    library_calls: int = 0
    """These three count its whole body, except that FOP leaves out what lies between a Fortran routine's loops."""


class ArrayDefinition(NamedTuple):
    """An array that some loop of the file uses."""

    name: str
    type: str
    """Of an element, such as `real(8)`."""
    rank: int
    file: str | None
    """Where it is declared; None if implicitly, or outside the project."""
    line: int | None


class ArrayMention(NamedTuple):
    """An array reference in a loop. Only its first line is given."""

    line: int
    column: int
    end_column: int
    definition: int
    """Index in `FileDetails.definitions`."""
    loop: int
    """Index, in its file's `loops`, of the innermost loop around it."""
    writes: bool
    indirect: bool


@dataclass(frozen=True, slots=True)
class FileDetails:
    definitions: tuple[ArrayDefinition, ...] = ()
    mentions: tuple[ArrayMention, ...] = ()

    def packed(self) -> bytes:
        return pack_details(self.definitions, self.mentions)


def pack_details(definitions: Sequence[ArrayDefinition], mentions: Sequence[tuple[int, ...]]) -> bytes:
    return zlib.compress(json.dumps((definitions, mentions), check_circular=False).encode(), 1)


@dataclass(frozen=True, slots=True)
class SurveyedFile:
    file: str
    """`project.root / file` is its path."""
    language: Language
    lines: int
    routines: tuple[SurveyedRoutine, ...] = ()
    loops: tuple[SurveyedLoop, ...] = ()
    """In the order of the text, so a parent precedes its children."""
    diagnostics: tuple[Diagnostic, ...] = ()
    packed_details: bytes = b""
    needs: tuple[str, ...] = ()
    """The files that define the modules which it uses, and the headers that it includes from other folders."""

    def details(self) -> FileDetails:
        if not self.packed_details:
            return FileDetails()
        definitions, mentions = json.loads(zlib.decompress(self.packed_details))
        return FileDetails(
            tuple(map(ArrayDefinition._make, definitions)), tuple(map(ArrayMention._make, mentions))
        )


@dataclass(frozen=True, slots=True)
class Topic:
    """A known application that the project's words resemble."""

    application: str
    field: str
    similarity: float


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A rewrite that paid on similar loops. What it gains here is not known until it is timed."""

    change: str
    line: int
    """Of the loop, in the nest, that resembles them."""
    tried: int
    helped: int
    """These two count tunings."""
    commits: int
    likeness: float
    """Of the most similar loop, from 0 to 1."""
    steps: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SurveyedProject:
    name: str
    root: Path
    """The folder given, made absolute; for single files, the working directory."""
    files: tuple[SurveyedFile, ...]
    readmes: tuple[str, ...] = ()
    topics: tuple[Topic, ...] = ()
    """Most similar first."""
    profiled: bool = False
    """A stored profile gave its loops their `share`."""
    parsed: int = 0
    """How many files were parsed, rather than taken from the cache."""
    problems: tuple[Diagnostic, ...] = ()
    """Those that belong to no surveyed file, such as a folder that cannot be read."""
    suggestions: Mapping[str, tuple[Suggestion, ...]] = field(default_factory=dict)
    """For kernels, by loop id."""
    lost: tuple[str, ...] = ()
    """The files whose reader crashed, hung or was killed. Each has a diagnostic, and no loops."""

    @property
    def loops(self) -> Iterator[SurveyedLoop]:
        return (loop for file in self.files for loop in file.loops)

    @property
    def diagnostics(self) -> Iterator[Diagnostic]:
        # Each file that includes a faulty header reports it.
        found = (diagnostic for file in self.files for diagnostic in file.diagnostics)
        return iter(dict.fromkeys((*self.problems, *found)))

    def kernels(self) -> list[SurveyedLoop]:
        """The kernels, most promising first: measured time outranks prediction."""
        found = (loop for loop in self.loops if loop.kernel)
        return sorted(found, key=lambda loop: (-(loop.share or 0.0), -loop.score, loop.file, loop.line))


@dataclass(frozen=True, slots=True)
class Survey:
    """One project for each folder given, and one for all the single files."""

    projects: tuple[SurveyedProject, ...]

    @property
    def loops(self) -> tuple[SurveyedLoop, ...]:
        return tuple(loop for project in self.projects for loop in project.loops)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostic for project in self.projects for diagnostic in project.diagnostics)
