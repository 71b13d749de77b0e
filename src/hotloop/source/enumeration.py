"""Every change that a file's loops and routines admit, under all the ways in which the file is compiled."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import FileEdits, style_of
from hotloop.source.emit.origins import Origins
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Block, Loop, PlacedLoop, Routine, placed_loops, walk
from hotloop.source.ir.program import Program
from hotloop.source.legality.runtime_tests.constants import with_constants_pinned
from hotloop.source.legality.sites import Allowances, RoutineView, Site
from hotloop.source.mutations import Mutation
from hotloop.source.refusal import FAULT, RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined, Strategy
from hotloop.source.strategies.registry import AT_LOOPS, AT_REGIONS, AT_ROUTINES, AT_WHILE_LOOPS, RESPELLING


@dataclass(frozen=True)
class Refused:
    kind: str
    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class FoundMutations:
    mutations: tuple[Mutation, ...]
    """Unproven ones included."""
    refused: tuple[Refused, ...]


@dataclass(frozen=True)
class _Target:
    """A loop, a region or a routine in one reading, with what was found for it."""

    placed: PlacedLoop | None
    scope: Span
    offers: dict[frozenset[Edit | FileEdits], Candidate]
    declined: list[Declined]
    of_routine: bool


def find_mutations(
    program: Program,
    file: str,
    allowances: Allowances = Allowances(),  # noqa: B008
    wanted: Callable[[Span], bool] = lambda _: True,
    wanted_elsewhere: Callable[[str, Span], bool] = lambda _file, _span: True,
) -> FoundMutations:
    """Only the file's places that are `wanted` are analysed. The changes are not yet read back."""

    def is_wanted(name: str, span: Span) -> bool:
        return wanted(span) if name == file else wanted_elsewhere(name, span)

    targets: dict[tuple[int, int, bool], list[_Target]] = defaultdict(list)
    for view in _distinct_routines(program, file, allowances, wanted):
        for is_region, target in _targets(replace(view, wanted=is_wanted), wanted):
            targets[target.scope.start, target.scope.end, is_region].append(target)
    mutations: list[Mutation] = []
    refusals: list[Refused] = []
    for key in sorted(targets):
        offered, declined = _agreed(file, targets[key])
        mutations += offered
        refusals += declined
    return FoundMutations(tuple(mutations), tuple(dict.fromkeys(refusals)))


def _distinct_routines(
    program: Program, file: str, allowances: Allowances, wanted: Callable[[Span], bool]
) -> Iterator[RoutineView]:
    """A header is read once for each file that includes it, mostly to the same effect."""
    seen: dict[object, list[Routine]] = defaultdict(list)
    for at, reading in enumerate(program.readings):
        if reading.source.file != file:
            continue
        call, style = reading.compilation, style_of(reading.source, reading.options)
        settings = call and (call.compiler, call.openmp, tuple(it for it in call.options if it[:2] != "-I"))
        for number, routine in enumerate(reading.source.routines):
            places = (it for it in walk(routine.body) if isinstance(it, Loop) or openmp.directives_of(it))
            if (wanted(routine.span) or any(allowances.modernize or wanted(it.span) for it in places)) and (
                routine not in seen[routine.span, settings]
            ):
                seen[routine.span, settings].append(routine)
                yield RoutineView(program, at, number, Origins(style.within(routine), routine), allowances)


def _targets(view: RoutineView, wanted: Callable[[Span], bool]) -> Iterator[tuple[bool, _Target]]:
    source, routine, renews = view.source, view.routine, view.allowances.modernize
    loops = [replace(it, source=source) for it in placed_loops(replace(source, routines=(routine,)))]
    if routine.body and wanted(routine.span):
        yield False, _target(Site(view, view.whole), None, AT_ROUTINES)
    for placed in loops:
        loop = placed.loop
        kinds = (
            AT_LOOPS
            if wanted(loop.span)
            else [it for it in RESPELLING if it in AT_LOOPS and renews and loop.directives]
        )
        if kinds and loop.body and not (openmp.offloaded(placed) or openmp.governed_from_outside(placed)):
            yield False, _target(Site(view, loop), placed, {it: AT_LOOPS[it] for it in kinds})
    regions = [it for it in walk(routine.body) if isinstance(it, Loop | Block) and it.directives]
    offloaded = [it.span for it in regions if any(map(openmp.offloads, it.directives))]
    for region in regions:
        site = Site(view, region)
        if site.has_openmp and not any(span.start <= region.span.start < span.end for span in offloaded):
            first = next(
                (it for it in loops if region.span.start <= it.loop.span.start < region.span.end), None
            )
            hot = wanted(region.span)
            chosen = {
                kind: it
                for kind, it in AT_REGIONS.items()
                if (hot or renews if kind in RESPELLING else hot and first)
            }
            yield True, _target(site, first, chosen)


