"""Turns what the cost model has chosen for the pieces of a nest into a script."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from hotloop.source.analysis.nests import Level, placed_runs
from hotloop.source.ir.loops import Loop, Node, walk
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.costs import Blocking
from hotloop.source.strategies.vectors import for_vectors
from hotloop.source.transforms.loops.distribute import Distribute
from hotloop.source.transforms.loops.interchange import Interchange
from hotloop.source.transforms.loops.tile import Tile
from hotloop.source.transforms.loops.triangular_jam import TriangularJam
from hotloop.source.transforms.loops.unroll_and_jam import UnrollAndJam

_PROBE_TILE, _PROBE_JAM = 32, 2
"""Sizes hardly bear on legality, so these stand for all."""


def first_legal(start: Draft, blockings: Iterable[Blocking]) -> Blocking | None:
    for it in blockings:
        tiles, jams = (
            tuple(_PROBE_TILE * bool(size) for size in it.tiles),
            tuple(min(factor, _PROBE_JAM) for factor in it.jams),
        )
        if carried_out(start, [replace(it, tiles=tiles, jams=jams)]):
            return it
    return None


def carried_out(start: Draft, plan: Sequence[Blocking]) -> Draft | None:
    """None unless each order, tile and jam of the plan is sound."""
    with suppress(RefusalError):
        draft = _cut(start, start.made[0], plan)
        heads: list[Node] = [_head(draft, it) for it in plan]
        for step in (_interchanged, _tiled, _jammed):
            for at, blocking in enumerate(plan):
                draft, heads[at] = step(draft, heads[at], blocking)
                if not draft.verdict.sound:
                    return None
        for head, blocking in zip(heads, plan, strict=True):
            draft = for_vectors(draft, head) if blocking.vector else draft
        return draft if draft.script and draft.is_printable else None
    return None


def _head(draft: Draft, blocking: Blocking) -> Node:
    """Distribution keeps the statements themselves."""
    run, node = blocking.runs[0], blocking.runs[0].nodes[0]
    for _ in range(len(run.loops) - min(blocking.order)):
        parent = draft.view.flow.parent(node)
        assert parent
        node = parent
    return node


def _cut(draft: Draft, root: Node, plan: Sequence[Blocking]) -> Draft:
    """So that each of the plan's nests has its loops to itself. Inner loops are cut first."""
    nest = draft.site(root).nest
    runs = [run for run, _ in placed_runs((nest,))]
    for depth in reversed(range(max(len(run.loops) for run in runs))):
        owners = {id(run.nodes[0]): at for at, it in enumerate(plan) if depth in it.order for run in it.runs}
        for first in {id(run.loops[depth]): run for run in runs if id(run.nodes[0]) in owners}.values():
            loop = _head(draft, Blocking((first,), (depth,), (0,), (1,)))
            assert isinstance(loop, Loop)
            starts = {id(node): run.nodes[0] for run in runs for node in run.nodes}
            sides = [
                next((owners.get(id(starts[id(it)])) for it in walk((node,)) if id(it) in starts), None)
                for node in loop.body
            ]
            if cuts := tuple(at for at in range(1, len(sides)) if sides[at] != sides[at - 1]):
                draft = draft.then(Distribute(cuts), loop)
    return draft


def _interchanged(draft: Draft, head: Node, blocking: Blocking) -> tuple[Draft, Node]:
    if blocking.reorders:
        draft = draft.then(Interchange(tuple(it - min(blocking.order) for it in blocking.order)), head)
    return draft, draft.made[0] if blocking.reorders else head


def _tiled(draft: Draft, head: Node, blocking: Blocking) -> tuple[Draft, Node]:
    if any(blocking.tiles):
        draft = draft.then(Tile(blocking.tiles), head)
    return draft, draft.made[0] if any(blocking.tiles) else head


def _jammed(draft: Draft, head: Node, blocking: Blocking) -> tuple[Draft, Node]:
    """Outer loops first, so that the iterations that they leave over get the simplest code."""
    reached = 0
    for place, factor in enumerate(blocking.jams):
        if factor > 1:
            level = _below(draft.site(head).nest, place - reached)
            triangular = any(0 in it.varies for it in draft.site(level.loop).analysis.counters.values())
            draft = draft.then(TriangularJam(factor) if triangular else UnrollAndJam(factor), level.loop)
            head, reached = draft.made[0], place
    return draft, head


def _below(level: Level, steps: int) -> Level:
    for _ in range(steps):
        level = next(it for it in level.body if isinstance(it, Level))
    return level
