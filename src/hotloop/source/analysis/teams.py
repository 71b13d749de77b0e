"""Code that starts teams of threads only to share out loops, as one thread would run it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.trees import with_calls
from hotloop.source.ir.editing import substituted
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Block, Loop, Node, children

Nodes = tuple[Node, ...]
_SHARING = {"for", "do", "workshare"}
_OF_SIMD = {"private", "reduction", "simdlen", "safelen", "aligned", "collapse"}


def _words(node: Node) -> set[str]:
    directives = openmp.directives_of(node)
    return set(directives[0].words) if len(directives) == 1 and directives[0].family == "omp" else set()


def _shares(node: Node) -> bool:
    words = _words(node)
    return bool(words & _SHARING) and words <= {*_SHARING, "parallel", "simd"}


def constructs_of(team: Node) -> Nodes:
    """A `parallel for`, or a `parallel` and the `for`s that are all it holds. Empty for anything else."""
    words, body = _words(team), children(team)
    if words == {"parallel"} and body and all(_shares(it) and "parallel" not in _words(it) for it in body):
        return (team, *body)
    return (team,) if "parallel" in words and _shares(team) else ()


def teams_in(nodes: Nodes) -> Iterator[Loop | Block]:
    """The outermost statements that have `constructs_of`, and that no other directive is around."""
    for node in nodes:
        if constructs_of(node) and isinstance(node, Loop | Block):
            yield node
        elif not openmp.directives_of(node):
            yield from teams_in(children(node))


def without_teams(nodes: Nodes) -> Nodes:
    """Of their directives only `simd` is left."""
    constructs = {id(it) for team in teams_in(nodes) for it in constructs_of(team)}

    def plain(node: Node) -> Nodes:
        if isinstance(node, Block):
            return change(node.body) or node.body
        assert isinstance(node, Loop)
        lanes = openmp.with_words(node, ("simd",)).directives if "simd" in _words(node) else ()
        kept = (replace(it, clauses=tuple(c for c in it.clauses if c.name in _OF_SIMD)) for it in lanes)
        return (replace(node, directives=tuple(replace(it, span=it.span.anchor) for it in kept)),)

    def change(part: Any) -> Any:
        if isinstance(part, tuple) and any(id(it) in constructs for it in part):
            return tuple(
                new
                for it in part
                for new in (plain(it) if id(it) in constructs else (substituted(it, change),))
            )
        return None

    return substituted(nodes, change)


def threaded_calls(nodes: Nodes) -> list[Call]:
    return [it for it in calls(nodes) if isinstance(it, Call) and it.serial]


def with_serial_calls(nodes: Nodes) -> Nodes:
    """With the effects that calls have where their callees' teams get one thread."""

    def alone(call: Call) -> Call:
        if not (own := call.serial):
            return call
        return replace(call, effects=own.effects, stack=own.stack, exits=own.exits, doubt=None, serial=None)

    return with_calls(nodes, alone) if threaded_calls(nodes) else nodes


def rounds_by_team(nodes: Nodes) -> bool:
    """They or their callees have a reduction whose rounding depends on the number of threads."""
    reduced = {
        name.lower()
        for directive in openmp.inside(nodes)
        for clause in directive.clauses
        if clause.name == "reduction" and clause.argument.partition(":")[0].strip() not in ("max", "min")
        for name in openmp.named(replace(directive, clauses=(clause,)), "reduction")
    }
    places = (it.reference for it in mentions(nodes) if it.reference.variable.name.lower() in reduced)
    return any(it.type.kind not in (Kind.INTEGER, Kind.LOGICAL) for it in places) or any(
        it.serial and it.serial.rounds for it in threaded_calls(nodes)
    )
