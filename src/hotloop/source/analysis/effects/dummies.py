"""What a Fortran procedure does to its dummy arguments and to shared data, and what that means at one call."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.analysis.effects.accesses import accesses, is_pure, statement_accesses
from hotloop.source.analysis.effects.references import (
    UNKNOWN_SUBSCRIPT,
    is_numeral,
    place_without_spans,
    substituted,
    with_subscripts,
    without_spans,
)
from hotloop.source.analysis.effects.summaries import Summary, bounded, doubt_about, exits_of, stack_of
from hotloop.source.ir.expressions import (
    Access,
    Call,
    Doubt,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
    Step,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Jump, Node, Routine, SourceFile, walk

_NUMBERS = {Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL}


def procedure_summary(source: SourceFile, routine: Routine) -> Summary:
    parameters, body = routine.arguments, routine.body
    variables = {it.reference.variable.key: it.reference.variable for it in mentions(body)}
    bounds = accesses(it for one in variables.values() for ends in one.shape for it in ends if it)
    found = statement_accesses(body)
    if (doubt := doubt_about(body)) or found is None or bounds is None:
        return Summary(parameters, None, doubt=doubt or Doubt("the bounds of its arrays call a function"))
    dummies = {it.key for it in parameters}

    def is_own(variable: Variable) -> bool:
        is_local = variable.storage is Storage.LOCAL and variable.key.startswith(f"{routine.symbols[0]}::")
        return is_local or (variable.storage is Storage.UNKNOWN and not variable.escapes)

    written = {it.reference.variable.key for it in found if it.writes}
    flow, straight = Flow(source, routine), tuple(takewhile(_runs_through, body))
    has_labels = any(isinstance(node, Jump) and node.kind == "label" for node in walk(body))
    exposed = flow.sequence(body).exposed | {it.reference.variable.key for it in bounds}
    killed = frozenset() if has_labels else flow.sequence(straight).killed - exposed

    def visible(value: Expression) -> Expression:
        """A subscript keeps its value only if that is settled when the call starts."""
        read = accesses([value])
        settled = read is not None and not any(
            is_own(place.variable)
            or place.variable.key in written
            or (place.variable.key in dummies and place.path)
            for place in (it.reference for it in read)
        )
        return value if settled and not _inquires(value) else UNKNOWN_SUBSCRIPT

    outside = []
    for access in (*found, *bounds):
        place, variable = access.reference, access.reference.variable
        is_copy = variable.key in dummies and not variable.escapes
        if (is_own(variable) or is_copy) and Follow(Pointee.ANY) in place.path:
            return Summary(parameters, None, doubt=Doubt(f"it goes through its own pointer {variable.name}"))
        if variable.shape and variable.type.kind is Kind.POINTER and not place.path:
            continue  # An inquiry about a dummy array, whose bounds cannot change.
        is_killed = variable.key in killed and not place.path
        if not (is_own(variable) or (is_copy if access.writes else is_killed)):
            outside.append(
                Access(place_without_spans(with_subscripts(place, visible)), access.writes, kills=is_killed)
            )
    result = None
    match body:
        case (Assign(target=Reference(variable=name, path=()), value=value),) if is_own(name):
            result = without_spans(value) if visible(value) is value else None
    stack = stack_of(filter(is_own, variables.values()), body)
    return Summary(parameters, bounded(tuple(dict.fromkeys(outside))), result, None, stack, exits_of(body))


def _runs_through(node: Node) -> bool:
    return not any(isinstance(it, Jump) and it.kind in ("return", "goto") for it in walk((node,)))


def _inquires(value: Expression) -> bool:
    if isinstance(value, Reference):
        return any(_inquires(step.value) for step in value.path if isinstance(step, Index))
    if isinstance(value, Operation):
        return value.operator in ("address", ":") or any(map(_inquires, value.operands))
    return isinstance(value, Call) and any(map(_inquires, value.arguments))


def statement_function(parameters: tuple[Variable, ...], value: Expression) -> Summary | None:
    found = accesses([value])
    return None if found is None else Summary(parameters, tuple(dict.fromkeys(found)), value)


def actual_arguments(parameters: tuple[Variable, ...], call: Call) -> dict[str, Expression] | None:
    """By the keys of the dummies. None if they do not fit, as with most specifics of a generic name."""
    positional = len(call.arguments) - len(call.keywords)
    keys = {it.name: it.key for it in parameters}
    if not 0 <= positional <= len(parameters) or not keys.keys() >= set(call.keywords):
        return None
    order = [*(it.key for it in parameters[:positional]), *(keys[name] for name in call.keywords)]
    return dict(zip(order, call.arguments, strict=True))


def bound_call(summary: Summary, call: Call, changed: Collection[str] | None = None) -> Call | None:
    """`changed` has the keys of the variables that the caller sets, if those are known."""
    actuals = actual_arguments(summary.parameters, call)
    if actuals is None or summary.effects is None:
        return None
    dummies = {it.key for it in summary.parameters}
    written = {it.reference.variable.key for it in summary.effects if it.writes}
    written |= {
        it.variable.key for key, it in actuals.items() if key in written and isinstance(it, Reference)
    }
    values = dict.fromkeys(dummies, UNKNOWN_SUBSCRIPT) | {
        key: without_spans(it) for key, it in actuals.items() if _is_settled(it, written)
    }
    found = []
    for access in summary.effects:
        dummy, place = (
            access.reference.variable,
            with_subscripts(access.reference, lambda it: substituted(it, values)),
        )
        actual = actuals.get(dummy.key)
        if dummy.key not in dummies:
            found.append(replace(access, reference=place))
        elif isinstance(actual, Reference) and _is_another_type(
            place, actual, is_generic := len(call.symbols) > 1
        ):
            return (
                None
                if is_generic
                else replace(call, doubt=Doubt(f"it takes {actual.variable.name} for another type"))
            )
        elif isinstance(actual, Reference) and (
            reached := _Argument(dummy, actual, values, changed).placed(place)
        ):
            whole = access.kills and not reached.path and reached.type.size == place.type.size
            found.append(Access(place_without_spans(reached), access.writes, True, whole))
        elif isinstance(actual, Reference) or (actual and Follow(Pointee.ANY) in place.path[1:]):
            return replace(call, doubt=Doubt(f"its argument {dummy.name} cannot be traced"))
    is_index = call.type.kind is Kind.INTEGER and summary.result and summary.result.type.kind is Kind.INTEGER
    value = substituted(summary.result, values) if is_index and summary.result else None
    effects = tuple(dict.fromkeys(found))
    return replace(call, effects=effects, value=value, stack=summary.stack, exits=summary.exits, doubt=None)


def element_of(
    place: Reference, actual: Reference, values: Mapping[str, Expression], changed: Collection[str]
) -> Reference | None:
    """A place in a dummy argument, in the caller's terms. A subscript that is not known is opaque or a section."""
    return _Argument(place.variable, actual, values, changed).placed(place)


