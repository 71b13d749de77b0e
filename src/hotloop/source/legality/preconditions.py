"""What stands against a change to the order of a loop's iterations, whatever its dependences."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.nests import counted, loose_jumps
from hotloop.source.ir.editing import constants_in, descendants, numeral
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
    Span,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Loop, Node, walk
from hotloop.source.legality.runtime_tests.extents import extreme
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Entered, Verdict, assumed, listed, refused, unproven, weakest
from hotloop.source.refusal import RefusalError

_HINTS = {"simd", "unroll"}
_NEAR_OVERFLOW = (1 << 31) - (1 << 12)


@lru_cache(maxsize=32)
def preconditions(site: Site) -> Verdict:
    return weakest(_preconditions(site))


def _preconditions(site: Site) -> Iterator[Verdict]:
    loop = site.loop
    if not counted(loop, site.flow):
        yield refused("it is not a counted loop")
    if loop.kind:
        yield refused(f"it is a Fortran `{loop.kind}`, whose order is the compiler's to choose")
    if not loop.has_movable_header:
        yield refused("a macro writes the loop's header, and other code with it")
    yield from one_configuration(site, *(it.span for it in walk((loop,))))
    for jump in loose_jumps(loop.body):
        if jump.kind != "continue" and not jump.error_exit:
            yield refused(f"the {jump.kind} at line {jump.span.line} may leave or enter the loop")
    for directive in openmp.inside(loop.body):
        if directive.family in ("omp", "acc") and not _HINTS.issuperset(directive.words):
            name = " ".join((directive.family, *directive.words))
            yield refused(f"it holds `{name}` at line {directive.span.line}")
    for mention in mentions(loop.body):
        if mention.reference.type.volatile:
            yield refused(f"{mention.reference.variable.name} is volatile or atomic")
    if len(exits := sorted(exits_of(loop.body))) > 1:
        yield refused(f"it may stop the program at {listed(exits, 'or')}, and which comes first would change")
    yield from _effects(site)
    counter = site.analysis.counter(loop)
    if counter.varies:
        yield refused("its bounds or step may change while it runs")
    yield from (refused(it.cause) for it in site.analysis.dependences if it.cause)
    yield from _rows_kept(site)


def _effects(site: Site) -> Iterator[Verdict]:
    for call in calls((site.loop,)):
        if call.effects is None:
            line = f" at line {call.span.line}" if call.span else ""
            what = call.name if isinstance(call, Call) else f"`{textwrap.shorten(call.text, 90)}`"
            doubt = call.doubt
            why = f", because {doubt.reason}" + f": {doubt.remedy}" * bool(doubt.remedy) if doubt else ""
            if doubt and doubt.certain:
                yield refused(f"{what}{line} must keep its order{why}")
            yield unproven(f"the effects of {what}{line} are not known{why}")
    words = site.view.program.words
    if "catch" in words or "main" not in words:
        for part in descendants(site.loop):
            if isinstance(part, Index) and part.checked:
                yield refused("`at()` may throw, and a handler would see other iterations done")


def _rows_kept(site: Site) -> Iterator[Verdict]:
    """The dependence test takes each subscript to stay within its own dimension, as the language demands."""
    for use in site.analysis.uses:
        if (
            not use.reference
            or use.conditional
            or len(use.place.subscripts) < 2
            or any(loose_jumps(use.run.nodes))
        ):
            continue
        for subscript, (low, high) in zip(
            use.place.subscripts[::-1], _rows(use.reference, site.flow.fortran), strict=False
        ):
            try:
                least, most = (extreme(subscript, use, sign, []).today for sign in (-1, 1))
            except RefusalError:
                continue
            fixed = not any(
                use.counters[depth].varies or use.counters[depth].step not in (1, -1)
                for depth in subscript.varies
            )
            below = low is not None and least is not None and least < low
            if fixed and (below or (high is not None and most is not None and most > high)):
                yield refused(
                    f"a subscript of {use.place.name} at line {use.statement.line} runs on into another row"
                )


def _rows(reference: Reference, fortran: bool) -> Iterator[tuple[int | None, int | None]]:
    """The bounds of each dimension but the slowest, from the contiguous one."""

    def number(value: Expression | None) -> int | None:
        return value.value if isinstance(value, Literal) and isinstance(value.value, int) else None

    steps = list(takewhile(lambda it: isinstance(it, Index), reversed(reference.path)))
    if reference.variable.shape and not any(isinstance(it, Field) for it in reference.path):
        yield from ((number(low), number(high)) for low, high in reference.variable.shape[:-1])
    elif not fortran:
        for step in (it for it in steps[:-1] if isinstance(it, Index) and not it.loose):
            yield 0, (number(step.extent) or 1 << 62) - 1


def one_configuration(site: Site, *spans: Span) -> Iterator[Verdict]:
    """The text from the first of these to the last is the same statements under every `-D`."""
    start, end = min(it.start for it in spans), max(it.end for it in spans)
    for it in site.view.source.configurable:
        holds_all = it.span.start < start and end < it.span.end
        if it.span.start < end and start < it.span.end and not holds_all:
            yield refused(f"{it.what} at line {it.span.line} may be other code in another build")


def require_type_unasked(site: Site, nodes: tuple[Node, ...], variable: Variable) -> None:
    """For statements that lose its declaration. `sizeof(x)` and `decltype(x)` need that, and are no uses of `x`."""
    literals = (it for it in descendants(nodes) if isinstance(it, Literal))
    texts = [it.name for literal in literals for it in constants_in(literal)]
    words = [it.text for it in site.style.between(site.node.span.start, site.node.span.end)]
    for at in (n for n, it in enumerate(words) if it.strip("_") in ("typeof", "decltype")):
        texts.append("".join(takewhile(lambda it: it != ")", words[at:])) + ")")
    for text in texts:
        if variable.name in re.findall(r"\w+", text) or site.style.macro_names(text, variable.name):
            raise RefusalError(f"`{text}` needs the declaration of {variable.name}, which would be gone")


def indices_die(site: Site, moved: Iterable[Loop]) -> Iterator[Verdict]:
    """No index may be read after the nest, and that of a moved loop not after that loop either."""
    private = site.names(site.worksharing, "private") if site.worksharing else set()
    own = {id(it) for it in moved}
    for loop in walk((site.loop,)):
        if isinstance(loop, Loop) and loop.bounds and not (loop.bounds.declares or loop.implicit):
            index, within = loop.bounds.index, id(loop) in own
            if site.worksharing and (loop is site.loop or index.name in private):
                lives = within and any(use.place.variable is index for use in site.analysis.uses)
            elif index.key in site.analysis.declared and not within:
                lives = False
            else:
                lives = site.flow.read_after(index, loop if within else site.loop)
            if lives:
                yield refused(f"the index {index.name} may be read after its loop")


def counts_up(site: Site, loop: Loop) -> bool:
    """By one, between integers, and not to the very end of their range."""
    bounds = loop.bounds
    assert bounds
    integers = all(it.type.kind is Kind.INTEGER for it in (bounds.first, bounds.limit))
    limit = site.analysis.counter(loop).limit
    offset = dict(limit.terms).get((), 0) if limit else 0
    # An unsigned constant close to the end of its range counts as negative.
    wraps = not bounds.index.type.signed and limit is not None and (limit.constant or 0) < -1
    return (
        integers and limit is not None and numeral(bounds.step) == 1 and offset < _NEAR_OVERFLOW and not wraps
    )


def may_trap(value: Expression) -> bool:
    """It may be an error to work it out where the program did not: it divides, or reads what may not be there."""
    for part in descendants(value):
        if isinstance(part, Reference):
            variable = part.variable
            steps = part.path
            if variable.name == "this" or variable.type.reference:
                steps = steps[2:] if steps[1:2] and isinstance(steps[1], Index) else steps[1:]
            elif variable.shape and steps[:1] == (Follow(Pointee.RESTRICT),):
                steps = steps[1:]  # A dummy array is there.
            if variable.optional or any(
                isinstance(it, Follow) or (isinstance(it, Index) and not it.whole) for it in steps
            ):
                return True
        elif isinstance(part, Operation | Call):
            name, inner = (
                (part.operator, part.operands) if isinstance(part, Operation) else (part.name, part.arguments)
            )
            divides = name in ("/", "%", "mod", "modulo") and part.type.kind is Kind.INTEGER
            if (divides and not isinstance(inner[-1], Literal)) or (
                isinstance(part, Call) and not part.intrinsic
            ):
                return True
    return False


def hoisted(loop: Loop, across: Iterable[Loop]) -> Iterator[Verdict]:
    """The loop's bounds will be worked out even when these loops, which were around it, are empty."""
    assert loop.bounds
    if any(map(may_trap, (loop.bounds.first, loop.bounds.limit, loop.bounds.step))):
        yield from (assumed(Entered(it.header, it.bounds.index.name)) for it in across if it.bounds)


