"""Changes to a loop's OpenMP directive: `collapse`, `simd`, `schedule`, and a new `parallel for`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.dependence.mentions import calls, expressions_of
from hotloop.source.expressions import Call, Expression, Kind, Literal, Operation, Storage
from hotloop.source.facts import Separation
from hotloop.source.loops import Directive, Loop
from hotloop.source.nests import Level, band_of, levels
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.rewrites.concurrency import Concurrency, concurrency
from hotloop.source.rewrites.costs import TYPICAL_TRIPS, contiguous, iterations
from hotloop.source.rewrites.legality import Schedule, carried_dependences
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import IMPERFECT, LONG_SHOT, Proposal, assumption_comment, refusal
from hotloop.source.rewrites.sharing import (
    PRIVATE,
    knows_its_thread,
    parallel_region,
    redistribution,
    thread_private,
)
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, unproven, weakest

_SCHEDULES = {
    "static, 1": "threads take turns, which evens out iterations of unequal cost",
    "dynamic, 16": "a thread that finishes early takes more iterations",
    "guided": "a thread that finishes early takes more iterations, in shrinking chunks",
}
_ENDS_THE_RUN = {"exit", "abort", "_Exit", "__assert_fail", "MPI_Abort", "std::exit", "std::abort"}
_PURE = re.compile(
    r"(?:(?!\b(?:impure|subroutine|function|procedure|program)\b)[^\n&]|&\s*)*\b(?:pure|elemental)\b(?!\s+impure)",
    re.IGNORECASE,
)
_WORTH_THREADS = 20_000
"""With fewer iterations than this in a nest, starting threads costs more than they save."""


def collapse(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    band = band_of(site.nest) if directive and not openmp.has_clause(directive, "collapse") else ()
    if len(band) == 1 and not site.nest.innermost:
        yield refusal("collapse", IMPERFECT)
    for depth in range(2, len(band) + 1):
        assert directive
        verdict = weakest(_collapsible(site, directive, band[:depth]))
        if verdict.refused:
            yield refusal("collapse", verdict)
            return
        edits = (
            *assumption_comment(site, verdict),
            site.dialect.with_clauses(directive, [f"collapse({depth})"]),
        )
        few = (site.analysis.counter(site.loop).trips or TYPICAL_TRIPS) < 16
        yield Proposal(
            "collapse",
            f"collapse({depth})",
            verdict,
            "threads share the iterations of more loops, which evens out their work",
            edits,
            0.1 if few else LONG_SHOT * (0.2 if band[depth - 1].innermost else 1),
            tuple(level.loop.header for level in band[:depth]),
        )


def _collapsible(site: Site, directive: Directive, band: tuple[Level, ...]) -> Iterator[Verdict]:
    yield obstacles(site)
    yield from redistribution(site)
    for level in band[1:]:
        if site.analysis.counter(level.loop).varies:
            # clang drops iterations of some triangular nests.
            yield refused(f"the bounds of the {level.name} loop change inside the nest")
        if level.name in site.names(directive, "shared", "firstprivate"):
            yield refused(f"the directive has a clause for {level.name}")
        yield from canonical(site, level)
        yield from hoisted_bounds(site, level.loop)
    yield from indices_die(site, [level.loop for level in band])
    for level in band:
        yield shared_out(site, directive, concurrency(site, Schedule.of((site.nest,)), level, lockstep=False))


def hoisted_bounds(site: Site, loop: Loop) -> Iterator[Verdict]:
    """An inner loop's bounds will be evaluated even when an outer loop is empty."""
    assert loop.bounds
    if any(map(_may_trap, expressions_of(loop))):
        yield unproven(f"the bounds of the {loop.bounds.index.name} loop divide by what may be zero")