def _is_another_type(place: Reference, actual: Reference, is_generic: bool) -> bool:
    """A generic name may reach the specific for another kind in another configuration."""
    ours, theirs = place.type, actual.type
    if any(isinstance(step, Field) for step in place.path) or not {ours.kind, theirs.kind} <= _NUMBERS:
        return False
    return ours.kind is not theirs.kind or bool(
        ours.size and theirs.size and ours.size != theirs.size and not is_generic
    )


def _is_settled(value: Expression, written: Collection[str]) -> bool:
    return is_pure(value) and not any(it.reference.variable.key in written for it in accesses([value]) or ())


def section_of(step: Step) -> tuple[Expression, ...]:
    """First, last and step, if it is a section."""
    value = step.value if isinstance(step, Index) else None
    return value.operands if isinstance(value, Operation) and value.operator == ":" else ()


def _leading_subscripts(steps: tuple[Step, ...]) -> list[Index]:
    return [it for it in takewhile(lambda step: isinstance(step, Index), steps) if isinstance(it, Index)]


@dataclass(frozen=True)
class _Argument:
    dummy: Variable
    actual: Reference
    values: Mapping[str, Expression]
    changed: Collection[str] | None

    @property
    def _theirs(self) -> list[Index]:
        """The last subscripts of the actual argument."""
        return _leading_subscripts(self.actual.path[::-1])[::-1]

    @property
    def _holder(self) -> tuple[Step, ...]:
        return self.actual.path[: len(self.actual.path) - len(self._theirs)]

    def placed(self, place: Reference) -> Reference | None:
        """A place in the dummy, as one in the actual argument."""
        actual, steps, holder = self.actual, place.path, self._holder
        if not steps and self.dummy.type.kind is Kind.POINTER:
            is_dynamic = holder and isinstance(last := holder[-1], Follow) and last.inquiry
            return Reference(actual.variable, holder[:-1], place.type) if is_dynamic else None
        follow = steps[0] if steps and isinstance(steps[0], Follow) else None
        ours = _leading_subscripts(steps := steps[1:] if follow else steps)
        rest = steps[len(ours) :]
        if not ours:
            path = actual.path
        elif (
            follow
            and follow.inquiry
            and len(ours) == len(self._theirs)
            and all(it.whole and not it.value.span for it in self._theirs)
        ):
            path = (*holder, *ours)  # An allocatable or a pointer keeps its bounds.
        else:
            path = self._elements(ours)
        return Reference(actual.variable, (*path, *rest), place.type if rest else actual.type)

    def _elements(self, ours: list[Index]) -> tuple[Step, ...]:
        """An explicit shape lays itself over the elements of the actual argument in their sequence."""
        rank, theirs, shape = len(ours), self._theirs, self.dummy.shape
        sections = [step for step in self.actual.path if section_of(step)]
        if not sections:
            starts = zip(reversed(theirs), self.actual.variable.shape[:rank], strict=False)
            if self._is_alike(rank) and all(
                lower and same_value(it.value, lower) for it, (lower, _) in starts
            ):
                return (*self._holder, *theirs[: len(theirs) - rank], *ours)
            return (*self._holder, *(Index(UNKNOWN_SUBSCRIPT) for _ in theirs))
        if not len(sections) == len(shape) == rank:
            return self.actual.path
        is_assumed = shape[0][1] is None
        if not (
            is_assumed or rank == 1 or (all(it.whole for it in theirs[-rank:]) and self._is_alike(rank - 1))
        ):
            return self.actual.path
        given = iter(zip(ours, reversed(shape), strict=True))

        def picked(step: Step) -> Step:
            if not section_of(step):
                return step
            (own, (lower, _)), (first, _, stride) = next(given), section_of(step)
            is_dense = is_numeral(stride) and stride.value == 1
            if own.value == UNKNOWN_SUBSCRIPT or not (isinstance(lower, Literal) and is_dense):
                return step
            return Index(Operation("+", (own.value, Operation("-", (first, lower), first.type)), first.type))

        return tuple(map(picked, self.actual.path))

    def _is_alike(self, dimensions: int) -> bool:
        """The actual array is declared as the dummy is, in its first dimensions."""
        declared = self.actual.variable.shape if all(isinstance(it, Follow) for it in self._holder) else ()
        pairs = [
            it
            for a, b in zip(self.dummy.shape, declared[:dimensions], strict=False)
            for it in zip(a, b, strict=True)
        ]
        return len(pairs) == 2 * dimensions and all(
            a
            and b
            and same_value(substituted(a, self.values), b)
            and (isinstance(b, Literal) or (self.changed is not None and _is_settled(b, self.changed)))
            for a, b in pairs
        )
