"""Every change that a file's loops admit, under all the ways in which the file is compiled."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.compilation import Compilation
from hotloop.source.dependence.flow import Flow
from hotloop.source.expressions import Span
from hotloop.source.facts import Fact
from hotloop.source.loops import Block, Loop, PlacedLoop, Routine, SourceFile, placed_loops, walk
from hotloop.source.nests import body_of
from hotloop.source.printing.edits import Edit, UnfitError
from hotloop.source.printing.files import dialect_of
from hotloop.source.rewrites import barriers, clauses, plans
from hotloop.source.rewrites.compositions import compositions
from hotloop.source.rewrites.exclusion import exclusion
from hotloop.source.rewrites.firstprivate import firstprivate
from hotloop.source.rewrites.fusion import fuse
from hotloop.source.rewrites.proposals import Proposal, refusal
from hotloop.source.rewrites.restrict import restrict
from hotloop.source.rewrites.sites import Allowances, Site
from hotloop.source.rewrites.verdicts import Legality, refused, weakest

__all__ = ["Allowances", "Findings", "Legality", "Mutation", "Reading", "Refused", "find_mutations"]

Rewrite = Callable[[Site], Iterator[Proposal]]

REWRITES: dict[str, Rewrite] = {
    "collapse": clauses.collapse,
    "simd": clauses.simd,
    "schedule": clauses.schedule,
    "parallelize": clauses.parallelize,
    "nowait": barriers.nowait,
    "merge": barriers.merge,
    "atomic": exclusion,
    "restrict": restrict,
    "fuse": fuse,
    "interchange": plans.interchange,
    "tile": plans.tile,
    "distribute": compositions,
}

FAULT = "hotloop failed on this loop, which is a fault to report"

_NEVER_INSIDE = {("collapse", "simd"), ("parallelize", "parallelize"), ("fuse", "firstprivate")}
"""Pairs of kinds, the outer first, beyond what their claims rule out."""


@dataclass(frozen=True)
class Reading:
    source: SourceFile
    compilation: Compilation | None = None


@dataclass(frozen=True)
class Mutation:
    kind: str
    title: str
    reason: str
    file: str
    line: int
    """Of the outermost loop that it changes or governs."""
    loop: str
    """That loop's id."""
    scope: Span
    """The loop or the region."""
    nest: Span
    """The outermost of the perfectly nested loops that the loop is one of."""
    legality: Legality
    doubt: str
    """Why it is unproven."""
    facts: tuple[Fact, ...]
    reorders: bool
    gain: float
    """The fraction of the time in `scope` that it is expected to save. Negative if it looks slower."""
    edits: tuple[Edit, ...]
    claims: tuple[Span, ...]
    flags: tuple[str, ...]

    def conflicts(self, other: "Mutation") -> bool:
        if self.file != other.file:
            return False
        for outer, inner in ((self, other), (other, self)):
            within = outer.scope.start <= inner.scope.start < outer.scope.end
            kinds = (inner.kind, "simd" if inner.title.endswith("simd") else "")
            if within and any((outer.kind, kind) in _NEVER_INSIDE for kind in kinds):
                return True
        claimed = any(a.start < b.end and b.start < a.end for a in self.claims for b in other.claims)
        return claimed or any(a.collides(b) for a in self.edits for b in other.edits)


@dataclass(frozen=True)
class Refused:
    kind: str
    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class Findings:
    mutations: tuple[Mutation, ...]
    """Unproven ones included."""
    refused: tuple[Refused, ...]


@dataclass(frozen=True)
class _Target:
    """A loop or a region in one reading, with what was proposed for it."""

    placed: PlacedLoop
    scope: Span
    proposals: list[Proposal]


def find_mutations(
    readings: Sequence[Reading],
    allowances: Allowances = Allowances(),  # noqa: B008
    wanted: Callable[[Span], bool] = lambda _: True,
) -> Findings:
    """`readings` are of one file. Only the loops and regions that are `wanted` are analysed."""
    targets: dict[tuple[int, int, bool], list[_Target]] = defaultdict(list)
    for reading, routine in _distinct_routines(readings):
        for is_region, target in _targets(reading, routine, allowances, wanted):
            targets[target.scope.start, target.scope.end, is_region].append(target)
    mutations: list[Mutation] = []
    refusals: list[Refused] = []
    for key in sorted(targets):
        offered, declined = _agreed(targets[key])
        mutations += offered
        refusals += declined
    return Findings(tuple(mutations), tuple(dict.fromkeys(refusals)))


