"""Which values a loop works out again and again, and whether they may be worked out before it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Analysis
from hotloop.source.analysis.dependence.assumptions import Apart
from hotloop.source.analysis.dependence.mentions import Mention, expressions_of, mentions, parts, parts_of
from hotloop.source.analysis.dependence.places import nested
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.analysis.operations import FLOATING, costly_parts, domain_of, guarded_operands, may_raise
from hotloop.source.frontends.fortran.lowering.sections import is_scalar
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Kind,
    Literal,
    Opaque,
    Operation,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import INT, combined
from hotloop.source.legality.openmp.threads import watches_arithmetic
from hotloop.source.legality.preconditions import indices_die, may_trap, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Entered, Holds, Verdict, assumed, refused, weakest
from hotloop.source.refusal import RefusalError

_NUMBERS = (*FLOATING, Kind.INTEGER)
_IN_WORDS = {"!=": "is not", ">=": "is at least", ">": "is above", "<": "is below"}


@dataclass(frozen=True, eq=False)
class Occurrence:
    """An expression, with all that decides whether and how often the nest evaluates it."""

    value: Expression
    node: Node
    loops: tuple[Loop, ...]
    """From the root of the nest."""
    conditions: tuple[Expression, ...] = ()
    certain: bool = True
    """Every iteration of its loops evaluates it."""
    earlier: tuple["Occurrence", ...] = ()
    """The values of the assignments that always come before it in the same iterations."""

    def under(self, conditions: tuple[Expression, ...]) -> "Occurrence":
        return replace(self, conditions=self.conditions + conditions, certain=False)

    def operands(self) -> Iterator["Occurrence"]:
        for operand, conditions in guarded_operands(self.value):
            yield replace(self.under(conditions) if conditions else self, value=operand)


@dataclass(frozen=True, eq=False)
class Invariant:
    at: Occurrence
    definitions: tuple[Occurrence, ...]
    """The assignments to the temporaries that it reads, in their order."""
    verdict: Verdict


def occurrences(site: Site) -> Iterator[Occurrence]:
    """What each statement of the loop evaluates, but for those that work on whole arrays."""

    def visit(nodes: tuple[Node, ...], around: Occurrence) -> Iterator[Occurrence]:
        for node in nodes:
            here = replace(around, node=node)
            if isinstance(node, Loop) and not (node.implicit or node.kind):
                inside = replace(here, loops=(*here.loops, node))
                yield from visit(node.body, inside if node.bounds else inside.under(_tests(node.control)))
            elif isinstance(node, Branch) and node.kind != "where":
                if node.kind == "if" and (first := node.arms[0].condition):
                    yield replace(here, value=first)
                for arm in node.arms:
                    yield from visit(arm.body, here.under(expressions_of(node)))
            elif isinstance(node, Block):
                # The names that ASSOCIATE and BLOCK bring mean nothing outside them.
                if not site.flow.fortran or node.span.start == node.span.end:
                    yield from visit(node.body, here)
            elif not isinstance(node, Loop | Branch) and node.value:
                yield (own := replace(here, value=node.value))
                if defined_by(node):
                    around = replace(around, earlier=(*around.earlier, own))
            if any(loose_jumps((node,))) or exits_of((node,)):
                around = around.under(_tests((node,)))

    return visit(site.loop.body, Occurrence(Literal(0, INT), site.loop, (site.loop,)))


def header_of(site: Site, loop: Loop, bound: Expression) -> Occurrence:
    """A bound of the site's loop, or of one inside it."""
    between = Site(site.view, loop).ancestors[len(site.ancestors) :]
    at = Occurrence(bound, loop, tuple(it for it in between if isinstance(it, Loop)))
    is_sure = all(isinstance(it, Loop) and it.bounds and not any(loose_jumps(it.body)) for it in between)
    return at if is_sure and not exits_of(site.loop.body) else at.under(())


def _tests(nodes: tuple[Node, ...]) -> tuple[Expression, ...]:
    return tuple(it for node in walk(nodes) for it in expressions_of(node))


def defined_by(node: Node) -> Variable | None:
    if isinstance(node, Assign) and not (node.operator or node.target.path):
        return node.target.variable
    return node.variable if isinstance(node, Declare) and node.value else None


def is_own_number(variable: Variable) -> bool:
    return variable.storage is Storage.LOCAL and not variable.escapes and variable.type.kind in _NUMBERS


def _mentions(value: Expression) -> list[Mention]:
    return [it for it in parts(value) if isinstance(it, Mention)]