def _may_trap(value: Expression) -> bool:
    if isinstance(value, Operation):
        divides, operands = value.operator in ("/", "%"), value.operands
    elif isinstance(value, Call):
        divides, operands = value.name in ("mod", "modulo"), value.arguments
    else:
        return False
    doubtful = divides and value.type.kind is Kind.INTEGER and not _constant(operands[-1])
    return doubtful or any(map(_may_trap, operands))


def _constant(value: Expression) -> bool:
    return isinstance(value, Literal) or (
        isinstance(value, Operation) and all(map(_constant, value.operands))
    )


def shared_out(site: Site, directive: Directive, found: Concurrency) -> Verdict:
    """For a level that an existing directive will share among threads."""
    for variable in found.reductions:
        if variable.name not in site.names(directive, "reduction"):
            return refused(f"each thread keeps its own total in {variable.name}")
    return found.verdict


def canonical(site: Site, level: Level) -> Iterator[Verdict]:
    bounds = level.loop.bounds
    assert bounds
    control = site.dialect.shell(level.loop, level.loop.span.end).control
    name = re.escape(bounds.index.name)
    form = rf"[^;,=]*\b{name}\s*=[^;]+;\s*(?:{name}\s*[<>][^;]+|[^;]+[<>]=?\s*{name}\s*);[^,]+"
    plain = site.flow.fortran or re.fullmatch(form, control)
    if not plain or bounds.limit.type.kind is not Kind.INTEGER or not site.analysis.counter(level.loop).sign:
        yield refused(f"the header of the {level.name} loop is not in the form that OpenMP asks for")
    yield from _falls_unsigned(site, level)
    if bounds.index.storage is Storage.THREAD:
        yield refused(f"the index {level.name} is threadprivate")


def _falls_unsigned(site: Site, level: Level) -> Iterator[Verdict]:
    """gcc 12 hands its run-time library the step of such a loop as a large positive number."""
    if (
        level.loop.bounds
        and not level.loop.bounds.index.type.signed
        and site.analysis.counter(level.loop).sign < 1
    ):
        yield refused("compilers get OpenMP loops wrong that count down with an unsigned index")


