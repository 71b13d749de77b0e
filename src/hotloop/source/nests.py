"""A nest as rewrites see it: a tree of counted loops, with runs of other statements as its leaves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, groupby

from hotloop.source import openmp
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.ir.expressions import Kind, Span, Variable
from hotloop.source.ir.loops import Block, Jump, Loop, Node, children
from hotloop.source.linear import Range


@dataclass(frozen=True, eq=False)
class Run:
    """Neighbouring statements, which no rewrite separates or reorders."""

    nodes: tuple[Node, ...]
    loops: tuple[Loop, ...]
    """Those around it in the original, from the root of the nest."""
    number: int
    """Its place in the original text."""


@dataclass(frozen=True)
class Held:
    """An array element that a scalar stands in for, in an innermost loop."""

    array: str
    text: str
    type: str
    spans: tuple[Span, ...]
    indices: frozenset[str]
    """The loop indices that pick the element."""
    written: bool
    hoisted: bool
    """It is the same in every iteration, so the scalar outlives them."""


@dataclass(frozen=True)
class Expanded:
    """A scalar that becomes an array, with an element for each iteration of a tile."""

    variable: Variable
    name: str
    spans: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class Level:
    loop: Loop
    """The loop whose index it runs."""
    shell: Loop | None
    """The loop whose braces, comments and directives it has. None for a loop that a rewrite adds."""
    body: tuple[Level | Run, ...]
    range: Range | None = None
    """None where the loop's own header serves."""
    tile: int = 0
    """If set, it steps over tiles of this many iterations, with an index of its own."""
    jam: int = 1
    """How many of its iterations the statements inside do at once."""
    staggered: bool = False
    """The jammed iterations share only the start of the inner loop, which is longer in each."""
    lag: int = 0
    """How many iterations of the inner loop each jammed iteration runs behind the one before."""
    expanded: tuple[Expanded, ...] = ()
    hint: str = ""
    """A directive to add, without its sentinel: `omp simd`."""
    held: tuple[Held, ...] = ()
    may_be_empty: bool = True
    copied: tuple[Variable, ...] = ()
    """The temporaries of which each jammed iteration needs its own."""

    @property
    def name(self) -> str:
        assert self.loop.bounds
        return self.loop.bounds.index.name

    @property
    def innermost(self) -> bool:
        return all(isinstance(item, Run) for item in self.body)


Forest = tuple[Level | Run, ...]


def body_of(loop: Loop) -> tuple[Node, ...]:
    """A loop's statements, without the braces around them."""
    if len(loop.body) == 1 and isinstance(block := loop.body[0], Block) and not block.directives:
        return block.body
    return loop.body


def loose_jumps(nodes: tuple[Node, ...]) -> Iterator[Jump]:
    """The jumps that may leave these statements or enter them."""
    for node in nodes:
        if isinstance(node, Jump):
            yield node
        for jump in loose_jumps(children(node)):
            if not (isinstance(node, Loop) and jump.kind in ("break", "continue")):
                yield jump


def counted(loop: Loop, flow: Flow) -> bool:
    """Only its header moves its index, which is an integer and is no part of its own bounds."""
    return (
        loop.bounds is not None
        and loop.bounds.index.type.kind is Kind.INTEGER
        and loop.bounds.index.key not in flow.sequence(loop.body).changed | flow.header(loop).exposed
    )


def nest_of(root: Loop, flow: Flow, apart: tuple[Node, ...] = ()) -> Level:
    """Loops that are not counted, or that a jump may leave, stay inside runs.

    No run has both nodes of `apart` and others.
    """
    numbers = count()

    def opens(node: Node) -> bool:
        return (
            isinstance(node, Loop)
            and not node.implicit
            and node.header.editable
            and bool(body_of(node))
            and counted(node, flow)
            and all(jump.kind == "continue" for jump in loose_jumps(node.body))
        )

    def level(loop: Loop, around: tuple[Loop, ...]) -> Level:
        nodes, loops = body_of(loop), (*around, loop)
        if any(loose_jumps(nodes)):
            return Level(loop, loop, (Run(nodes, loops, next(numbers)),))
        body: list[Level | Run] = []
        for (inner, _), group in groupby(nodes, lambda node: (opens(node), any(node is it for it in apart))):
            if inner:
                body.extend(level(node, loops) for node in group if isinstance(node, Loop))
            else:
                body.append(Run(tuple(group), loops, next(numbers)))
        return Level(loop, loop, tuple(body))

    return level(root, ())


def without(level: Level, nodes: tuple[Node, ...]) -> Level:
    """With the runs that are these statements left out."""
    kept = (
        it for it in level.body if isinstance(it, Level) or not any(it.nodes[0] is node for node in nodes)
    )
    body = tuple(without(it, nodes) if isinstance(it, Level) else it for it in kept)
    return replace(level, body=body) if nodes else level


def levels(forest: Forest) -> Iterator[Level]:
    for item in forest:
        if isinstance(item, Level):
            yield item
            yield from levels(item.body)


def placed_runs(forest: Forest, around: tuple[Level, ...] = ()) -> Iterator[tuple[Run, tuple[Level, ...]]]:
    """Each run, in order, with the levels around it."""
    for item in forest:
        if isinstance(item, Run):
            yield item, around
        else:
            yield from placed_runs(item.body, (*around, item))


def band_of(head: Level) -> tuple[Level, ...]:
    """The perfectly nested loops that start here. A loop with a directive of its own starts another band,
    unless it is innermost and has only hints, which then stay innermost."""
    band = [head]
    while len(band[-1].body) == 1 and isinstance(inner := band[-1].body[0], Level):
        directed = inner.shell if any(level.shell for level in band) else None
        if directed and directed.directives and not (inner.innermost and openmp.only_hints(directed)):
            break
        band.append(inner)
    return tuple(band)


def stacked(band: tuple[Level, ...], body: Forest) -> Level:
    """These levels, each inside the one before, around `body`."""
    inner = replace(band[-1], body=body)
    return stacked(band[:-1], (inner,)) if len(band) > 1 else inner
