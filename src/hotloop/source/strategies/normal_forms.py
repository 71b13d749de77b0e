"""Nests that can be reordered once they are spelled as plain loops over plain subscripts."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.counters import running_counters
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.nests import band_of
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Reference
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import LONG_SHOT, Candidate
from hotloop.source.strategies.compositions import composed
from hotloop.source.strategies.costs import contiguous
from hotloop.source.transforms.loops.interchange import Interchange
from hotloop.source.transforms.loops.scalarise import Scalarise, can_be_scalarised
from hotloop.source.transforms.loops.sink_statements import SinkStatements, set_between
from hotloop.source.transforms.loops.substitute_counters import SubstituteCounter
from hotloop.source.transforms.threads.parallelize import Parallelize, is_serial
from hotloop.source.transforms.vectors.simd import Simd

_GAIN_OF_THREADS = 0.15


def scalarised(start: Draft) -> Iterator[Candidate]:
    """Only a better order is worth the longer text, or threads for a DO CONCURRENT, which gfortran runs on one."""
    site = start.root
    may_gain = any(
        isinstance(it, Loop) and _may_be_badly_ordered(it) and can_be_scalarised(it)
        for it in walk((site.loop,))
    )
    if may_gain and (site.loop.kind or preconditions(site).sound) and (draft := start.tried(Scalarise())):
        yield from (it for it in _reordered(draft) if it.kind == "interchange")
        if site.loop.kind:
            yield from _side_by_side(draft, "its iterations are independent, and now run side by side")


def foralls(start: Draft) -> Iterator[Candidate]:
    """A FORALL is a statement, so no strategy for loops starts at it."""
    view = start.view
    for node in walk(view.routine.body) if view.flow.fortran else ():
        is_head = getattr(node, "kind", "") == "forall" != getattr(view.flow.parent(node), "kind", "")
        if is_head and view.is_hot(node.span):
            yield from scalarised(Draft.at(start.site(node)))


def _may_be_badly_ordered(loop: Loop) -> bool:
    """An array assignment is so only if it sweeps some array across its contiguous dimension."""
    if loop.kind != "elemental":
        return bool(loop.kind)
    sweeps = {it.bounds.index.key for it in walk((loop,)) if isinstance(it, Loop) and it.bounds}

    def is_swept(part: object) -> bool:
        return any(isinstance(it, Reference) and it.variable.key in sweeps for it in descendants(part))

    paths = (it.reference.path for it in mentions(loop.body))
    return any(is_swept(path[:-1]) and not is_swept(path[-1]) for path in paths if path)


def made_perfect(start: Draft) -> Iterator[Candidate]:
    """A scalar that is set between two loops is no reason to keep them in a bad order."""
    site = start.root
    if set_between(site.loop) and is_reshapable(site) and preconditions(site).sound:
        is_across = not contiguous(start.site(site.loop.body[-1]))
        if is_across and (draft := start.tried(SinkStatements())):
            # The new order is the gain, and the shortest patch that has it can be extended later.
            found = [it for it in _reordered(draft) if it.kind == "interchange"]
            for shortest in sorted(found, key=lambda it: len(it.draft.script))[:1]:
                yield replace(shortest, gain=max(it.gain for it in found))


def without_counters(start: Draft) -> Iterator[Candidate]:
    draft = start
    for counter in running_counters(start.root.loop, start.root.flow):
        draft = draft.tried(SubstituteCounter(counter.variable.name)) or draft
    if draft is start:
        return
    reason = "without the running counter, no iteration waits for the one before"
    yield from (offers := list(_reordered(draft)))
    yield from _side_by_side(draft, reason)
    is_pair = len(band_of(draft.site(draft.made[0]).nest)) == 2
    if (
        is_pair
        and all(it.kind != "interchange" for it in offers)
        and (swapped := draft.tried(Interchange((1, 0))))
    ):
        yield Candidate("interchange", swapped, reason, 0.0)


def _side_by_side(draft: Draft, reason: str) -> Iterator[Candidate]:
    site = draft.site(draft.made[0])
    if site.has_openmp and is_serial(site) and (threads := draft.tried(Parallelize())):
        yield Candidate(
            "parallelize", threads, reason, LONG_SHOT if site.nest.innermost else _GAIN_OF_THREADS
        )
    if site.honours_simd and site.nest.innermost and (lanes := draft.tried(Simd())):
        yield Candidate("simd", lanes, reason, LONG_SHOT)


def _reordered(draft: Draft) -> Iterator[Candidate]:
    site = draft.site(draft.made[0])
    if is_reshapable(site) and preconditions(site).sound:
        yield from composed(replace(draft, made=draft.made[:1]))
