"""Nests that can be reordered once they are spelled as plain loops over plain subscripts."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.counters import running_counters
from hotloop.source.analysis.nests import band_of
from hotloop.source.ir.loops import walk
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.scripts import Draft, Transform
from hotloop.source.strategies.candidates import LONG_SHOT, Candidate
from hotloop.source.strategies.compositions import composed
from hotloop.source.transforms.interchange import Interchange
from hotloop.source.transforms.parallelize import Parallelize, is_serial
from hotloop.source.transforms.scalarise import Scalarise, can_be_scalarised
from hotloop.source.transforms.simd import Simd
from hotloop.source.transforms.substitute_counters import SubstituteCounter


def scalarised(start: Draft) -> Iterator[Candidate]:
    """Only a better order is worth the longer text."""
    site = start.root
    if any(map(can_be_scalarised, walk((site.loop,)))) and (draft := start.tried(Scalarise())):
        yield from (it for it in _reordered(draft) if it.kind == "interchange")


def without_counters(start: Draft) -> Iterator[Candidate]:
    draft = start
    for counter in running_counters(start.root.loop, start.root.flow):
        draft = draft.tried(SubstituteCounter(counter.variable.name)) or draft
    if draft is start:
        return
    yield from (offers := list(_reordered(draft)))
    site = draft.site(draft.made[0])
    steps: dict[str, Transform] = {}
    if site.has_openmp and is_serial(site):
        steps["parallelize"] = Parallelize()
    if site.honours_simd and site.nest.innermost:
        steps["simd"] = Simd()
    if len(band_of(site.nest)) == 2 and not any(it.kind == "interchange" for it in offers):
        steps["interchange"] = Interchange((1, 0))
    for kind, step in steps.items():
        if done := draft.tried(step):
            yield Candidate(
                kind, done, "without the running counter, no iteration waits for the one before", LONG_SHOT
            )


def _reordered(draft: Draft) -> Iterator[Candidate]:
    site = draft.site(draft.made[0])
    if is_reshapable(site) and preconditions(site).sound:
        yield from composed(replace(draft, made=draft.made[:1]))
