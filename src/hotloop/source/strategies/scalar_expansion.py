"""Moves a loop innermost a tile at a time, with an array for each scalar that tied it down.

`for (j) { s = 0; for (k) s += b[k][j]; c[j] = f(s); }` walks b along its rows once there is an `s` for each `j`.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from hotloop.source.analysis.nests import Level, Run, levels, placed_runs
from hotloop.source.ir.loops import Loop, Node
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.strategies.costs import WORTH_TRYING, Blocking, gain_of, is_short, is_small
from hotloop.source.strategies.reasons import reason_for
from hotloop.source.strategies.vectors import hinted
from hotloop.source.transforms.loops.distribute import Distribute
from hotloop.source.transforms.loops.expand import Expand
from hotloop.source.transforms.loops.interchange import Interchange
from hotloop.source.transforms.loops.sink_statements import SinkStatements, set_between
from hotloop.source.transforms.loops.tile import Tile
from hotloop.source.transforms.loops.unroll_and_jam import UnrollAndJam

RECIPES = (512, 1), (512, 4), (64, 4)
"""The size of a tile, and how many iterations of the loop around each innermost one are done at once."""
_MOST_SCALARS = 8


def expand(start: Draft) -> Iterator[Candidate]:
    site = start.root
    if (
        site.nest.innermost
        or not is_reshapable(site)
        or not preconditions(site).sound
        or is_short(site, site.loop)
    ):
        return
    if set_between(site.loop) and start.tried(SinkStatements()):
        return  # The plain interchange does as much.
    scalars = _scalars(site)
    if not 0 < len(scalars) <= _MOST_SCALARS or any(
        0 in site.analysis.counter(it.loop).varies for it in levels(site.nest.body)
    ):
        return
    for size, factor in RECIPES:
        if gain_of(site, _blockings(site, size, 1)) <= WORTH_TRYING:
            return
        try:
            draft = start.then(Tile((size,))).then(Expand(scalars))
            draft, pieces = _sunk(draft, draft.made[0])
        except RefusalError:
            return
        steps = len(draft.script)
        for at, piece in enumerate(pieces):
            parent = draft.view.flow.parent(piece)
            alone = (
                factor > 1
                and isinstance(parent, Loop)
                and len(parent.body) == 1
                and is_small(draft.site(parent).nest)
            )
            if alone and parent and (jammed := draft.tried(UnrollAndJam(factor), parent)):
                draft, pieces[at] = jammed, jammed.site(jammed.made[0]).nest.body[0].loop  # type: ignore[union-attr]
        if draft.verdict.sound and (factor == 1 or len(draft.script) > steps):
            for piece in pieces:
                draft = hinted(draft, piece)
            blockings = _blockings(site, size, factor)
            yield Candidate(
                "interchange", draft, reason_for(site, blockings, draft.script), gain_of(site, blockings)
            )


def _scalars(site: Site) -> tuple[str, ...]:
    """The temporaries whose value, or whose declaration, passes from one run to another."""
    found: dict[str, None] = {}
    for temporary in site.analysis.temporaries:
        runs = {use.run for use in site.analysis.uses if use.place.variable.key == temporary.variable.key}
        if len(runs if temporary.declared else temporary.runs) > 1:
            found[temporary.variable.name] = None
    return tuple(found)


def _sunk(draft: Draft, loop: Node) -> tuple[Draft, list[Node]]:
    """With the innermost loops that it has become."""
    items = draft.site(loop).nest.body
    if len(items) > 1:
        cuts = accumulate(len(it.nodes) if isinstance(it, Run) else 1 for it in items[:-1])
        draft, found = draft.then(Distribute(tuple(cuts)), loop), []
        for piece in draft.made:
            draft, own = _sunk(draft, piece)
            found += own
        return draft, found
    if isinstance(items[0], Level):
        draft = draft.then(Interchange((1, 0)), loop)
        return _sunk(draft, draft.site(draft.made[0]).loop.body[0])
    return draft, [loop]


def _blockings(site: Site, size: int, factor: int) -> list[Blocking]:
    found = []
    for run, around in placed_runs((site.nest,)):
        order, zeros = (*range(1, len(around)), 0), (0,) * (len(around) - 1)
        jams = [1] * len(around)
        jams[-2:-1] = [factor if around[-1].body == (run,) else 1] * (len(around) > 1)
        found.append(replace(Blocking((run,), order, (*zeros, size), tuple(jams), vector=True), sinks=True))
    return found
