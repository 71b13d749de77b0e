"""The metrics of a loop, from the tally of all that is in it. docs/reference/survey.md defines them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from hotloop.results.survey.records import Features, Metrics
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal
from hotloop.source.ir.loops import Loop

_WEIGHTS = {
    "sqrt": (11, 21),
    "exp": (19, 23),
    "log": (19, 23),
    "sin": (29, 31),
    "cos": (29, 31),
    "tan": (58, 64),
    "mod": (8, 8),
    "sign": (2, 2),
    "nint": (2, 2),
}
"""In single and in double precision."""
_FAMILY = re.compile(
    r"(?:.*::|__builtin_)?(?:cd|id|copy|[acdfz])?(sqrt|exp|log|sin|cos|tan|mod|sign|nint|min|max)[1fl]?"
)
_ARCS = re.compile(r"(?:.*::|__builtin_)?a(?:sin|cos|tan)[fl]?")
_LIBRARY = re.compile(
    r"(?:.*::|__builtin_)?[acd]?(?:pow|cbrt|hypot|a(?:sin|cos|tan2?)|a?(?:sin|cos|tan)h|erfc?|(?:[lt]|log_)?gamma"
    r"|exp(?:2|10|m1)|log(?:2|10|1p)|(?:bessel_)?[jy][01n])[fl]?"
)
LIBRARY_CALL_FLOPS = 150
"""What a core could do in the time of one call of `pow`: some 15 ns, and no vector instructions around it."""
_SMALL_EXPONENT = re.compile(r"(?:-1|[012])(?:\.0*)?(?:[de]\+?0+)?(?:_\w+)?", re.I)
_TRANSFER = re.compile(
    r"<\w+>|(?:std::)?(?:f?(?:printf|scanf|puts|putc|gets|getc)|f(?:read|write|flush))|std::.*[<>]{2}"
)
_WORD = re.compile(r"\w+")
_PRODUCT = re.compile(r"(?:\w+|\([^()]*\))\*(?:\w+|\([^()]*\))")
_FEW_TRIPS = 16


def is_transfer(name: str) -> bool:
    """Input or output."""
    return _TRANSFER.fullmatch(name) is not None


def weight(call: Call) -> int:
    """How many operations an intrinsic counts for: none unless it works on floating-point values."""
    types = [each.type for each in call.arguments if each.type.kind in (Kind.REAL, Kind.COMPLEX)]
    if not types:
        return 0
    family = _FAMILY.fullmatch(call.name)
    if not family or _ARCS.fullmatch(call.name):
        return 1
    if family[1] in ("min", "max"):
        return len(call.arguments) - 1
    return _WEIGHTS[family[1]][(types[0].size or 8) > (8 if types[0].kind is Kind.COMPLEX else 4)]


def is_multiplied_out(exponent: Expression) -> bool:
    """Compilers turn such a power into a product or a quotient, whatever their options."""
    return type(exponent) is Literal and _SMALL_EXPONENT.fullmatch(str(exponent.value)) is not None


def calls_library(call: Call) -> bool:
    """Whether an intrinsic that has no weight of its own is a call of the mathematics library."""
    if not _LIBRARY.fullmatch(call.name):
        return False
    return not ("pow" in call.name and is_multiplied_out(call.arguments[-1]))


@dataclass(eq=False, slots=True)
class ArrayUse:
    """All the references of a routine that are written alike."""

    array: str
    keys: tuple[str, str, str]
    """References with the same key are one under ES0, ES1 and ES2."""
    centre: str
    """The reference without any constant offset."""
    rank: int
    size: int
    """Bytes of an element; 0 if it is not a number."""
    indirect: bool
    names: frozenset[str]
    """The variables in its subscripts."""


@dataclass(slots=True)
class LoopTally:
    operations: dict[str, int] = field(default_factory=dict)
    """The weight of each distinct floating-point operation of this level alone."""
    unguarded: set[str] = field(default_factory=set)
    """Those of them that also stand outside every branch."""
    costly: set[str] = field(default_factory=set)
    library: set[str] = field(default_factory=set)
    loads: set[ArrayUse] = field(default_factory=set)
    stores: set[ArrayUse] = field(default_factory=set)
    reused: set[ArrayUse] = field(default_factory=set)
    gathered: set[ArrayUse] = field(default_factory=set)
    fetched: set[str] = field(default_factory=set)
    """The integers that this level alone sets to an array's element."""
    addressing: set[str] = field(default_factory=set)
    """The variables that subscripts, bounds and integers are computed from."""
    bounding: set[str] = field(default_factory=set)
    """Those of them that bounds name."""
    tiled: bool = False
    library_calls: int = 0
    flops: int = 0
    guarded_flops: int = 0
    costly_operations: int = 0
    statements: int = 0
    branches: int = 0
    reductions: int = 0
    integer_operations: int = 0
    calls: int = 0
    io: int = 0
    exits: int = 0
    strided: int = 0
    height: int = 0
    variable_height: int = 0

    def close(self, loop: Loop | None = None) -> None:
        """Add this level's own operations, and the loop itself."""
        self.flops += sum(self.operations.values())
        self.guarded_flops += sum(self.operations[text] for text in self.operations.keys() - self.unguarded)
        self.costly_operations += len(self.costly)
        self.library_calls += len(self.library)
        if loop is None:
            return
        trips = _trips(loop)
        self.statements += 1
        self.height += 1
        self.variable_height += trips is None or trips >= _FEW_TRIPS
        if loop.bounds and (index := loop.bounds.index.name) in self.addressing:
            uses = self.loads | self.stores
            if any(index in use.names for use in uses):
                self.reused.update(use for use in uses if use.names and index not in use.names)
                if self.height == 1:
                    self.strided = sum(index in use.names and _crosses_rows(use, index) for use in uses)
            elif self.height > 1:
                step = loop.bounds.step
                self.tiled |= index in self.bounding or type(step) is not Literal or step.value not in (1, -1)

    def absorb(self, inner: LoopTally) -> None:
        self.loads |= inner.loads
        self.stores |= inner.stores
        self.reused |= inner.reused
        self.gathered |= inner.gathered
        self.addressing |= inner.addressing
        self.bounding |= inner.bounding
        self.tiled |= inner.tiled
        self.library_calls += inner.library_calls
        self.flops += inner.flops
        self.guarded_flops += inner.guarded_flops
        self.costly_operations += inner.costly_operations
        self.statements += inner.statements
        self.branches += inner.branches
        self.reductions += inner.reductions
        self.integer_operations += inner.integer_operations
        self.calls += inner.calls
        self.io += inner.io
        self.exits += inner.exits
        self.strided += inner.strided
        self.height = max(self.height, inner.height)
        self.variable_height = max(self.variable_height, inner.variable_height)


