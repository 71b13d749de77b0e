"""Language-neutral expressions, and the variables and memory they refer to."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum


@dataclass(frozen=True, slots=True)
class Span:
    """Bytes [start, end) of a file. Text that a macro or an inlined call produced is not `editable`."""

    start: int
    end: int
    line: int
    end_line: int
    editable: bool = True

    def __contains__(self, other: Span) -> bool:
        return self.start <= other.start and other.end <= self.end

    @property
    def anchor(self) -> Span:
        """The span of a new statement that stands where this text starts: it has a line, and no text."""
        return Span(self.start, self.start, self.line, self.line, editable=False)


class Kind(Enum):
    INTEGER = "integer"
    REAL = "real"
    COMPLEX = "complex"
    LOGICAL = "logical"
    POINTER = "pointer"
    ARRAY = "array"
    RECORD = "record"
    UNKNOWN = "unknown"


class Pointee(Enum):
    """What is known of the memory behind a pointer."""

    ANY = "any"
    """May overlap anything."""
    RESTRICT = "restrict"
    """The language promises no overlap: C's `restrict`, a Fortran dummy argument."""
    OWNED = "owned"
    """Belongs to its holder alone: `std::vector`, an allocatable, an allocation that is never reassigned.
    It overlaps no variable and nothing that another holder owns, but an `ANY` pointer may point into it,
    and two holders that are reached through pointers or references may be one."""


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind = Kind.UNKNOWN
    size: int | None = None
    """Bytes, of the whole array or record where it is one."""
    spelling: str = ""
    """As a declaration in this file would write it."""
    signed: bool = True
    volatile: bool = False
    """Volatile or atomic: accesses may be neither moved nor merged."""
    copyable: bool = True
    """A copy is a plain copy of its bytes."""
    pointee: Pointee = Pointee.ANY
    """Of a pointer: what is known of the memory behind it."""
    reference: bool = False
    """A C++ reference: a pointer that the text follows without saying so."""
    elements: int | None = None
    """Of a Fortran array with constant bounds, which may be a dummy argument."""


class Storage(Enum):
    LOCAL = "local"
    ARGUMENT = "argument"
    STATIC = "static"
    """Global, `static`, COMMON, SAVE or module data."""
    THREAD = "thread"
    """`threadprivate` or `thread_local`."""
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    key: str
    """Tells it from every other variable of the translation unit."""
    type: Type = Type()
    storage: Storage = Storage.UNKNOWN
    declared: Span | None = None
    """None when declared in another file, or implicitly."""
    escapes: bool = True
    """A pointer or reference may reach it: its address is taken, or it is visible to other files."""
    constant: bool = False
    home: tuple[str, int] | None = None
    """The file and line of its declaration. In C, only where other files may use it."""
    target: bool = True
    """False for a Fortran variable without TARGET."""
    optional: bool = False
    """A Fortran argument that may be absent."""
    specifier: str = field(default="", compare=False)
    """The type of its elements as its declaration writes it, without qualifiers: `DATA_TYPE`, `real(wp)`.
    Empty if that is not known."""
    like: Reference | None = field(default=None, compare=False)
    """Of a variable that a transform adds: the place whose type it has in every configuration."""
    typed_as: Expression | None = field(default=None, compare=False)
    """In the place of `like`, where only a whole expression has its type, or the widest of a `list`."""
    shape: tuple[tuple[Expression | None, Expression | None], ...] = field(default=(), compare=False)
    """A Fortran array's declared bounds, the contiguous dimension first, as they were when its scope began.
    An assumed shape has no upper bounds, and a deferred one has neither."""
    definition: str = field(default="", compare=False)
    """The value of a Fortran named constant, as text."""
    assumed_size: bool = field(default=False, compare=False)
    """A Fortran array whose last bound is `*`."""


@dataclass(frozen=True, slots=True)
class Index:
    """One subscript. A path lists subscripts slowest first, so the contiguous one is last in any language."""

    value: Expression
    extent: Expression | None = None
    loose: bool = False
    """Comes from pointer arithmetic inside an array of arrays, so it may run on into the next row."""
    checked: bool = field(default=False, compare=False)
    """A value out of range throws an exception, as with `at()`."""
    whole: bool = field(default=False, compare=False)
    """Fortran's `:`, written or implied: the statement goes through every element of this dimension."""


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    overlaid: bool = False
    """Shares its storage with other fields, as in a union."""
    specifier: str = field(default="", compare=False)
    """As for a variable."""
    home: tuple[str, int] | None = field(default=None, compare=False)
    """The file and line of its declaration."""


@dataclass(frozen=True, slots=True)
class Follow:
    """Reads the pointer that the path has reached, and goes on in the memory behind it."""

    pointee: Pointee = Pointee.ANY
    getter: str = field(default="", compare=False)
    """What gives the plain pointer, if the holder is none: `get` for `std::unique_ptr`, `&` for a reference."""
    inquiry: str = field(default="", compare=False)
    """Fortran's intrinsic that tells whether there is such memory: `associated` or `allocated`."""


Step = Index | Field | Follow


