"""A nest as the dependence test sees it: a tree of counted loops, with runs of other statements as its leaves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, groupby

from hotloop.source import openmp
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.ir.expressions import Kind
from hotloop.source.ir.loops import Block, Jump, Loop, Node, children


@dataclass(frozen=True, eq=False)
class Run:
    """Neighbouring statements, between which no dependence is recorded."""

    nodes: tuple[Node, ...]
    loops: tuple[Loop, ...]
    """Those around it in the original, from the root of the nest."""
    number: int
    """Its place in the original text."""


@dataclass(frozen=True, eq=False)
class Level:
    loop: Loop
    body: tuple[Level | Run, ...]

    @property
    def name(self) -> str:
        assert self.loop.bounds
        return self.loop.bounds.index.name

    @property
    def innermost(self) -> bool:
        return all(isinstance(item, Run) for item in self.body)


Forest = tuple[Level | Run, ...]


def body_of(loop: Loop) -> tuple[Node, ...]:
    """A loop's statements, without a scope that a transform has put around them."""
    block = loop.body[0] if len(loop.body) == 1 else None
    if isinstance(block, Block) and not block.directives and block.span.start == block.span.end:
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
            and node.has_movable_header
            and bool(body_of(node))
            and counted(node, flow)
            and not node.kind
            and all(jump.kind == "continue" or jump.error_exit for jump in loose_jumps(node.body))
        )

    def level(loop: Loop, around: tuple[Loop, ...]) -> Level:
        nodes, loops = body_of(loop), (*around, loop)
        if not all(jump.error_exit for jump in loose_jumps(nodes)):
            return Level(loop, (Run(nodes, loops, next(numbers)),))
        body: list[Level | Run] = []
        for (inner, _), group in groupby(nodes, lambda node: (opens(node), any(node is it for it in apart))):
            if inner:
                body.extend(level(node, loops) for node in group if isinstance(node, Loop))
            else:
                body.append(Run(tuple(group), loops, next(numbers)))
        return Level(loop, tuple(body))

    return level(root, ())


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
        if inner.loop.directives and not (inner.innermost and openmp.only_hints(inner.loop)):
            break
        band.append(inner)
    return tuple(band)