def canonical(site: Site, loop: Loop) -> Iterator[Verdict]:
    """What OpenMP asks of a loop that a directive governs."""
    bounds = loop.bounds
    assert bounds
    name, origin = re.escape(bounds.index.name), site.view.origins.loop_with(bounds)
    form = rf"[^;,=]*\b{name}\s*=[^;]+;\s*(?:{name}\s*[<>][^;]+|[^;]+[<>]=?\s*{name}\s*);[^,]+"
    plain = site.flow.fortran or not origin or re.fullmatch(form, site.view.origins.header_of(origin))
    if (
        not plain
        or bounds.limit.type.kind is not Kind.INTEGER
        or not (site.flow.fortran or site.analysis.counter(loop).sign)
    ):
        yield refused(f"the header of the {bounds.index.name} loop is not in the form that OpenMP asks for")
    yield from falls_unsigned(site, loop)
    if bounds.index.storage is Storage.THREAD:
        yield refused(f"the index {bounds.index.name} is threadprivate")
    if site.view.routine.constexpr:
        yield refused("a constexpr function may hold no directive")


def falls_unsigned(site: Site, loop: Loop) -> Iterator[Verdict]:
    """gcc 12 hands its run-time library the step of such a loop as a large positive number."""
    if loop.bounds and not loop.bounds.index.type.signed and site.analysis.counter(loop).sign < 1:
        yield refused("compilers get OpenMP loops wrong that count down with an unsigned index")