def _target(site: Site, placed: PlacedLoop | None, strategies: Mapping[str, Strategy]) -> _Target:
    target = _Target(placed, site.node.span, {}, [], site.view.is_whole(site.node))
    if isinstance(site.node, Loop) and site.node.bounds is None:
        target.declined.extend(
            Declined(it, "it is not a counted loop") for it in strategies if it in ("simd", "tile")
        )
        strategies = {kind: it for kind, it in strategies.items() if kind in (*AT_REGIONS, *AT_WHILE_LOOPS)}
    start = Draft.at(site)
    for kind, strategy in strategies.items():
        found = found_by(kind, strategy, start)
        in_doubt = any(isinstance(it, Declined) or not it.draft.verdict.sound for it in found)
        if in_doubt and kind in AT_LOOPS and not target.of_routine:
            found = _with_pinned(kind, strategy, start, found)
        for it in found:
            if isinstance(it, Candidate):
                target.offers.setdefault(frozenset([*it.draft.edits, *it.draft.elsewhere]), it)
            else:
                target.declined.append(it)
    return target


def _with_pinned(
    kind: str, strategy: Strategy, start: Draft, found: list[Candidate | Declined]
) -> list[Candidate | Declined]:
    """What holds only for today's values of named constants is offered under a test of those values."""
    try:
        pinned = with_constants_pinned(start.root)
    except RefusalError:
        pinned = None
    if pinned is None:
        return found

    today = found_by(kind, strategy, Draft.at(*pinned))
    sound = {it.draft.script: it for it in found if isinstance(it, Candidate) and it.draft.verdict.sound}
    # Today's values also tell a real dependence from one that is only not ruled out.
    return [
        *sound.values(),
        *(it for it in today if isinstance(it, Declined) or it.draft.script not in sound),
    ]


def found_by(kind: str, strategy: Strategy, start: Draft) -> list[Candidate | Declined]:
    """A strategy's candidates that can be written, and its refusals, a fault of ours among them."""
    found: list[Candidate | Declined] = []
    try:
        for it in strategy(start):
            try:
                found.append(
                    it
                    if isinstance(it, Declined) or it.draft.edits or it.draft.elsewhere
                    else Declined(it.kind, "it changes nothing")
                )
            except RefusalError as refusal:
                found.append(Declined(it.kind, str(refusal)))
    except RefusalError as refusal:
        found.append(Declined(kind, str(refusal)))
    except Exception as fault:  # one strange loop must not cost the user all the others
        found.append(Declined(kind, f"{FAULT}: {fault!r}"))
    return found


def _reach(candidate: Candidate) -> Span:
    """From the statement at which it starts to the last that it claims."""
    root = candidate.draft.root.node.span
    last = max((root, *(candidate.claims or ())), key=lambda it: it.end)
    return replace(root, end=last.end, end_line=last.end_line)


def _agreed(file: str, targets: list[_Target]) -> tuple[list[Mutation], list[Refused]]:
    """What every reading offers as the same text, and why each other kind is not offered."""
    placed, scope, of_routine = targets[0].placed, targets[0].scope, targets[0].of_routine
    nest, loop, around = (placed.loop.span, placed.id, placed.ancestors) if placed else (scope, "", ())
    line = nest.line
    for node in takewhile(lambda it: isinstance(it, Loop) and len(it.body) == 1, reversed(around)):
        nest = node.span
    mutations = []
    for edits, first in targets[0].offers.items():
        if all(edits in it.offers for it in targets):
            own = _reach(first) if of_routine else scope
            place = (own.line, "", own, first.draft.extent) if of_routine else (line, loop, scope, nest)
            mutations.append(
                Mutation(
                    *(first.kind, first.reason, file, *place),
                    gain=first.gain,
                    claims=(own,) if first.claims is None else first.claims,
                    flags=first.flags,
                    drafts=tuple(it.offers[edits].draft for it in targets),
                    of_routine=of_routine,
                    saves=first.saves,
                )
            )
    kinds = {it.kind for it in mutations}
    reasons: dict[object, Refused] = {}
    for target in targets:
        for it in target.declined:
            if it.always_shown or it.line or it.kind not in kinds or it.reason.startswith(FAULT):
                elsewhere = any(
                    own.kind == it.kind
                    for other in targets
                    if other is not target
                    for own in other.offers.values()
                )
                prefix = "under one of the ways in which this code is compiled, " * (
                    elsewhere and not (it.always_shown or it.line)
                )
                reasons.setdefault(
                    it if it.always_shown or it.line else it.kind,
                    Refused(it.kind, file, it.line or line, prefix + it.reason),
                )
    for kind in {it.kind for target in targets for it in target.offers.values()} - kinds:
        reasons.setdefault(
            kind, Refused(kind, file, line, "the ways in which this code is compiled need different changes")
        )
    return mutations, list(reasons.values())