def _distinct_routines(readings: Sequence[Reading]) -> Iterator[tuple[Reading, Routine]]:
    """A header is read once for each file that includes it, mostly to the same effect."""
    seen: dict[object, list[Routine]] = defaultdict(list)
    for reading in readings:
        call = reading.compilation
        settings = call and (call.compiler, call.openmp, tuple(it for it in call.options if it[:2] != "-I"))
        for routine in reading.source.routines:
            if routine not in (alike := seen[routine.span, settings]):
                alike.append(routine)
                yield reading, routine


def _targets(
    reading: Reading, routine: Routine, allowances: Allowances, wanted: Callable[[Span], bool]
) -> Iterator[tuple[bool, _Target]]:
    source, call = reading.source, reading.compilation
    loops = [replace(it, source=source) for it in placed_loops(replace(source, routines=(routine,)))]
    if not any(wanted(it.loop.span) for it in loops):
        return
    dialect, flow = dialect_of(source, call.options if call else ()), Flow(source, routine)
    for placed in loops:
        if wanted(placed.loop.span) and body_of(placed.loop):
            site = Site(placed, flow, dialect, call, allowances)
            yield False, _Target(placed, placed.loop.span, list(_proposals(site)))
    for region in walk(routine.body) if call is None or call.openmp else ():
        if isinstance(region, Loop | Block) and region.directives and wanted(region.span):
            first = next(
                (it for it in loops if region.span.start <= it.loop.span.start < region.span.end), None
            )
            if first and not openmp.offloaded(first):
                yield True, _Target(first, region.span, list(firstprivate(region, dialect)))


def _proposals(site: Site) -> Iterator[Proposal]:
    if openmp.offloaded(site.placed) or openmp.governed_from_outside(site.placed):
        return
    for kind, rewrite in REWRITES.items():
        if kind in ("collapse", "schedule") and not site.has_openmp:
            continue
        try:
            if site.loop.bounds is None and kind in ("simd", "tile"):
                raise UnfitError("it is not a counted loop")
            yield from rewrite(site) if site.loop.bounds else ()
        except UnfitError as unfit:
            yield refusal(kind, refused(str(unfit)))
        except Exception as fault:  # one strange loop must not cost the user all the others
            yield refusal(kind, refused(f"{FAULT}: {fault!r}"))


def _agreed(targets: list[_Target]) -> tuple[list[Mutation], list[Refused]]:
    """What every reading offers in the same words, and why each other kind is not offered."""
    placed, scope = targets[0].placed, targets[0].scope
    file, line = placed.source.file, placed.loop.span.line
    nest = placed.loop.span
    for node in takewhile(lambda it: isinstance(it, Loop) and len(it.body) == 1, reversed(placed.ancestors)):
        nest = node.span
    offers = [{it.title: it for it in target.proposals if not it.verdict.refused} for target in targets]
    mutations = []
    for title, first in offers[0].items():
        same = [it[title] for it in offers if title in it]
        verdict = weakest(it.verdict for it in same)
        # The reading that assumes the most also has the comment that says so.
        fullest = max(same, key=lambda it: len(it.verdict.facts))
        code = {frozenset(e for e in it.edits if b"Assumes that" not in e.text) for it in same}
        if len(same) == len(offers) and len(code) == 1:
            sure = verdict.legality, verdict.reason, verdict.facts, verdict.reorders
            made = first.gain, fullest.edits, first.claims, first.flags
            mutations.append(
                Mutation(first.kind, title, first.reason, file, line, placed.id, scope, nest, *sure, *made)
            )
    reasons: dict[str, Refused] = {}
    for number, target in enumerate(targets):
        for it in target.proposals:
            if it.verdict.refused and (it.title != it.kind or all(m.kind != it.kind for m in mutations)):
                elsewhere = any(
                    o.kind == it.kind for n, found in enumerate(offers) if n != number for o in found.values()
                )
                prefix = "under one of the ways in which this code is compiled, " * (
                    elsewhere and it.title == it.kind
                )
                reasons.setdefault(it.title, Refused(it.kind, file, line, prefix + it.verdict.reason))
    return mutations, list(reasons.values())
