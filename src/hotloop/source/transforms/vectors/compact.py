"""Compaction: a loop notes the iterations that pass a test, and a second does their work without a branch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.analysis.dependence.mentions import Mention, mentions, parts
from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.nests import loose_jumps, placed_runs
from hotloop.source.analysis.operations import FUNCTION, guarded_operands, is_approximated, own_cycles
from hotloop.source.ir.editing import plus, read_of, substituted, with_value
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
    Span,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import (
    Arm,
    Assign,
    Block,
    Bounds,
    Branch,
    Declare,
    Evaluate,
    Jump,
    Loop,
    Node,
    walk,
)
from hotloop.source.ir.ranges import INT, TRUTH
from hotloop.source.legality.openmp.threads import watches_arithmetic
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import temporary
from hotloop.source.transforms.loops.distribute import separation
from hotloop.source.transforms.loops.strips import LENGTH, StripMine

Nodes = tuple[Node, ...]
_MOST_ARRAYS = 12
_ZERO, _ONE = Literal(0, INT), Literal(1, INT)


@dataclass(frozen=True)
class Filter:
    """The body of a loop whose last statements run only if a test passes."""

    before: Nodes
    test: Expression
    work: Nodes


def filter_in(loop: Loop) -> Filter | None:
    """It ends with an `if` that has no `else`, or it has one that goes on to the next iteration."""
    for at, node in enumerate(loop.body):
        if isinstance(node, Branch) and node.kind == "if" and len(node.arms) == 1:
            (arm,), before, rest = node.arms, loop.body[:at], loop.body[at + 1 :]
            skips = [it.kind if isinstance(it, Jump) else "" for it in arm.body] == ["continue"]
            if arm.condition and skips and rest:
                return Filter(before, Operation("!", (arm.condition,), TRUTH), rest)
            if arm.condition and arm.body and not (skips or rest):
                return Filter(before, arm.condition, arm.body)
    return None


def early_calls(site: Site, found: Filter) -> list[Expression]:
    """The library functions that the work always calls, on scalars that are known before it starts."""
    changed = site.flow.sequence(found.work).changed
    kept = {it.key for it in _passed_on(site, found)}
    declared = {it.variable.name for it in found.work if isinstance(it, Declare)}

    def is_known(part: object) -> bool:
        if not isinstance(part, Mention):
            return isinstance(part, Call) and part.intrinsic and part.effects == ()
        variable = part.reference.variable
        is_steady = variable.key in kept or variable.constant or not variable.escapes
        return is_steady and not (part.reference.path or variable.key in changed)

    def stands_alone(span: Span | None) -> bool:
        written = site.style.between(span.start, span.end) if span and span.editable else ()
        return bool(written) and declared.isdisjoint(it.text for it in written)

    def search(value: Expression) -> Iterator[Expression]:
        is_library = is_approximated(value) and own_cycles(value) >= FUNCTION and value.type.kind is Kind.REAL
        is_early = is_library and stands_alone(value.span) and all(map(is_known, parts(value)))
        if is_early and not temporary(site, value).typed_as:
            yield value
        else:
            yield from (it for own, tests in guarded_operands(value) if not tests for it in search(own))

    values = (it.value for it in found.work if isinstance(it, Assign | Declare))
    return [it for value in values if value for it in search(value)]


@dataclass(frozen=True)
class Compact(Transform):
    """Makes the loop that tests, any loop of library calls, and the loop that does the rest."""

    verb = "compact"

    def apply(self, site: Site) -> Rewritten:
        if not (found := filter_in(site.loop)):
            raise RefusalError("it does not end with work that a test may skip")
        scalars, anchor = _passed_on(site, found), site.loop.span.anchor
        verdict = required(_verdicts(site, found, scalars))
        strips = StripMine("The iterations that pass the test are listed first, so their work has no branch.")
        mined = strips.apply(site)
        site, calls = Site(mined.view, mined.made[0]), early_calls(site, found)
        count, hit = (_counter(site, it) for it in ("hits", "hit"))
        arrays = {it.key: _array(site, f"{it.name}_hit", read_of(it)) for it in scalars}
        results: dict[int, Variable] = {}
        for call in calls:
            own = temporary(site, call, taken=[it.name for it in results.values()])
            results[id(call)] = _array(site, own.name, own.like or read_of(own))

        def for_a_hit(part: Any) -> Any:
            for it in scalars:
                part = with_value(part, it, lambda own: _element(arrays[own.variable.key], hit, own.type))
            return part

        def over_hits(body: Nodes) -> Loop:
            limit, comparison = (
                (plus(read_of(count), -1), "<=") if site.flow.fortran else (read_of(count), "<")
            )
            return Loop(Bounds(hit, _ZERO, comparison, limit, _ONE), body, anchor, site.loop.header)

        result_of = {id(it): _element(results[id(it)], hit, it.type) for it in calls}
        notes = (Assign(_element(arrays[it.key], count, it.type), read_of(it), anchor) for it in scalars)
        loops = (
            replace(site.loop, body=(*found.before, *notes, _counting(site, count, found.test))),
            *[over_hits(tuple(Assign(result_of[id(it)], for_a_hit(it), anchor) for it in calls))]
            * bool(calls),
            over_hits(for_a_hit(substituted(found.work, lambda part: result_of.get(id(part))))),
        )
        declared = (Declare(it, None, anchor) for it in (*arrays.values(), *results.values(), count, hit))
        scope = Block((*declared, Assign(read_of(count), _ZERO, anchor), *loops), anchor)
        return replace(replaced(site, (scope,), required([verdict, mined.verdict])), made=loops)


def _passed_on(site: Site, found: Filter) -> list[Variable]:
    """The numbers that are set before the test, and that the work uses."""
    known = site.flow.sequence(found.before).killed | {site.bounds.index.key}
    wanted = known & site.flow.sequence(found.work).exposed
    used = {it.reference.variable.key: it.reference.variable for it in mentions(found.work)}
    return [it for it in used.values() if it.key in wanted and it.type.kind in (Kind.REAL, Kind.INTEGER)]


def _verdicts(site: Site, found: Filter, scalars: list[Variable]) -> Iterator[Verdict]:
    yield preconditions(site)
    body, keys = (*found.before, *found.work), {it.key for it in scalars}
    if any(loose_jumps(body)) or exits_of(site.loop.body):
        yield refused("a jump or an error exit skips the rest of an iteration")
    if not is_pure(found.test):
        yield refused("its test changes a variable")
    if watched := watches_arithmetic(site):
        yield refused(f"the program may see the order of its arithmetic through {min(watched)}")
    if len(scalars) + len(early_calls(site, found)) > _MOST_ARRAYS:
        yield refused("too many values pass from the test to the work")
    fresh = {it.variable.key for it in site.analysis.temporaries if it.loops[:1] and it.loops[0] is site.loop}
    fresh -= {it.bounds.index.key for it in walk(found.work) if isinstance(it, Loop) and it.bounds} & keys
    work = site.flow.sequence(found.work)
    for mention in mentions(found.work):
        variable = mention.reference.variable
        is_lost = variable.key in work.changed - fresh
        if variable.key in keys and (mention.addressed or mention.hidden or is_lost):
            yield refused(f"{variable.name} cannot become an array")
    named = {it.text for it in site.style.between(found.work[0].span.start, found.work[-1].span.end)}
    declared = [it.variable for it in found.before if isinstance(it, Declare)]
    for variable in (it for it in declared + [site.bounds.index] * site.bounds.declares if it.name in named):
        if variable.key not in keys:
            yield refused(f"{variable.name} passes from the test to the work, and is no plain number")
        elif variable.specifier in ("", "auto"):
            yield refused(f"{variable.name} would become an array, and its declaration names no type")
    yield from _reordering(site, found, scalars, fresh - work.exposed)


def _reordering(site: Site, found: Filter, scalars: list[Variable], own: set[str]) -> Iterator[Verdict]:
    """All tests of a strip come before its work. `own` has the temporaries that the work sets for itself."""
    index, anchor, work = site.bounds.index, site.loop.span.anchor, found.work
    arrays = {it.key: _array(site, f"{it.name}_hit", read_of(it)) for it in scalars}
    for it in (it for it in scalars if it.key != index.key):
        work = with_value(work, it, lambda own: _element(arrays[own.variable.key], index, own.type))
    late = Branch((Arm(Opaque("", TRUTH, effects=()), work),), anchor)
    body = (*found.before, Evaluate(found.test, anchor), late)
    parted = site.with_loop(replace(site.loop, body=body, directives=()), apart=(late,))
    runs = [run for run, _ in placed_runs((parted.nest,))]
    scalar_keys = {
        it.variable.key for it in parted.analysis.temporaries if it.variable.type.kind is not Kind.ARRAY
    }
    yield from separation(parted, 0, runs[:-1], runs[-1:], own & scalar_keys)


def _counter(site: Site, wish: str) -> Variable:
    name = site.fresh(wish)
    return Variable(name, f"{name}#compact", INT, Storage.LOCAL, escapes=False)


def _array(site: Site, wish: str, like: Reference) -> Variable:
    name, kind = site.fresh(wish), Type(Kind.ARRAY, LENGTH * (like.type.size or 8), elements=LENGTH)
    return Variable(name, f"{name}#compact", kind, Storage.LOCAL, escapes=False, like=like)


def _element(array: Variable, at: Variable, kind: Type) -> Reference:
    return Reference(array, (Index(read_of(at)),), kind)


def _counting(site: Site, count: Variable, test: Expression) -> Assign:
    anchor, total = site.loop.span.anchor, read_of(count)
    if not site.flow.fortran:
        return Assign(total, Operation("?:", (test, _ONE, _ZERO), INT), anchor, "+")
    one_or_none = Call("merge", (_ONE, _ZERO, test), INT, None, (), True)
    return Assign(total, Operation("+", (read_of(count), one_or_none), INT), anchor)
