"""The loop model: immutable statements, loops, routines and files, the same for every language."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from hotloop.source.ir.expressions import Expression, Reference, Span, Variable
from hotloop.source.ir.objects import Objects


class Language(Enum):
    C = "c"
    CXX = "c++"
    FORTRAN = "fortran"
    FIXED_FORTRAN = "fixed-form fortran"

    @property
    def is_fortran(self) -> bool:
        return self in (Language.FORTRAN, Language.FIXED_FORTRAN)


@dataclass(frozen=True, slots=True)
class Clause:
    name: str
    argument: str = ""
    """The text between its parentheses, with macros expanded."""
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Directive:
    family: str
    """`omp`, `acc`, `gcc`, `ocl` and so on, in lower case."""
    words: tuple[str, ...]
    """The construct, such as ("parallel", "for")."""
    clauses: tuple[Clause, ...]
    span: Span
    """Continuation lines included, the final line end not."""


@dataclass(frozen=True, slots=True)
class Assign:
    target: Reference
    value: Expression
    span: Span
    operator: str = ""
    """`+` for `+=` and `++`; empty for a plain assignment."""
    comment: str = field(default="", compare=False)
    """What a patch says above a statement that a transform has added or changed."""


@dataclass(frozen=True, slots=True)
class Declare:
    variable: Variable
    value: Expression | None
    span: Span
    comment: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Evaluate:
    """A call or any other statement. One that is not understood is an `Opaque` of unknown effects."""

    value: Expression
    span: Span
    comment: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Jump:
    kind: str
    """`break`, `continue`, `return`, `goto`, `label`, `throw` or `stop`."""
    span: Span
    value: Expression | None = None
    error_exit: str = field(default="", compare=False)
    """The place of a `stop` whose branch does nothing but print a message that is always the same."""
    comment: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Arm:
    condition: Expression | None
    """None for `else` and `default`."""
    body: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Branch:
    arms: tuple[Arm, ...]
    span: Span
    kind: str = "if"
    """Or `switch`, whose arms may run on into each other, or `where`, which may run them all."""
    comment: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Block:
    """Braces, or the statements under a directive. A directive that stands alone has an empty body."""

    body: tuple[Node, ...]
    span: Span
    directives: tuple[Directive, ...] = ()
    comment: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Bounds:
    """`index` starts at `first` and moves by `step` while `index <comparison> limit` holds."""

    index: Variable
    first: Expression
    comparison: str
    limit: Expression
    step: Expression
    declares: bool = False
    """The header declares the index, which therefore ends with the loop."""
    independent: bool = field(default=False, compare=False)
    """Threads shared out these iterations before a transform, so no pointers make two of them meet."""


@dataclass(frozen=True, slots=True)
class MacroHeader:
    """The header of a loop, from a macro that writes one or several `for (...)` and nothing else."""

    alone: str
    """The shortest text that writes only this header: a use of a macro if there is one, or else `written`."""
    written: str
    """As `for (...)`, with the macros in its bounds left as they are."""
    depth: int = 0
    """How many loops around it come from the same use. Its spans start so many bytes into that use."""
    hidden: str = ""
    """A macro in it that the IR has only as what it stands for today. New text cannot repeat its bounds."""


@dataclass(frozen=True, slots=True)
class Loop:
    bounds: Bounds | None
    """None unless it is a counted loop."""
    body: tuple[Node, ...]
    span: Span
    """From its keyword to the end of its body, without directives."""
    header: Span
    control: tuple[Node, ...] = ()
    """What a loop without `bounds` evaluates to start, test and advance."""
    directives: tuple[Directive, ...] = ()
    implicit: bool = False
    """A Fortran array statement, which has no `do` in the text."""
    kind: str = ""
    """Of Fortran loops whose iterations have no order: `concurrent`, `forall`, or an array assignment.

    The last two read all values before they store any. An assignment is `elemental` if its body is in terms of
    single elements, and `array` if parts such as a constructor or a function still stand for whole arrays.
    """
    comment: str = field(default="", compare=False)
    macro: MacroHeader | None = field(default=None, compare=False)

    @property
    def has_movable_header(self) -> bool:
        return self.header.editable or self.macro is not None


Node = Assign | Declare | Evaluate | Jump | Branch | Block | Loop


@dataclass(frozen=True, slots=True)
class Aliasing:
    """Two variables of a Fortran routine that a call makes one, though the language forbids it."""

    keys: frozenset[str]
    cause: str


@dataclass(frozen=True, slots=True)
class Routine:
    name: str
    span: Span
    body: tuple[Node, ...]
    arguments: tuple[Variable, ...] = ()
    symbols: tuple[str, ...] = ()
    """What calls know it by, where that is not its name."""
    kind: str = "function"
    """Or `program`, `subroutine` or `fragment`."""
    hosted: frozenset[str] = frozenset()
    """The keys of its variables that escape only to its internal procedures."""
    pure: bool = False
    """Fortran's PURE, which allows no output. A separate module procedure may be so without saying it."""
    constexpr: bool = False
    """The compiler may run it while compiling, and then allows no directive in it."""
    instantiated: bool = False
    """Made from a template, which code out of sight may instantiate for other types."""
    this: Variable | None = None
    internal: bool = False
    """Only the calls that are written in its own file can reach it."""
    doubt: str = ""
    """Why its body may not tell all that a call does."""
    aliased: tuple[Aliasing, ...] = ()
    scratch: frozenset[str] = frozenset()
    """The keys of the global and saved scalars that no routine reads without having set them itself."""
    result: Variable | None = None
    """What a function's value is held in. In C it has the function's name, and no statement uses it."""
    meaning: Callable[[str], str] | None = field(default=None, compare=False, repr=False)
    """Of a name in a Fortran routine: a variable's key or a procedure's symbols. Empty if it is not declared."""
    objects: Objects = field(default=Objects(), repr=False)
    label: str = ""
    """The name by which C can call a Fortran procedure."""
    threadless: frozenset[str] = frozenset()
    """The names of the calls of unknown effects in its shared loops that do the same on any thread."""