class Invariants:
    """Of the site's loop. They may depend on the index of the `free` loop, which is one inside it."""

    def __init__(self, site: Site, free: Loop | None = None) -> None:
        self._site, self._free = site, free
        self._changed = site.flow.summary(site.loop).changed
        self.objections: list[str] = []
        """Why values that look invariant are not."""

    def costly(self, guarded: bool = True) -> Iterator[Invariant]:
        """The largest ones that hold a call, a division or a root. Unless `guarded`, none needs arrays apart."""

        def largest(at: Occurrence) -> Iterator[Invariant]:
            if not any(costly_parts(at.value)):
                return
            found = self.of(at) if self._is_nameable(at.value) else None
            if found and (guarded or not any(isinstance(it, Apart) for it in found.verdict.assumptions)):
                yield found
            else:
                for operand in at.operands():
                    yield from largest(operand)

        for at in occurrences(self._site):
            if not self._free or any(it is self._free for it in at.loops):
                yield from largest(at)

    def of(self, at: Occurrence) -> Invariant | None:
        """None unless it is the same each time and can be evaluated before the nest."""
        definitions = self._definitions(at)
        if definitions is None:
            return None
        ordered = tuple(it for it in at.earlier if any(it is own for own in definitions))
        verdict = weakest(self._verdicts((*ordered, at)))
        if not verdict.sound:
            self.objections.append(verdict.reason)
        return Invariant(at, ordered, verdict) if verdict.sound else None

    def may_move(self, at: Occurrence) -> bool:
        """It is all that is assigned to a temporary, so the whole statement can go before the nest."""
        variable = defined_by(at.node) if at.value is getattr(at.node, "value", None) else None
        return variable is not None and self._only_setter(variable) is at.node

    def _verdicts(self, values: tuple[Occurrence, ...]) -> Iterator[Verdict]:
        yield preconditions(self._site)
        yield from (found for it in values for found in self._unchanged(it, self._site.analysis))
        yield from (found for it in values for found in self._evaluable(it))

    def _free_indices(self, at: Occurrence) -> list[Variable]:
        return [it.bounds.index for it in at.loops if it is self._free and it.bounds]

    def _is_nameable(self, value: Expression) -> bool:
        written = value.span is None or value.span.editable
        converted = isinstance(value, Operation) and value.operator == "cast"
        scalar = not self._site.flow.fortran or is_scalar(value)
        return written and not converted and scalar and value.type.kind in _NUMBERS

    def _definitions(self, at: Occurrence) -> list[Occurrence] | None:
        """By the syntax alone, which rules out nearly everything."""
        found: list[Occurrence] = []
        free = {it.key: it.name for it in self._free_indices(at)}
        known = set(free.values())
        for part in parts(at.value):
            if not isinstance(part, Mention):
                if isinstance(part, Opaque) or part.effects is None:
                    return None
                continue
            variable = part.reference.variable
            if part.writes or part.reference.type.volatile or variable.storage is Storage.THREAD:
                return None
            if variable.key in self._changed and variable.key not in free:
                own = next((it for it in at.earlier if it.node is self._only_setter(variable)), None)
                if own is None or part.hidden or (before := self._definitions(own)) is None:
                    return None
                found += [*before, own]
                known.add(variable.name)
        span = at.value.span
        words = {it.text for it in self._site.style.between(span.start, span.end)} if span else set()
        return None if words & self._declared - known else found

    @cached_property
    def _declared(self) -> set[str]:
        """The IR sees through some of these, as it does through a reference."""
        return {it.variable.name for it in walk(self._site.loop.body) if isinstance(it, Declare)}

    @cached_property
    def _setters(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in walk((self._site.loop,)):
            set_here = [
                it.reference.variable for it in parts_of(node) if isinstance(it, Mention) and it.writes
            ]
            set_here += [node.variable] if isinstance(node, Declare) else []
            set_here += [node.bounds.index] if isinstance(node, Loop) and node.bounds else []
            for variable in set_here:
                found.setdefault(variable.key, []).append(node)
        return found

    def _only_setter(self, variable: Variable) -> Node | None:
        """Of a temporary that may just as well be set before the nest."""
        site, setters = self._site, self._setters.get(variable.key, [])
        if len(setters) != 1 or not is_own_number(variable):
            return None
        if isinstance(setters[0], Declare):
            others = [it.reference.variable for it in mentions((site.loop,))]
            others += [it.variable for it in walk(site.loop.body) if isinstance(it, Declare)]
            is_unique = all(it.key == variable.key for it in others if it.name == variable.name)
            return setters[0] if is_unique else None
        is_temporary = site.flow.set_before_use(variable, site.loop) and not site.flow.read_after(
            variable, site.loop
        )
        # A clause may give the loop another variable of this name.
        return setters[0] if is_temporary and not any(openmp.inside((site.loop,))) else None

    def _unchanged(self, at: Occurrence, analysis: Analysis) -> Iterator[Verdict]:
        """No store in the nest reaches the memory that it reads."""
        own = _mentions(at.value)
        spelled, keys = {id(it.reference) for it in own}, {it.reference.variable.key for it in own}
        others = {it.reference.variable.key for it in parts_of(at.node) if isinstance(it, Mention)} - keys
        reads = {
            use.place.shape: use.place
            for use in analysis.uses
            if use.node is at.node
            and not use.writes
            and (id(use.reference) in spelled if use.reference else use.place.variable.key not in others)
            and (use.place.legs or use.place.variable.key not in self._changed)
        }
        for use in analysis.uses:
            if use.writes and any(nested(shape, use.place.shape) for shape in reads):
                yield refused(f"the loop writes {use.place.name} at line {use.statement.line}")
        for it in analysis.dependences:
            for read, write in ((it.first, it.second), (it.second, it.first)):
                if write.writes and read.place.shape in reads:
                    if not isinstance(it.separation, Apart):
                        yield refused(f"a store to {write.place.name} may change {read.place.name}")
                    else:
                        yield assumed(replace(it.separation, unless_same=False))

    def _evaluable(self, at: Occurrence) -> Iterator[Verdict]:
        """It does no harm to evaluate it first, whether or not the nest would have come to it."""
        site, line = self._site, at.node.span.line
        called = [it for it in parts(at.value) if isinstance(it, Call)]
        if any(it.exits for it in called):
            yield refused(f"a call at line {line} may stop the program")
        if site.loop.directives and any(not it.intrinsic for it in called) and _asks_for_threads(site):
            yield refused(f"a call at line {line} may depend on the thread that makes it")
        if "errno" in watches_arithmetic(site) and any(it.type.kind in FLOATING for it in called):
            yield refused(f"a call at line {line} may set errno, which the program reads")
        loops = [it for it in at.loops if it.bounds and it is not self._free]
        if self._is_harmless(at, loops):
            # A later build may trap floating-point exceptions, though this one does not.
            raising = [it for it in costly_parts(at.value) if may_raise(it)]
            if not (raising and at.certain and all(map(self._is_known, _bounds_of(loops)))):
                yield from (self._within_domain(it, line) for it in raising)
                return
        if not at.certain:
            yield _conditional(line)
        yield from indices_die(site, [])
        yield from (assumed(Entered(it.header, it.bounds.index.name)) for it in loops if it.bounds)

    def _is_known(self, value: Expression) -> bool:
        """Before the nest."""
        return not any(it.reference.variable.key in self._changed for it in _mentions(value))

    def _within_domain(self, value: Expression, line: int) -> Verdict:
        if not (domain := domain_of(value)):
            return _conditional(line)
        operand, comparison, number = domain
        if not (operand.span and operand.span.editable and self._is_known(operand)) or any(
            map(may_raise, costly_parts(operand))
        ):
            return _conditional(line)
        sentence = (
            f"{' '.join(self._site.style.text_of(operand.span).split())} {_IN_WORDS[comparison]} {number}"
        )
        return assumed(Holds(sentence, combined(comparison, operand, Literal(number, INT))))

    def _is_harmless(self, at: Occurrence, loops: list[Loop]) -> bool:
        """It cannot fail, and no test on the way looks at what it reads, as `n > 0` does before `1.0 / n`."""
        tests = [*at.conditions, *_bounds_of(loops)]
        tested = {it.reference.variable.key for test in tests for it in _mentions(test)}
        read = {it.reference.variable.key for it in _mentions(at.value)}
        return not (may_trap(at.value) or watches_arithmetic(self._site) or tested & (read - self._changed))


def _bounds_of(loops: list[Loop]) -> Iterator[Expression]:
    return (it for loop in loops for it in expressions_of(loop))


def _conditional(line: int) -> Verdict:
    return refused(f"line {line} runs only under a condition, which may be what makes it safe")


def _asks_for_threads(site: Site) -> bool:
    return any(
        it.startswith(("omp_get_", "omp_in_")) and it != "omp_get_wtime" for it in site.view.program.words
    )


def require_room_before(site: Site) -> None:
    """New statements can stand before the loop."""
    loop = site.loop
    plain = openmp.directives_of(loop) in ((), (site.worksharing,)) or openmp.only_hints(loop)
    if not plain or openmp.governed_from_outside(site.placed):
        raise RefusalError("a directive ties the loop to its present form")


def depends_on(invariant: Invariant, variable: Variable) -> bool:
    values = (it.value for it in (invariant.at, *invariant.definitions))
    return any(it.reference.variable.key == variable.key for value in values for it in _mentions(value))


def is_read_in(nodes: tuple[Node, ...], variable: Variable) -> bool:
    return any(it.reference.variable.key == variable.key for it in mentions(nodes))
