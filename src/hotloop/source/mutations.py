"""Every change that a file's loops admit, under all the ways in which the file is compiled."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.compilation import Compilation
from hotloop.source.facts import Fact
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Block, Loop, PlacedLoop, Routine, SourceFile, placed_loops, walk
from hotloop.source.nests import body_of
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import Edit, UnfitError
from hotloop.source.printing.files import dialect_of
from hotloop.source.rewrites import barriers, clauses, newer, plans
from hotloop.source.rewrites.compositions import compositions
from hotloop.source.rewrites.exclusion import exclusion
from hotloop.source.rewrites.expansion import expansion
from hotloop.source.rewrites.firstprivate import firstprivate
from hotloop.source.rewrites.fusion import fuse
from hotloop.source.rewrites.parallelizing import parallelize
from hotloop.source.rewrites.proposals import Proposal, refusal
from hotloop.source.rewrites.restrict import restrict
from hotloop.source.rewrites.scheduling import schedule
from hotloop.source.rewrites.sites import Allowances, Site
from hotloop.source.rewrites.skewing import skew
from hotloop.source.rewrites.splitting import split
from hotloop.source.rewrites.verdicts import Legality, refused, weakest

__all__ = ["Allowances", "Findings", "Legality", "Mutation", "Reading", "Refused", "find_mutations"]

Rewrite = Callable[[Site], Iterator[Proposal]]

REWRITES: dict[str, Rewrite] = {
    "collapse": clauses.collapse,
    "simd": clauses.simd,
    "schedule": schedule,
    "parallelize": parallelize,
    "nowait": barriers.nowait,
    "merge": barriers.merge,
    "atomic": exclusion,
    "unroll": newer.unroll,
    "nonmonotonic": newer.nonmonotonic,
    "restrict": restrict,
    "fuse": fuse,
    "interchange": plans.interchange,
    "tile": plans.tile,
    "distribute": compositions,
    "expand": expansion,
    "split": split,
    "skew": skew,
}

_MODERNIZING = "atomic", "unroll", "nonmonotonic"
"""The rewrites that may give a directive a newer spelling."""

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
    """That loop's id. Empty for a region that holds no loop."""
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

    @property
    def modernizes(self) -> bool:
        """It is a newer spelling of a directive that is there already."""
        return self.kind in ("atomic", "reduction", "nonmonotonic", "masked") or self.title.startswith(
            "pragma to"
        )

    @property
    def size(self) -> int:
        """The lines that it writes."""
        return sum(edit.text.count(b"\n") + 1 for edit in self.edits)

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

    placed: PlacedLoop | None
    scope: Span
    proposals: list[Proposal]


def find_mutations(
    readings: Sequence[Reading],
    allowances: Allowances = Allowances(),  # noqa: B008
    wanted: Callable[[Span], bool] = lambda _: True,
) -> Findings:
    """`readings` are of one file. Only the loops and regions that are `wanted` are analysed."""
    targets: dict[tuple[int, int, bool], list[_Target]] = defaultdict(list)
    dialects = {
        id(it): dialect_of(it.source, it.compilation.options if it.compilation else ()) for it in readings
    }
    for reading, routine in _distinct_routines(readings):
        for is_region, target in _targets(reading, routine, dialects[id(reading)], allowances, wanted):
            targets[target.scope.start, target.scope.end, is_region].append(target)
    mutations: list[Mutation] = []
    refusals: list[Refused] = []
    for key in sorted(targets):
        offered, declined = _agreed(readings[0].source.file, targets[key])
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
    reading: Reading,
    routine: Routine,
    dialect: Dialect,
    allowances: Allowances,
    wanted: Callable[[Span], bool],
) -> Iterator[tuple[bool, _Target]]:
    source, call = reading.source, reading.compilation
    loops = [replace(it, source=source) for it in placed_loops(replace(source, routines=(routine,)))]
    regions = [it for it in walk(routine.body) if isinstance(it, Loop | Block) and it.directives]
    if not (allowances.modernize or any(wanted(it.span) for it in (*regions, *(it.loop for it in loops)))):
        return
    flow = Flow(source, routine)
    for placed in loops:
        renews = allowances.modernize and bool(placed.loop.directives)
        kinds = tuple(REWRITES) if wanted(placed.loop.span) else _MODERNIZING if renews else ()
        if kinds and body_of(placed.loop):
            site = Site(placed, flow, dialect, call, allowances)
            yield False, _Target(placed, placed.loop.span, list(_proposals(site, kinds)))
    offloaded = [it.span for it in regions if any(map(openmp.offloads, it.directives))]
    for region in regions if call is None or call.openmp else ():
        if any(span.start <= region.span.start < span.end for span in offloaded):
            continue
        first = next((it for it in loops if region.span.start <= it.loop.span.start < region.span.end), None)
        found = list(firstprivate(region, dialect)) if first and wanted(region.span) else []
        renews = (allowances.modernize or wanted(region.span)) and newer.is_master(region)
        if renews and allowances.honours(call, "masked", flow.fortran):
            found += newer.masked(region, dialect)
        yield True, _Target(first, region.span, found)


def _proposals(site: Site, kinds: Sequence[str]) -> Iterator[Proposal]:
    if openmp.offloaded(site.placed) or openmp.governed_from_outside(site.placed):
        return
    for kind in kinds:
        if kind in ("collapse", "schedule") and not site.has_openmp:
            continue
        try:
            if site.loop.bounds is None and kind in ("simd", "tile"):
                raise UnfitError("it is not a counted loop")
            yield from REWRITES[kind](site) if site.loop.bounds else ()
        except UnfitError as unfit:
            yield refusal(kind, refused(str(unfit)))
        except Exception as fault:  # one strange loop must not cost the user all the others
            yield refusal(kind, refused(f"{FAULT}: {fault!r}"))


def _agreed(file: str, targets: list[_Target]) -> tuple[list[Mutation], list[Refused]]:
    """What every reading offers in the same words, and why each other kind is not offered."""
    placed, scope = targets[0].placed, targets[0].scope
    nest, loop, around = (placed.loop.span, placed.id, placed.ancestors) if placed else (scope, "", ())
    line = nest.line
    for node in takewhile(lambda it: isinstance(it, Loop) and len(it.body) == 1, reversed(around)):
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
                Mutation(first.kind, title, first.reason, file, line, loop, scope, nest, *sure, *made)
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
