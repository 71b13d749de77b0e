"""Values that a loop works out again and again, but that may not be worked out before it.

Each is kept from its first use instead. Nothing is then evaluated that the program did not evaluate, so
conditions, early exits and `while` loops are no obstacle.
"""

from collections.abc import Iterator
from functools import cached_property

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Analysis
from hotloop.source.analysis.dependence.mentions import calls, mentions, parts
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.nests import counted
from hotloop.source.analysis.operations import (
    FLOATING,
    FUNCTION,
    costly_parts,
    cycles_of,
    guarded_operands,
    is_distance,
    is_division,
    sweeps_an_array,
)
from hotloop.source.ir.editing import descendants, numeral
from hotloop.source.ir.expressions import Call, Kind, Literal, Opaque, Variable
from hotloop.source.ir.loops import Bounds, Jump, Language, Loop, Node, walk
from hotloop.source.ir.ranges import Range
from hotloop.source.legality.invariants import (
    Invariant,
    Invariants,
    Occurrence,
    depends_on,
    header_of,
    is_own_number,
    occurrences,
)
from hotloop.source.legality.openmp.threads import watches_arithmetic
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.verdicts import Verdict, refused, sentences
from hotloop.source.scripts import once

LONGEST_TABLE = 512
_MOST_VALUES = 4


def keys_of(value: Invariant) -> list[Bounds]:
    """Of the inner loops on whose indices it depends, outermost first."""
    return [it.bounds for it in value.at.loops[1:] if it.bounds and depends_on(value, it.bounds.index)]


def is_nearest(value: Invariant) -> bool:
    """No loop inside the root repeats it."""
    return len(keys_of(value)) == len(value.at.loops) - 1


def exact_length(keys: list[Bounds]) -> int | None:
    """How many combinations of these indices there are, if numerals say that."""
    length = 1
    for bounds in keys:
        if (trips := Range.of(bounds).trips) is None or trips < 1:
            return None
        length *= trips
    return length


def trips_today(bounds: Bounds) -> int | None:
    first, limit = (it.value if isinstance(it, Literal) else None for it in (bounds.first, bounds.limit))
    if isinstance(first, int) and isinstance(limit, int):
        return limit - first + (bounds.comparison == "<=")
    return None


