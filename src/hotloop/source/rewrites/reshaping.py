"""Judges a reshaped nest as a whole, and turns it into a proposal."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from hotloop.source import openmp
from hotloop.source.analysis.dependence.claims import listed
from hotloop.source.analysis.dependence.mentions import Mention, parts
from hotloop.source.facts import Fact, Separation
from hotloop.source.ir.expressions import Index
from hotloop.source.ir.loops import Directive, Loop
from hotloop.source.nests import Forest, Level, band_of, levels, placed_runs
from hotloop.source.printing.nests import nest_edits
from hotloop.source.rewrites.clauses import canonical, hoisted_bounds, shared_out
from hotloop.source.rewrites.concurrency import concurrency
from hotloop.source.rewrites.costs import streams
from hotloop.source.rewrites.distribution import untouched
from hotloop.source.rewrites.jamming import holding_verdicts
from hotloop.source.rewrites.legality import (
    Schedule,
    depth_of,
    judged,
    reversed_dependences,
    temporaries_kept,
)
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import Proposal, assumption_comment
from hotloop.source.rewrites.sharing import PRIVATE, redistribution, thread_private
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.staggering import staggering_verdicts
from hotloop.source.rewrites.verdicts import Verdict, assumed, refused, weakest


def verdict_on(site: Site, forest: Forest) -> Verdict:
    """The forest may hold only some of the nest's runs: then it is judged as if the others did not exist."""
    return weakest(_verdicts(site, forest))


def _verdicts(site: Site, forest: Forest) -> Iterator[Verdict]:
    yield obstacles(site)
    schedule = Schedule.of(forest)
    yield from temporaries_kept(site, schedule)
    yield from _names_kept(schedule)
    for dependence in reversed_dependences(site, schedule):
        yield judged(site, dependence, commutes=True)
    yield from indices_die(site, [level.loop for level in levels(forest)])
    for level in levels(forest):
        if level.staggered:
            yield from staggering_verdicts(site, level)
            if any(it.hint for it in levels(level.body)) or any(
                it.tile for it in levels(forest) if level in levels(it.body)
            ):
                yield refused("a triangular loop is not both unrolled and tiled or vectorised")
        if level.held:
            yield from holding_verdicts(site, level)
        if level.hint:
            yield concurrency(site, schedule, level, lockstep=False).verdict
        if level.shell and level.shell is not site.loop and level.shell is not level.loop:
            yield from _hints_hold(site, schedule, level, level.shell)
    for loop in _hoisted(forest):
        yield from hoisted_bounds(site, loop)
        yield from _readable(site, loop)
    for head in forest:
        if (
            site.worksharing
            and isinstance(head, Level)
            and (forest[1:] or _shares_anew(site, site.worksharing, head))
        ):
            yield from _shared_anew(site, site.worksharing, schedule, head)


def _hints_hold(site: Site, schedule: Schedule, level: Level, shell: Loop) -> Iterator[Verdict]:
    """A hint that stays innermost now speaks of another loop."""
    for directive in openmp.directives_of(shell):
        if site.names(directive, *PRIVATE) & {it.name for it in levels((site.nest,))}:
            yield refused(f"the directive at line {directive.span.line} has a clause for an index")
        yield from canonical(site, level)
        yield shared_out(site, directive, concurrency(site, schedule, level, lockstep=False))


def _names_kept(schedule: Schedule) -> Iterator[Verdict]:
    """An index that its header declares must not come to hide another variable of the same name."""
    for run in schedule.around:
        bounds = [loop.bounds for loop in run.loops if loop.bounds]
        declared = {(it.index.name, it.index.key) for it in bounds if it.declares}
        read = (part for it in bounds for value in (it.first, it.limit, it.step) for part in parts(value))
        for variable in (
            *(it.index for it in bounds),
            *(it.reference.variable for it in read if isinstance(it, Mention)),
        ):
            if any(name == variable.name and key != variable.key for name, key in declared):
                yield refused(f"two variables in the nest's headers are both named {variable.name}")


def _hoisted(forest: Forest) -> list[Loop]:
    """The loops that now start outside one that was around them."""
    hoisted: dict[int, Loop] = {}
    for run, around in placed_runs(forest):
        depths = [depth_of(level.loop, run) for level in around]
        for n, level in enumerate(around):
            if depths[n] > min(depths[n:]):
                hoisted[id(level.loop)] = level.loop
    return list(hoisted.values())