@dataclass(frozen=True, slots=True)
class Reference:
    """A place in memory: a variable, and the path from it.

    `a[i][j]` is (Index i, Index j) for a true array and (Follow, Index i, Follow, Index j) for `double **`.
    An accessor is replaced by what it returns: `mesh.x(i)` is mesh, (Follow, Field m_x, Follow, Index i).
    An Index right after a Follow is the pointer's offset. It is left out only where it is 0 and a Field
    comes next: `*p` is (Follow, Index 0), and `p->x` and `p[0].x` are both (Follow, Field x).
    """

    variable: Variable
    path: tuple[Step, ...] = ()
    type: Type = Type()
    span: Span | None = None
    addressable: bool = field(default=False, compare=False)
    """Its text names the place itself, not a copy such as an accessor may return."""
    written: str = field(default="", compare=False)
    """The call of an accessor that gives it, for where no span has that."""


@dataclass(frozen=True, slots=True)
class Literal:
    """A value known when compiling, from a literal, a macro or a named constant."""

    value: int | float | str
    type: Type = Type()
    span: Span | None = None
    name: str = field(default="", compare=False)
    """Set if another configuration may give it another value: the macro, constant or template argument."""
    form: Expression | None = field(default=None, compare=False)
    """What it was folded from, if a named constant is part of that: `N - 1`."""
    written: str = field(default="", compare=False)
    """Its text, for where no span gives that: `1L`, `0.1f`."""
    hidden: bool = field(default=False, compare=False)
    """It is only a part of what a macro stands for. Its `name` says so, and no patch can write it."""


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator without side effects, in C's spelling, plus `**`, `?:`, `neg`, `cast`, `address`, `min` and
    `max` of integers, `{}` or `list` for a list of values, and `:` for a Fortran section's first, last and
    step. Fortran writes no `address`: it marks the argument of an inquiry such as `size`, which is not read."""

    operator: str
    operands: tuple[Expression, ...]
    type: Type = Type()
    span: Span | None = None
    implicit: bool = field(default=False, compare=False)
    """A conversion that is left to the language, for where no span shows that."""
    written: str = field(default="", compare=False)
    """As for a reference."""


@dataclass(frozen=True, slots=True)
class Access:
    reference: Reference
    writes: bool
    passed: bool = field(default=False, compare=False)
    """A callee reaches it through an argument, not by its name."""
    kills: bool = field(default=False, compare=False)
    """The whole of it is set, on every way through the callee."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """Why effects are not known."""

    reason: str
    """A clause that can follow `because`."""
    remedy: str = ""
    certain: bool = False
    """Enough is known to say that its order matters, as that of output does."""
    dispatches: bool = False
    """The call may reach other routines than its `symbols`."""


@dataclass(frozen=True, slots=True)
class SerialEffects:
    """What a call does where the `parallel for` loops that it reaches get one thread. The fields are a call's."""

    effects: tuple[Access, ...]
    stack: int | None
    exits: frozenset[str]
    rounds: bool
    """One of those loops has a reduction whose rounding depends on the number of threads."""


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: tuple[Expression, ...]
    type: Type = Type()
    span: Span | None = None
    effects: tuple[Access, ...] | None = None
    """All memory that it may touch besides its own locals, in the caller's terms: () if pure, None if
    unknown. A subscript that cannot be put in the caller's terms is `Opaque`."""
    intrinsic: bool = False
    """A mathematical function of the language or its standard library."""
    symbols: tuple[str, ...] = ()
    """The routines that it may reach, where its name does not say: a renamed, generic or module procedure."""
    keywords: tuple[str, ...] = ()
    """Of its last arguments."""
    scalar: bool | None = field(default=None, compare=False)
    """Whether a Fortran function's result is a scalar. None if it is so whenever its arguments are."""
    by_reference: bool = field(default=False, compare=False)
    """Fortran hands over a variable without reading it, so known `effects` say all that happens to one."""
    value: Expression | None = field(default=None, compare=False)
    """What an integer function returns, in the caller's terms, if that is one expression."""
    stack: int | None = field(default=0, compare=False)
    """Bytes of the callee's local arrays, its own callees' included. None if they have no known bound."""
    exits: frozenset[str] = field(default=frozenset(), compare=False)
    """The error exits that it may take, each as its place."""
    doubt: Doubt | None = field(default=None, compare=False)
    written: str = field(default="", compare=False)
    """The text of its name, for where no span gives that: `std::sqrt`."""
    label: str = field(default="", compare=False)
    """The name in C of a procedure whose Fortran interface has BIND(C)."""
    serial: SerialEffects | None = field(default=None, compare=False)
    """Set if only the threads that it starts keep its `effects` from being known."""


@dataclass(frozen=True, slots=True)
class Opaque:
    """A value that the front end does not model. `effects` is as for a call.

    It may differ each time it is evaluated, even without effects. Its writes may or may not happen.
    """

    text: str
    type: Type = Type()
    span: Span | None = None
    effects: tuple[Access, ...] | None = None
    doubt: Doubt | None = field(default=None, compare=False)
    increment: int = field(default=0, compare=False)
    """1 for `k++` and `++k`, -1 for `k--` and `--k`."""
    prefix: bool = field(default=False, compare=False)
    """Its value is that after the increment."""
    operands: tuple[Reference, ...] = field(default=(), compare=False)
    """The arrays of a Fortran `allocate` or `deallocate` with no other options than those below,
    or the sides of a new `=>`."""
    status: Reference | None = field(default=None, compare=False)
    """What `stat=` names."""
    source: Expression | None = field(default=None, compare=False)
    """The scalar that `source=` stores in every element."""
    implied_do: tuple[tuple[Expression, ...], tuple[Expression, ...]] | None = field(
        default=None, compare=False
    )
    """Its items, and its index with the bounds. They are for writing it, and no analysis sees them."""


Expression = Reference | Literal | Operation | Call | Opaque
