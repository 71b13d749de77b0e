"""What a C or C++ routine does with whole objects: copies, allocations and streams, which statements do not show."""

from __future__ import annotations

from dataclasses import dataclass, field

from hotloop.source.ir.expressions import Kind, Span, Variable


@dataclass(frozen=True, slots=True)
class NamedFunction:
    """A function that the routine names, in its lambdas too."""

    name: str
    symbol: str
    span: Span
    library: bool
    copies: bool = False
    """This call copies a large object into a parameter."""


@dataclass(frozen=True, slots=True)
class ValueType:
    name: str
    """Without aliases and qualifiers."""
    parts: frozenset[str]
    """Its name, and those of all that it holds other than through plain pointers."""
    scalars: frozenset[tuple[Kind, int | None]]
    """The kind and the size of each scalar among those."""
    plain: bool
    """Copying and destroying it run no code of the user's, and a copy is an equal value."""
    closed: bool
    """The library, given it, changes nothing else of the program's: it is no iterator, view or pointer."""
    flat: bool
    """A `std::vector` of elements that own nothing."""
    constant: bool = False
    element: str = ""
    """Of a `std::vector` that is flat, or holds such vectors: the name of the type of its elements."""
    on_heap: frozenset[str] = frozenset()
    """Those of `parts` that it may hold outside its own bytes."""


@dataclass(frozen=True, slots=True)
class Declarator:
    """Where a variable or a parameter is declared."""

    text: bytes = field(repr=False)
    """Of the file."""
    start: int
    name: int
    """Where its name starts, or would."""


@dataclass(frozen=True, slots=True)
class Prototype:
    """The one declaration, in a header, of a short function that the compiled file defines."""

    declarator: Declarator
    end: int
    name: int
    """Where the name starts in the definition."""
    obstacle: str
    """Why the definition may mean something else in this place, as a clause."""


@dataclass(frozen=True, slots=True)
class Copy:
    """A parameter or a local variable that starts as a copy of a large object, and that nothing changes."""

    variable: Variable
    span: Span
    declarators: tuple[Declarator, ...]
    """Its own first, then those in the prototypes that this compiler call sees."""
    scope: Span
    origin: Variable | None = None
    """Of a local one: the variable that holds the original, or leads to it."""
    member: str = ""
    """The member of `this` that does so instead."""


@dataclass(frozen=True, slots=True)
class LocalVector:
    """A `std::vector` whose elements own nothing, or are such vectors."""

    variable: Variable
    statement: Span
    name: int
    """Where its name starts."""
    form: str
    """`empty`, `sized`, `filled` for two arguments, `copied`, `listed`, or `other`."""
    arguments: tuple[Span, ...]
    element: int
    """Bytes."""
    methods: frozenset[str]
    """Those that are called on it."""
    passed: bool
    """It is used as a whole, other than by its methods and a range `for`."""
    given_away: bool
    """It is returned, moved or swapped."""
    appends: tuple[Span, ...]
    """The statements that add one element."""
    shrinks: tuple[Span, ...]
    """The uses that may take elements away, or hand it to code that may."""
    scope: Span


@dataclass(frozen=True, slots=True)
class Allocator:
    """What a function does that is `malloc`, `free`, `new[]` or `delete[]`, or a small wrapper of one."""

    family: str
    """`malloc` or `new`."""
    frees: bool = False
    factors: tuple[int, ...] = ()
    """The numbers of the arguments whose product, times `unit`, is the size in bytes."""
    unit: int = 1
    zeroes: bool = False
    checks: bool = False
    """It does not return null."""
    nulls: bool = False
    """It sets the pointer that it frees to null."""


@dataclass(frozen=True, slots=True)
class HeapCall:
    """A call that may allocate or free."""

    span: Span
    statement: Span
    arguments: tuple[Span, ...]
    allocator: Allocator | None
    """None if it is defined in another file."""
    symbol: str = ""


@dataclass(frozen=True, slots=True)
class LocalPointer:
    """One that gets its only value from one call."""

    variable: Variable
    element: int
    """The bytes of what it points to."""
    allocation: HeapCall
    releases: tuple[HeapCall, ...]
    """The statements that are only a call with it, or with its address."""
    addressed: tuple[Span, ...]
    """Those of them that could change it."""
    last_use: int
    only_indexed: bool
    """All its other uses are subscripts, and none takes the address of an element."""
    only_lent: bool
    """All its other uses are subscripts or arguments."""


@dataclass(frozen=True, slots=True)
class Output:
    """A statement that writes to a stream, flushes it, opens it or closes it."""

    statement: Span
    stream: str
    """As it is written."""
    action: str
    """`write`, `flush`, `open` or `close`."""
    line_ends: tuple[Span, ...] = ()
    """Its `std::endl`s."""
    flushes: tuple[Span, ...] = ()
    """Its `<< std::flush`s."""
    is_object: bool = False
    """The stream is a C++ object, which can be flushed whether it is open or not."""
    unpadded: tuple[Span, ...] = ()
    """Those of `line_ends` that follow a value, which has used up any width."""
    appends: bool = False
    """It may open the file to add to its end."""


@dataclass(frozen=True, slots=True)
class Objects:
    callees: tuple[NamedFunction, ...] = ()
    hidden_calls: tuple[Span, ...] = ()
    """Where it runs code that it does not name: through a pointer, a virtual function, a destructor."""
    types: tuple[tuple[str, ValueType], ...] = ()
    """By spelling. That of a pointer or a reference gives what it leads to."""
    copies: tuple[Copy, ...] = ()
    vectors: tuple[LocalVector, ...] = ()
    pointers: tuple[LocalPointer, ...] = ()
    outputs: tuple[Output, ...] = ()
    allocator: Allocator | None = None
    """Set if the routine is itself a wrapper."""
    leaves_width: bool = False
    """It sets a stream's width, and may not use it up in the same statement."""
    prototype: Prototype | None = None
