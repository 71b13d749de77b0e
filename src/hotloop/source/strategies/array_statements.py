"""Fortran's array statements and sums, inside loops or not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.emit.origins import bodies
from hotloop.source.ir.expressions import Span, Variable
from hotloop.source.ir.loops import Assign, Declare, Loop, Node, children, walk
from hotloop.source.legality.fortran.array_statements import is_swept, sweeps_of
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.transforms.arrays.blend import Blend, is_one_assignment
from hotloop.source.transforms.arrays.count_ones import CountOnes, summed_arrays
from hotloop.source.transforms.arrays.drop_arrays import DropArrays
from hotloop.source.transforms.arrays.fuse_statements import FuseStatements
from hotloop.source.transforms.arrays.unroll_statements import UnrollStatements

_KIND = "fuse-statements"
_LONGEST_RUN, _LONGEST_BODY = 16, 3
"""Statements. More would need more registers than there are."""
_FACTORS = 4, 5


def fuse_statements(start: Draft) -> Iterator[Candidate | Declined]:
    view = start.view
    if not view.flow.fortran:
        return
    lists = [view.routine.body, *(it for node in walk(view.routine.body) for it in bodies(node))]
    for body in lists:
        parent = view.flow.parent(body[0]) if body else None
        if getattr(parent, "kind", "") in ("", "if", "switch"):
            for rank, run in groupby(body, _rank):
                nodes = tuple(run)
                if rank and view.is_hot(_extent(nodes)):
                    yield from _fusions(start, nodes)


def _rank(node: Node) -> int:
    ranks = {len(it.ranges) for it in sweeps_of(node)}
    return ranks.pop() if len(ranks) == 1 else 0


def _extent(nodes: Sequence[Node]) -> Span:
    return replace(nodes[0].span, end=nodes[-1].span.end, end_line=nodes[-1].span.end_line)


def _passes(nodes: tuple[Node, ...]) -> tuple[int, int]:
    """How many array assignments and how many sums they hold."""
    sweeps = [it for node in nodes for it in sweeps_of(node)]
    return (
        sum(isinstance(it, Assign) for it in walk(tuple(it.work for it in sweeps))),
        sum(bool(it.total) for it in sweeps),
    )


def _fusions(start: Draft, nodes: tuple[Node, ...]) -> Iterator[Candidate | Declined]:
    """From each statement as far as fusion is legal, and then on from there."""
    while sum(_passes(nodes)) > 1:
        here, found, why = Draft.at(start.site(nodes[0])), None, ""
        for count in range(1, min(len(nodes), _LONGEST_RUN) + 1):
            try:
                draft = here.then(FuseStatements(count)) if sum(_passes(nodes[:count])) > 1 else None
            except RefusalError as refusal:
                why = str(refusal)
                break
            if found and draft and found[0].verdict.sound and not draft.verdict.sound:
                break
            found = draft and (draft, count)
        if found and (candidate := _candidate(found[0], nodes[: found[1]])):
            yield candidate
        elif why:
            yield Declined(_KIND, why, line=nodes[0].span.line)
        nodes = nodes[found[1] if found else 1 :]


def _candidate(draft: Draft, nodes: tuple[Node, ...]) -> Candidate | None:
    """None if the statements have no data in common, and no sums that could overlap."""
    assignments, sums = _passes(nodes)
    streams = [
        own.variable
        for node in nodes
        for sweep in sweeps_of(node)
        for own in {
            it.reference.variable.key: it.reference for it in sweep.uses if it.reference.path
        }.values()
        if is_swept(own)
    ]
    reused = 1 - len({it.key for it in streams}) / len(streams)
    has_mask = any(len(children(it)) > 1 for it in nodes if not isinstance(it, Loop))
    if not (reused or sums > 1 or has_mask):
        return None
    dropped = _dropped(draft, streams)
    if dropped and not draft.tests:
        draft = draft.tried(DropArrays(dropped)) or draft
    if sums > 1:
        reason = "each addition of a sum waits for the one before, and in one loop several sums overlap"
        gain = 0.5 * (sums - 1) / (sums + assignments)
    else:
        reason = "one loop reads each array once" + ", and needs no temporary array" * bool(
            dropped or has_mask
        )
        gain = min(0.4 * reused + 0.15 * len(dropped) + 0.1 * has_mask, 0.6)
    return Candidate(
        _KIND, draft, reason, gain / (1 + bool(draft.tests) + 2 * (sums == 1)), (_extent(nodes),)
    )


def _dropped(draft: Draft, arrays: Sequence[Variable]) -> tuple[Variable, ...]:
    scalars = {it.variable.name for it in children(draft.made[0]) if isinstance(it, Declare)}
    return tuple({it.key: it for it in arrays if it.name in scalars}.values())


def jam_statements(start: Draft) -> Iterator[Candidate | Declined]:
    """A loop of sums, or of updates to one array."""
    site = start.root
    body = site.loop.body
    if not site.flow.fortran or site.loop.kind or len(body) > _LONGEST_BODY or not all(map(_rank, body)):
        return
    index, (_, sums) = site.bounds.index, _passes(body)
    targets = [it.first for node in body for it in sweeps_of(node) if not it.total]
    inner = mentions(tuple(Assign(it, it, site.loop.span) for it in targets))
    if not sums and any(it.reference.variable.key == index.key for it in inner):
        return
    for factor in _FACTORS:
        if sums:
            reason = "each addition of a sum waits for the one before, and several sums at once overlap"
            comment = f"The sums for {factor} values of {index.name} overlap, and each keeps its order."
        else:
            reason = "the array is loaded and stored once for several updates"
            comment = f"One pass over the arrays does {factor} values of {index.name}."
        draft = start.then(UnrollStatements(factor)).then(FuseStatements(factor * len(body), comment))
        yield Candidate("jam-statements", draft, reason, (0.45 if sums else 0.3) - 0.01 * factor)


def blend(start: Draft) -> Iterator[Candidate | Declined]:
    for node in walk(start.view.routine.body) if start.view.flow.fortran else ():
        if is_one_assignment(node) and start.view.is_hot(node.span):
            try:
                draft = Draft.at(start.site(node)).then(Blend())
                yield Candidate("blend", draft, "without its branch, the statement is vectorised", 0.5)
            except RefusalError as refusal:
                yield Declined("blend", str(refusal), line=node.span.line)


def count_ones(start: Draft) -> Iterator[Candidate]:
    """Most arrays hold other values, so no refusal is worth telling."""
    view = start.view
    sums = [
        (array.variable.name, view.path_to(node), node)
        for node in (walk(view.routine.body) if view.flow.fortran else ())
        for _, array in summed_arrays(node)
        if view.is_hot(node.span)
    ]
    for name in dict.fromkeys(it[0] for it in sums):
        own = {path: node for array, path, node in sums if array == name}
        first = draft = Draft.at(start.site(next(iter(own.values()))))
        for *path, at in own:
            draft = draft.tried(CountOnes(name), draft.view.inside(tuple(path))[at]) or draft
        if draft is not first:
            reason = "each addition of a sum waits for the one before, and a count is vectorised"
            yield Candidate("count", draft, reason, 0.35, tuple(it.span for it in own.values()))