def _crosses_rows(use: ArrayUse, index: str) -> bool:
    """The index is in a slower subscript, or is multiplied by a row's length as in `a[k*n+j]`."""
    slower, _, fastest = use.keys[0][len(use.array) :].rpartition(";")
    if slower:
        return index in _WORD.findall(slower)
    return "*" in fastest and any(index in _WORD.findall(found) for found in _PRODUCT.findall(fastest))


def _trips(loop: Loop) -> int | None:
    bounds = loop.bounds
    if not bounds or type(bounds.limit) is not Literal:
        return None
    match bounds.first, bounds.limit, bounds.step:
        case Literal(int(first)), Literal(int(limit)), Literal(int(step)) if step:
            last = limit if bounds.comparison in ("<=", ">=") else limit - (1 if step > 0 else -1)
            return min(max(0, (last - first) // step + 1), 2**62)
    return None


def _traffic(tally: LoopTally, scheme: int) -> tuple[int, int, int]:
    """References, indirect ones among them, and bytes. A store counts twice."""
    references = indirect = moved = 0
    for times, uses in ((1, tally.loads), (2, tally.stores)):
        if uses:
            sizes = {use.keys[scheme]: use.size for use in uses}
            references += times * len(sizes)
            moved += times * sum(sizes.values())
            indirect += times * len({use.keys[scheme] for use in uses if use.indirect})
    return references, indirect, moved


def measure(loop: Loop, tally: LoopTally, inner_loops: int) -> tuple[Metrics, Features]:
    (all0, indirect0, bytes0), (all1, indirect1, bytes1), (all2, indirect2, bytes2) = (
        _traffic(tally, scheme) for scheme in range(3)
    )
    flops = tally.flops
    metrics = Metrics(
        FOP=flops,
        St=tally.statements,
        Br=tally.branches,
        AR=(all0, all1, all2),
        DAR=(all0 - indirect0, all1 - indirect1, all2 - indirect2),
        IAR=(indirect0, indirect1, indirect2),
        BF=(bytes0 / flops, bytes1 / flops, bytes2 / flops) if flops else (0.0, 0.0, 0.0),
    )
    uses = tally.loads | tally.stores
    features = Features(
        height=tally.height,
        loops=inner_loops,
        bytes=(bytes0, bytes1, bytes2),
        arrays=len({use.array for use in uses}),
        stored_arrays=len({use.array for use in tally.stores}),
        max_rank=max([use.rank for use in uses], default=0),
        mergeable_arrays=_most_alike([use.keys[0][len(use.array) :] for use in uses]),
        stencil_points=_most_alike([use.centre for use in uses]),
        reused_references=len(tally.reused),
        reductions=tally.reductions,
        costly_operations=tally.costly_operations,
        integer_operations=tally.integer_operations,
        calls=tally.calls,
        io=tally.io,
        exits=tally.exits,
        counted=loop.bounds is not None,
        trips=_trips(loop),
        variable_height=tally.variable_height,
        repeats=not loop.bounds or loop.bounds.index.name not in tally.addressing,
        gathers=len(tally.gathered),
        strided_references=tally.strided,
        library_calls=tally.library_calls,
        guarded_flops=tally.guarded_flops,
        tiled=tally.tiled,
    )
    return metrics, features


def _most_alike(texts: list[str]) -> int:
    return min(len(texts), 1) if len(set(texts)) == len(texts) else max(Counter(texts).values())
