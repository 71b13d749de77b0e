"""Unroll-and-jam, and scalar replacement of the elements that an innermost loop uses over and over."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from hotloop.source.analysis.dependence.directions import Equation, vectors
from hotloop.source.analysis.dependence.mentions import calls, expressions_of, subscripts_of
from hotloop.source.analysis.dependence.places import Place, nested
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Call, Expression, Kind, Operation, Reference, Span
from hotloop.source.ir.loops import Assign, Declare, Loop, walk
from hotloop.source.nests import Held, Level, Run, levels, loose_jumps, placed_runs
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.bands import can_count
from hotloop.source.rewrites.legality import depth_of, judged
from hotloop.source.rewrites.scalars import in_macro_arguments
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.staggering import can_stagger, in_shared_part
from hotloop.source.rewrites.verdicts import Verdict

_MOST_STATEMENTS = 6
"""Copies of a longer body would not fit in registers, nor in a patch that somebody has to review."""


def jammed(site: Site, level: Level, factor: int) -> Level:
    """Does `factor` iterations of an outer loop at once in the loops inside it."""
    counter = site.analysis.counter(level.loop)
    runs = [run for run, _ in placed_runs((level,))]
    nodes = tuple(node for run in runs for node in run.nodes)
    if level.innermost or not can_count(site, level) or counter.depth in counter.varies:
        raise UnfitError(f"the {level.name} loop is no outer loop that counts up by one")
    if (
        len(list(walk(nodes))) > _MOST_STATEMENTS * len(runs)
        or len(runs) > 6
        or (counter.trips or factor) < factor
    ):
        raise UnfitError("the body is too long, or the loop too short, to unroll")
    if any(loose_jumps(nodes)) or any(isinstance(node, Loop) for node in walk(nodes)):
        raise UnfitError("the body holds a jump or a loop that is not counted")
    staggered = can_stagger(site, level)
    for inner in () if staggered else levels(level.body):
        inner_counter = site.analysis.counter(inner.loop)
        bounds = (*inner.range.lower, *inner.range.upper) if inner.range else ()
        tied = inner.staggered or any(it.factor_of(site.dialect.range_of(level.loop).index) for it in bounds)
        tied |= counter.depth in inner_counter.varies and inner.range is None
        if (
            tied
            or inner.tile
            or inner_counter.depth in inner_counter.varies
            or (inner.shell and inner.shell.directives)
        ):
            raise UnfitError(f"the {inner.name} loop differs between iterations of the {level.name} loop")
    copied = [
        temporary.variable
        for temporary in site.analysis.temporaries
        if any(loop is level.loop for loop in temporary.loops)
        and set(temporary.runs) <= set(runs)
        and (temporary.declared or len(temporary.runs) > 1)
    ]
    if any(it.type.kind not in (Kind.INTEGER, Kind.REAL, Kind.POINTER) for it in copied):
        raise UnfitError("the body has temporaries that are not plain scalars")
    return replace(level, jam=factor, staggered=staggered, copied=tuple(dict.fromkeys(copied)))


def holding(site: Site, level: Level, around: tuple[Level, ...]) -> Level:
    """The innermost `level`, with scalars for what its iterations or its jammed copies share."""
    (run,) = level.body
    assert isinstance(run, Run)
    # Fortran's arrays cannot overlap, so its compilers do this by themselves.
    if site.flow.fortran or not _straight(run):
        return level
    uses = [use for use in site.analysis.uses if use.run is run and use.node is not level.loop]
    by_place: dict[Place, list[Use]] = defaultdict(list)
    for use in uses:
        if not isinstance(use.node, Loop) and not use.implied:
            by_place[use.place].append(use)
    jams = {depth_of(it.loop, run) for it in around if it.jam > 1}
    fixed = {depth_of(it.loop, run) for it in around if not it.tile} - jams
    fixed |= set(range(depth_of(around[0].loop, run))) if around else set()
    bound = [in_shared_part(site, level) for it in around if it.staggered]
    depth, held = depth_of(level.loop, run), []
    for place, own in by_place.items():
        varies = frozenset(at for subscript in place.subscripts for at in subscript.varies)
        hoisted, written = depth not in varies, any(use.writes for use in own)
        worth = hoisted or (bool(jams - varies) and not own[0].writes)
        still = fixed if hoisted else fixed | {depth}
        if (
            worth
            and (spans := _spellings(site, own))
            and _always_used(own)
            and not any(_meets(own, it, still, varies, bound) for it in uses)
        ):
            names = frozenset(
                it.bounds.index.name for at, it in enumerate(run.loops) if at in varies and it.bounds
            )
            array = re.sub(r"\W", "_", own[0].reference.variable.name if own[0].reference else "")
            kind = site.dialect.inferred_type or site.dialect.type_of(place.variable, own[0].type)
            array = place.name.rpartition(".")[2].strip("_") if array == "this" else array
            held.append(Held(array, site.text_of(spans[0]), kind, spans, names, written, hoisted))
    empty = level.may_be_empty and not _constant_trips(site, level)
    return replace(level, held=tuple(held), may_be_empty=empty) if can_count(site, level) else level


def _constant_trips(site: Site, level: Level) -> bool:
    return level.range is None and bool(site.analysis.counter(level.loop).trips)


def holding_verdicts(site: Site, level: Level) -> Iterator[Verdict]:
    """A held element must not be reached by another name meanwhile."""
    (run,) = level.body
    for dependence in site.analysis.dependences:
        if dependence.first.run is run and dependence.second.run is run and not dependence.certain:
            yield judged(site, dependence, commutes=False)


def _straight(run: Run) -> bool:
    """Every statement in it is done in every iteration."""
    simple = all(isinstance(node, Assign | Declare) for node in run.nodes)
    return simple and all(call.effects == () for call in calls(run.nodes))


def _always_used(own: list[Use]) -> bool:
    """An element that only one arm of a choice uses need not exist."""

    def chooses(value: Expression) -> bool:
        if isinstance(value, Operation):
            return value.operator in ("?:", "&&", "||") or any(map(chooses, value.operands))
        inner = value.arguments if isinstance(value, Call) else ()
        return any(map(chooses, subscripts_of(value) if isinstance(value, Reference) else inner))

    return any(
        (isinstance(use.node, Assign) and use.reference is use.node.target)
        or not any(map(chooses, expressions_of(use.node)))
        for use in own
    )


def _spellings(site: Site, own: list[Use]) -> tuple[Span, ...]:
    """Empty unless each use is an element whose text means the same before the run as in it."""
    place, run, kind = own[0].place, own[0].run, own[0].type.kind
    if not place.subscripts or place.wanders or any(it.erratic for it in place.subscripts):
        return ()
    # An integer that is only read may be a subscript of another held element.
    if kind is not Kind.REAL and not (kind is Kind.INTEGER and any(use.writes for use in own)):
        return ()
    changed = {
        node.target.variable.name for node in run.nodes if isinstance(node, Assign) and not node.target.path
    }
    changed |= {node.variable.name for node in run.nodes if isinstance(node, Declare)}
    spans, in_macros = [], []
    for use in own:
        span = use.reference.span if use.reference else None
        if span and span.editable and use.statement.start <= span.start < span.end <= use.statement.end:
            spans.append(span)
        else:
            in_macros.append(use)
    texts = [site.text_of(span) for span in spans]
    if not texts or any(changed & set(re.findall(r"\w+", it)) or it[-1] not in "])" for it in texts):
        return ()
    found = [in_macro_arguments(site, use, texts[0]) for use in in_macros]
    return tuple(dict.fromkeys(chain(spans, *found))) if all(found) else ()


def _meets(
    own: list[Use], other: Use, still: set[int], varies: frozenset[int], bound: list[Equation]
) -> bool:
    """Another name, or another scalar, may stand for the same element while the loops `still` do not move."""
    ours = next((use for use in own if use.writes), own[0])
    if not (ours.writes or other.writes) or not nested(ours.place.shape, other.place.shape):
        return False
    depth = min(len(ours.counters), len(other.counters))
    found = vectors(ours, other, meeting(ours, other).equations, depth, bound)
    during = [vector for vector in found if not any(vector[at] for at in still if at < depth)]
    return any(any(vector[at] for at in varies) for vector in during) if other in own else bool(during)