@dataclass(frozen=True, slots=True)
class Diagnostic:
    file: str
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class Configurable:
    """Text in a routine that another configuration may turn into other statements than the IR has for it."""

    span: Span
    what: str
    """As a noun: `#ifdef UPWIND`, `the macro EXCHANGE`."""
    names: frozenset[str] = frozenset()
    """The identifiers that it may come to use, in lower case."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One reading of a file. A file that is compiled twice, or a header, has one for each compiler call."""

    file: str
    language: Language
    text: bytes
    routines: tuple[Routine, ...]
    """A template appears once for each instantiation."""
    diagnostics: tuple[Diagnostic, ...] = ()
    configurable: tuple[Configurable, ...] = ()
    reread: Callable[[Mapping[bytes, bytes], frozenset[str]], SourceFile] | None = field(
        default=None, compare=False, repr=False
    )
    """Reads it in the same way, at least for the routines of these names, once files have changed.
    It is given the new text of each, by the old."""


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Branch):
        return tuple(child for arm in node.arms for child in arm.body)
    if isinstance(node, Loop):
        return node.control + node.body
    return node.body if isinstance(node, Block) else ()


def walk(nodes: tuple[Node, ...]) -> Iterator[Node]:
    """Every node at any depth, in the order of the text."""
    for node in nodes:
        yield node
        yield from walk(children(node))


@dataclass(frozen=True, slots=True)
class PlacedLoop:
    """A loop with its surroundings."""

    source: SourceFile
    routine: Routine
    loop: Loop
    ancestors: tuple[Node, ...]
    """The loops, blocks and branches around it, outermost first."""
    path: tuple[int, ...]
    """Its place in the nest: (0, 1) is the second loop inside the routine's first."""

    @property
    def id(self) -> str:
        """Joins all results about this loop, and survives moved lines and changed indentation."""
        text = b"".join(self.source.text[self.loop.span.start : self.loop.span.end].split())
        path = ".".join(map(str, self.path))
        return f"{self.source.file}:{self.routine.name}:{path}:{hashlib.sha256(text).hexdigest()[:8]}"


def placed_loops(source: SourceFile) -> Iterator[PlacedLoop]:
    """Every loop written in a file, outer loops before their inner ones."""

    def nearest(nodes: tuple[Node, ...], around: tuple[Node, ...]) -> Iterator[tuple[Loop, tuple[Node, ...]]]:
        for node in nodes:
            if isinstance(node, Loop) and not node.implicit:
                yield node, around
            elif inner := children(node):
                yield from nearest(inner, (*around, node))

    def visit(
        routine: Routine, nodes: tuple[Node, ...], around: tuple[Node, ...], path: tuple[int, ...]
    ) -> Iterator[PlacedLoop]:
        for number, (loop, ancestors) in enumerate(nearest(nodes, around)):
            yield PlacedLoop(source, routine, loop, ancestors, (*path, number))
            yield from visit(routine, loop.body, (*ancestors, loop), (*path, number))

    for routine in source.routines:
        yield from visit(routine, routine.body, (), ())