class RepeatedValues(Invariants):
    """Of the site's loop. They may depend on the indices of the loops inside it that count up from a constant."""

    def worth_remembering(self) -> list[Invariant]:
        """The costliest, in the order of the text. Those that can be worked out before the loop are left out."""
        found = [it for at in occurrences(self._site) for it in self._largest(at) if not self._is_movable(it)]
        dearest = sorted(found, key=lambda it: -cycles_of(it.at.value))[:_MOST_VALUES]
        return [it for it in found if it in dearest]

    def may_fill_ahead(self, value: Invariant) -> bool:
        """It is the distance to each of a few neighbours, which it does no harm to work out for them all."""
        site, at, keys = self._site, value.at, keys_of(value)
        if (
            not (keys and exact_length(keys))
            or value.definitions
            or not all(map(is_distance, costly_parts(at.value)))
        ):
            return False
        indices = (it.index for it in keys if not it.declares)
        are_free = (
            site.flow.set_before_use(it, site.loop) and not site.flow.read_after(it, site.loop)
            for it in indices
        )
        is_plain = all(numeral(it) is not None for own in keys for it in (own.first, own.limit))
        return is_plain and not self._has_labels and all(are_free) and self._is_harmless(at, list(at.loops))

    def _largest(self, at: Occurrence, may_be_named: bool = True) -> Iterator[Invariant]:
        # A test of a flag costs about as much as a division.
        if all(map(is_division, costly_parts(at.value))):
            return
        if may_be_named and self._is_nameable(at.value) and self._may_pay(at) and (found := self.of(at)):
            yield found
        elif not (isinstance(at.value, Call) and at.value.name == "merge"):
            # C++ may bind a reference to a variable, and pick another overload for it than for a value.
            binds = (
                isinstance(at.value, Call)
                and not at.value.intrinsic
                and self._site.view.source.language is Language.CXX
            )
            for operand, (_, conditions) in zip(at.operands(), guarded_operands(at.value), strict=True):
                yield from () if conditions else self._largest(operand, not binds)

    def _may_pay(self, at: Occurrence) -> bool:
        """By the syntax alone."""
        if (definitions := self._definitions(at)) is None:
            return False
        keys = keys_of(Invariant(at, tuple(definitions), Verdict()))
        length = exact_length(keys) or (len(keys) == 1 and (trips_today(keys[0]) or 1))
        if not 0 < length <= LONGEST_TABLE or len(at.loops) - len(keys) > 2:
            return False
        # Fortran's compilers hoist the intrinsics that every iteration calls.
        called = [it for it in costly_parts(at.value) if isinstance(it, Call)]
        is_plain = self._site.flow.fortran and all(it.intrinsic and not sweeps_an_array(it) for it in called)
        return bool(keys) or not (is_plain and at.certain)

    def _is_movable(self, value: Invariant) -> bool:
        site, at, keys = self._site, value.at, keys_of(value)
        if not site.loop.bounds or keys[1:] or (keys and cycles_of(at.value) < FUNCTION):
            return False
        free = next((it for it in at.loops if keys and it.bounds is keys[0]), None)
        if free and not Invariants(site).of(header_of(site, free, keys[0].limit)):
            return False
        return Invariants(site, free).of(at) is not None

    def _free_indices(self, at: Occurrence) -> list[Variable]:
        return [it.bounds.index for it in at.loops[1:] if it.bounds and self._counts_up(it, it.bounds)]

    def _counts_up(self, loop: Loop, bounds: Bounds) -> bool:
        flow, index = self._site.flow, bounds.index
        is_own = flow.fortran or (not index.escapes and (index.type.size or 0) >= 4)
        starts = isinstance(bounds.first, Literal) and isinstance(bounds.first.value, int)
        rises = numeral(bounds.step) == 1 and bounds.comparison in ("<", "<=")
        return is_own and starts and rises and bounds.limit.type.kind is Kind.INTEGER and counted(loop, flow)

    def _only_setter(self, variable: Variable) -> Node | None:
        """It stays where it is, so it does not matter who else reads the variable. A jump may pass it by."""
        setters = self._setters.get(variable.key, [])
        return setters[0] if len(setters) == 1 and is_own_number(variable) and not self._has_labels else None

    @cached_property
    def _has_labels(self) -> bool:
        return any(isinstance(it, Jump) and it.kind == "label" for it in walk(self._site.loop.body))

    @cached_property
    def _analysis(self) -> Analysis:
        return self._site.with_loop(once((self._site.loop,))).analysis

    def _verdicts(self, values: tuple[Occurrence, ...]) -> Iterator[Verdict]:
        site, at = self._site, values[-1]
        yield from self._obstacles
        called = [it for it in parts(at.value) if isinstance(it, Call)]
        if any(it.exits for it in called) and exits_of((at.node,)).difference(*(it.exits for it in called)):
            yield refused(
                f"line {at.node.span.line} may stop the program in two ways, whose order would change"
            )
        if "errno" in watches_arithmetic(site) and any(it.type.kind in FLOATING for it in called):
            yield refused(f"a call at line {at.node.span.line} may set errno, which the program reads")
        for verdict in (found for it in values for found in self._unchanged(it, self._analysis)):
            needs = sentences(verdict.assumptions)
            yield refused(f"it is not known that {needs[0]}") if needs else verdict

    @cached_property
    def _obstacles(self) -> list[Verdict]:
        site, loop = self._site, self._site.loop
        reasons = [
            f"the program calls {it}"
            for it in sorted(watches_arithmetic(site))
            if "_" in it or it[:2] == "fe"
        ]
        if loop.kind or not loop.header.editable:
            reasons.append("it is no plain loop")
        if any(openmp.inside((loop,))):
            reasons.append("it has a directive, under which iterations may run at once")
        if self._has_labels and not site.flow.fortran:
            reasons.append("a goto may enter the loop")
        for it in mentions((loop,)):
            reasons += [f"{it.reference.variable.name} is volatile or atomic"] * it.reference.type.volatile
        for call in calls((loop,)):
            if call.effects is None and not self._only_prints(call):
                what = call.name if isinstance(call, Call) else "a statement"
                reasons.append(
                    f"the effects of {what}{f' at line {call.span.line}' if call.span else ''} are not known"
                )
        return [*map(refused, reasons), *one_configuration(site, *(it.span for it in walk((loop,))))]

    def _only_prints(self, call: Call | Opaque) -> bool:
        """Fortran's output sets no variable but a string that it writes to, a status and an implied index."""
        if not (isinstance(call, Call) and call.name in ("<print>", "<write>") and call.span):
            return False
        words = {it.text.lower() for it in self._site.style.between(call.span.start, call.span.end)}
        numbers = (*FLOATING, Kind.INTEGER, Kind.LOGICAL)
        return (
            words.isdisjoint(("iostat", "id"))
            and all(isinstance(it, Literal) or it.type.kind in numbers for it in call.arguments)
            and not any(isinstance(it, Opaque) for it in descendants(call.arguments))
        )