def _readable(site: Site, loop: Loop) -> Iterator[Verdict]:
    """As in `j < rows[0].size()`, which exists only if the outer loop is not empty."""
    assert loop.bounds
    for part in () if site.flow.fortran else (*parts(loop.bounds.first), *parts(loop.bounds.limit)):
        if isinstance(part, Mention) and part.reference.path[:-1] and not part.direct:
            path = part.reference.path
            if any(isinstance(step, Index) for step in path[:-1]):
                sentence = f"the bounds of the {loop.bounds.index.name} loop can always be read"
                yield assumed(Fact(Separation.ARRAYS, site.placed.source.file, site.loop.span, sentence))


def _shares_anew(site: Site, directive: Directive, head: Level) -> bool:
    count = openmp.collapsed(directive)
    pairs = zip_longest(band_of(site.nest)[:count], band_of(head)[:count])
    return any(not old or not new or new.loop is not old.loop or not untouched(new) for old, new in pairs)


def _shared_anew(site: Site, directive: Directive, schedule: Schedule, head: Level) -> Iterator[Verdict]:
    count = openmp.collapsed(directive)
    shared = band_of(head)[:count]
    if len(shared) < count or any(it.jam > 1 or it.hint or it.held for it in shared):
        yield refused("the directive would no longer govern one plain nest")
    if count > 1 and any(
        site.analysis.counter(it.loop).varies or (it.range and not it.tile) for it in shared
    ):
        yield refused("the collapsed loops would not be rectangular")
    for level in band_of(head):
        if level.name in site.names(directive, "shared", "firstprivate"):
            yield refused(f"the directive has a clause for {level.name}")
    yield from redistribution(site)
    for level in shared:
        yield from canonical(site, level)
        yield shared_out(site, directive, concurrency(site, schedule, level, lockstep=False))


def _newly_private(site: Site, directive: Directive, head: Level) -> list[str]:
    """An index is private only while the directive governs its loop."""
    count = openmp.collapsed(directive)
    governed = {level.name for level in band_of(head)[:count] if not level.tile}
    names = [
        level.name
        for level in band_of(site.nest)[:count]
        if level.loop.bounds
        and not (level.loop.bounds.declares or site.flow.fortran)
        and level.name not in governed | site.names(directive, *PRIVATE)
        and not thread_private(site, level.loop.bounds.index)
    ]
    return [f"private({', '.join(names)})"] if names else []


def proposal(site: Site, kind: str, title: str, forest: Forest, verdict: Verdict, gain: float) -> Proposal:
    edits, printed = assumption_comment(site, verdict), forest
    if directive := site.worksharing:
        first, *rest = (head for head in forest if isinstance(head, Level))
        if clauses := _newly_private(site, directive, first):
            edits.append(site.dialect.with_clauses(directive, clauses))
        text = site.dialect.wording(directive)
        printed = (
            first,
            *(replace(it, hint=" ".join([text, *_newly_private(site, directive, it)])) for it in rest),
        )
    edits += nest_edits(site.placed, site.written_nest, printed, site.dialect, site.replacements)
    return Proposal(kind, title, verdict, _reason(site, forest), tuple(edits), gain, (site.loop.span,))


def _reason(site: Site, forest: Forest) -> str:
    walked: dict[str, None] = {}
    freed = False
    for run, around in placed_runs(forest):
        old, new = len(run.loops) - 1, depth_of(around[-1].loop, run)
        walked.update((it.name, None) for it in streams(site, run) if it.across(old) and it.along(new))
        freed |= old != new
    every = list(levels(forest))
    reasons = []
    if walked:
        lines, its = "columns" if site.flow.fortran else "rows", "their" if len(walked) > 1 else "its"
        reasons.append(f"the inner loop now walks {listed(list(walked)[:4])} along {its} {lines}")
    if any(level.tile and not level.expanded for level in every):
        reasons.append("each tile's data is reused while it is in cache")
    if jams := [level for level in every if level.jam > 1]:
        names = listed(list(dict.fromkeys(level.name for level in jams)))
        how = "run a few elements apart" if jams[0].lag else "share each load"
        reasons.append(f"several iterations of {names} {how} and overlap their arithmetic")
    elif held := [it.array for level in every for it in level.held]:
        reasons.append(f"an element of {listed(list(dict.fromkeys(held)))} stays in a register")
    if not reasons:
        reasons.append(
            "another loop is innermost" if freed else "the outer loops reuse data in another order"
        )
    return "; ".join(reasons)