def simd(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    if openmp.directives_of(site.loop) not in ((), (directive,)) or not site.honours_simd:
        return
    verdict = weakest(_vectorisable(site))
    if not verdict.refused:
        found = concurrency(site, Schedule.of((site.nest,)), site.nest, lockstep=directive is None)
        verdict = weakest([verdict, *_lanes(site, found)])
    if verdict.refused:
        yield refusal("simd", verdict)
        return
    if directive:
        clauses = found.clauses(site, frozenset(site.names(directive, *PRIVATE)))
        edits = [*_with_word(site, directive, "simd"), site.dialect.with_clauses(directive, clauses)]
    else:
        edits = [_new_directive(site, simd_directive(site, site.nest, found))]
    trips = site.analysis.counter(site.loop).trips or TYPICAL_TRIPS
    likely = site.nest.innermost and trips >= 8 and contiguous(site, site.nest)
    optimised = any(it in ("-O3", "-Ofast") for it in site.dialect.options) or not site.gnu
    gain = 0.4 if found.reductions else 0.05 if optimised else 0.25
    yield Proposal(
        "simd",
        "simd",
        verdict,
        "the compiler may vectorise the loop without proving or testing that this is safe",
        (*assumption_comment(site, verdict), *edits),
        gain if likely else LONG_SHOT if site.nest.innermost else LONG_SHOT / 5,
        (site.loop.span,),
    )


def simd_directive(site: Site, level: Level, found: Concurrency) -> str:
    """In Fortran, the index of a SIMD loop is no longer private by itself in the region around it."""
    nearby = (*openmp.around(site.placed), *openmp.directives_of(site.loop))
    if site.flow.fortran and level.loop.bounds and any(openmp.has_clause(it, "default") for it in nearby):
        found = replace(found, private=(level.loop.bounds.index, *found.private))
    return " ".join(["omp simd", *found.clauses(site)])


def _vectorisable(site: Site) -> Iterator[Verdict]:
    if any("simd" in it.words for it in (*openmp.around(site.placed), *openmp.inside(site.loop.body))):
        yield refused("one SIMD loop would be inside another")
    if any(openmp.collapsed(it) > 1 or "tile" in it.words for it in openmp.around(site.placed)):
        yield refused("it is inside a collapsed or tiled nest")
    if any(openmp.inside(site.loop.body)):
        yield refused("it holds other directives")
    yield obstacles(site)
    yield from canonical(site, site.nest)
    yield from indices_die(site, [site.loop])
    if site.worksharing:
        if openmp.collapsed(site.worksharing) > 1:
            yield refused("the loop is collapsed")
        yield from redistribution(site)


def _lanes(site: Site, found: Concurrency) -> Iterator[Verdict]:
    for variable in found.private:
        if variable.type.kind is Kind.ARRAY:
            yield refused(
                f"every lane would use the scratch array {variable.name}, which is declared outside"
            )
    if site.worksharing is None:
        yield found.verdict
        return
    yield shared_out(site, site.worksharing, found)
    for variable in found.private:
        if variable.name in site.names(site.worksharing, "shared", "firstprivate"):
            yield refused(f"{variable.name} would have to be private to each lane")


def _with_word(site: Site, directive: Directive, word: str) -> Iterator[Edit]:
    for it in (directive, openmp.closing(site.loop, directive)):
        if it:
            last = re.search(rf"{it.words[-1]}\b", site.dialect.text_of(it.span), re.IGNORECASE)
            if not last or not it.span.editable:
                raise UnfitError("a macro writes the directive")
            at = it.span.start + last.end()
            yield edit(at, at, f" {word.upper() if last.group().isupper() else word}")


def _new_directive(site: Site, text: str) -> Edit:
    dialect, start = site.dialect, site.loop.span.start
    if dialect.folds_case and any(
        isinstance(it, Loop) and it.span.end == site.loop.span.end for it in site.placed.ancestors
    ):
        raise UnfitError("the loop ends at the same label as the loop around it")
    dialect.require_room_for_directive(site.loop)
    return dialect.lines_before(start, [dialect.directive(text)], dialect.indent_at(start))


def schedule(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    if directive is None or openmp.has_clause(directive, "schedule"):
        return
    verdict = weakest(_reschedulable(site, directive))
    if verdict.refused:
        yield refusal("schedule", verdict)
        return
    uneven = any(0 in counter.varies for counter in site.analysis.counters.values())
    triangular = any(0 in it.varies and len(it.conditions) == 2 for it in site.analysis.counters.values())
    for name, reason in _SCHEDULES.items():
        edits = (site.dialect.with_clauses(directive, [f"schedule({name})"]),)
        gain = 0.25 if triangular else 3 * LONG_SHOT if uneven else LONG_SHOT
        gain /= 10 if name == "static, 1" and not triangular else 1
        yield Proposal("schedule", f"schedule({name})", verdict, reason, edits, gain, (site.loop.header,))


def _reschedulable(site: Site, directive: Directive) -> Iterator[Verdict]:
    """Shared memory is the directive's own promise. What is left is what a thread keeps between iterations."""
    yield from _falls_unsigned(site, site.nest)
    yield from redistribution(site)
    for call in calls(site.loop.body):
        if call.effects is None and not (isinstance(call, Call) and call.name in _ENDS_THE_RUN):
            yield unproven(
                f"{call.name if isinstance(call, Call) else 'its code'} may keep state in each thread"
            )
    if knows_its_thread(site):
        yield unproven("the loop may depend on the number of its thread")
    if any(
        it.words[0] in ("critical", "atomic") for it in openmp.inside(site.loop.body) if it.family == "omp"
    ):
        yield unproven("the order in which threads enter its critical or atomic part would change")
    reduced = site.names(directive, "reduction")
    for use in site.analysis.uses:
        variable = use.place.variable
        if variable.name in reduced:
            if use.type.kind is not Kind.INTEGER and use.update not in ("max", "min"):
                allowed = site.allowances.reorder
                yield Verdict(reorders=True) if allowed else refused(_REORDERS.format(variable.name))
        elif use.writes and use.place.last_follow is None and variable.key not in site.analysis.declared:
            temporary = any(it.variable.key == variable.key for it in site.analysis.temporaries)
            fresh = site.flow.set_before_use(variable, site.loop) and variable.name in site.names(
                directive, "private"
            )
            if not (temporary or fresh) and thread_private(site, variable):
                yield unproven(f"each thread keeps {variable.name} from one iteration to the next")
    # Iterations that meet in memory would race, unless each thread has that memory to itself.
    for dependence in carried_dependences(site, Schedule.of((site.nest,)), site.nest):
        place = dependence.first.place
        rows = dependence.claim is not None and dependence.claim[0] is Separation.ROWS
        judged_above = place.variable.name in reduced or (
            place.last_follow is None and thread_private(site, place.variable)
        )
        if place.shape == dependence.second.place.shape and not (rows or judged_above):
            yield unproven(f"each thread may keep its own {place.name} from one iteration to the next")
            break


_REORDERS = "it would reorder the floating-point reduction of {}, and the check states no tolerance"


def parallelize(site: Site) -> Iterator[Proposal]:
    if not (site.has_openmp or site.allowances.parallel) or openmp.directives_of(site.loop):
        return
    orphaned = any(it.family == "omp" and "parallel" not in it.words for it in _outside_regions(site))
    if parallel_region(site) or any(openmp.around(site.placed)) or orphaned:
        return
    verdict = weakest(_parallelisable(site))
    if not verdict.refused:
        found = concurrency(site, Schedule.of((site.nest,)), site.nest, lockstep=False)
        verdict = weakest([verdict, found.verdict])
    if verdict.refused:
        yield refusal("parallelize", verdict)
        return
    construct = "omp parallel do" if site.flow.fortran else "omp parallel for"
    work = iterations(site)
    triangular = any(0 in site.analysis.counter(level.loop).varies for level in levels((site.nest,)))
    clauses = [*found.clauses(site), *["schedule(static, 1)"] * triangular]
    inner = any(isinstance(it, Loop) for it in site.placed.ancestors) and site.nest.innermost
    yield Proposal(
        "parallelize",
        construct[4:],
        verdict,
        "its iterations are independent, and threads now share them",
        (*assumption_comment(site, verdict), _new_directive(site, " ".join([construct, *clauses]))),
        0.4 if work >= _WORTH_THREADS else LONG_SHOT / 5 if inner or work < TYPICAL_TRIPS else 0.15,
        (site.loop.header,),
        () if site.has_openmp else ("-fopenmp",),
    )


def _outside_regions(site: Site) -> Iterator[Directive]:
    """Directives that bind to a caller's parallel region."""
    inner = list(openmp.inside(site.placed.routine.body))
    return (it for it in inner if "simd" not in it.words and not any("parallel" in d.words for d in inner))


def _parallelisable(site: Site) -> Iterator[Verdict]:
    yield obstacles(site)
    yield from canonical(site, site.nest)
    yield from indices_die(site, [site.loop])
    if site.flow.fortran and _PURE.match(site.dialect.text, site.placed.routine.span.start):
        yield refused("a pure procedure may not start threads")
    for use in site.analysis.uses:
        if use.place.variable.storage is Storage.THREAD:
            yield refused(f"{use.place.variable.name} is threadprivate")
    for call in calls(site.loop.body):
        if isinstance(call, Call) and call.name.lower().startswith("omp_"):
            yield refused(f"it calls {call.name}")
        elif isinstance(call, Call) and site.flow.fortran and not call.intrinsic:
            yield unproven(f"{call.name} may have been compiled to keep its local arrays in static memory")
