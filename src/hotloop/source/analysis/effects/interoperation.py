"""Calls between C and Fortran. Only numbers and arrays of them are followed from one language to the other."""

from dataclasses import replace
from itertools import takewhile

from hotloop.source.analysis.effects.dummies import section_of
from hotloop.source.analysis.effects.references import (
    ADDRESS,
    UNKNOWN_SUBSCRIPT,
    ZERO,
    is_zero,
    place_without_spans,
)
from hotloop.source.analysis.effects.summaries import Summary, with_effects
from hotloop.source.ir.expressions import (
    Access,
    Call,
    Doubt,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Reference,
    Variable,
)

_NUMBERS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL
_UNFIT = Doubt("its arguments are not the plain numbers and arrays that its definition takes")


def c_symbol(label: str) -> str:
    """What the C front end calls the function that the linker knows by this name."""
    return f"c:@F@{label}"


def across_languages(summary: Summary, call: Call, from_fortran: bool) -> Call:
    parameters = {it.key for it in summary.parameters}
    if summary.effects is None:
        return replace(call, doubt=summary.doubt)
    for place in (it.reference for it in summary.effects):
        if place.variable.key not in parameters and (place.path or not place.variable.constant):
            # A COMMON block or a BIND(C) variable has another name in each language.
            reason = f"it uses {place.variable.name}, which the other language may know by another name"
            return replace(call, doubt=Doubt(reason, "pass it as an argument"))
        if any(isinstance(it, Field) for it in place.path) or any(
            isinstance(it, Follow) for it in place.path[1:]
        ):
            return replace(call, doubt=_UNFIT)
    if call.keywords or len(call.arguments) != len(summary.parameters):
        return replace(call, doubt=_UNFIT)
    return (_into_c if from_fortran else _into_fortran)(summary, call) or replace(call, doubt=_UNFIT)


def _own(summary: Summary, parameter: Variable) -> list[Access]:
    return [it for it in summary.effects or () if it.reference.variable.key == parameter.key]


def _is_alike(a: Expression, b: Expression) -> bool:
    return (a.type.kind, a.type.size) == (b.type.kind, b.type.size)


def _into_c(summary: Summary, call: Call) -> Call | None:
    found = []
    for parameter, actual in zip(summary.parameters, call.arguments, strict=True):
        if actual.type.kind not in _NUMBERS or not all(
            _is_alike(it.reference, actual) for it in _own(summary, parameter)
        ):
            return None
        if isinstance(actual, Reference):
            found.append(Access(place_without_spans(actual), False, passed=True))
            found += (
                Access(_reached(actual, it.reference), it.writes, True) for it in _own(summary, parameter)
            )
    effects = tuple(dict.fromkeys(found))
    return replace(call, effects=effects, stack=summary.stack, exits=summary.exits, doubt=None)


def _reached(actual: Reference, place: Reference) -> Reference:
    """A pointer to one element leads on to the rest of its array."""
    stays = any(map(section_of, actual.path)) or all(
        is_zero(it.value) for it in place.path if isinstance(it, Index)
    )
    count = 0 if stays else len(list(takewhile(lambda it: isinstance(it, Index), reversed(actual.path))))
    path = (*actual.path[: len(actual.path) - count], *[Index(UNKNOWN_SUBSCRIPT)] * count)
    return place_without_spans(replace(actual, path=path))


def _into_fortran(summary: Summary, call: Call) -> Call | None:
    parameters: list[Variable] = []
    found: list[Access] = []
    for dummy, actual in zip(summary.parameters, call.arguments, strict=True):
        own, is_value = _own(summary, dummy), not dummy.escapes
        has_descriptor = any(high is None for _, high in dummy.shape) and not dummy.assumed_size
        is_dynamic = any(getattr(step, "inquiry", "") for it in own for step in it.reference.path)
        if has_descriptor or is_dynamic or is_value == (actual.type.kind in (Kind.POINTER, Kind.ARRAY)):
            return None
        if any(it.reference.type.kind not in _NUMBERS for it in own):
            return None
        parameters.append(pointer := dummy if is_value else replace(dummy, type=ADDRESS))
        path = Follow(), Index(UNKNOWN_SUBSCRIPT if dummy.shape else ZERO)
        found += (
            Access(Reference(pointer, path, it.reference.type), it.writes) for it in own if not is_value
        )
    as_in_c = Summary(
        tuple(parameters), tuple(dict.fromkeys(found)), stack=summary.stack, exits=summary.exits
    )
    return with_effects(as_in_c, call, call.arguments)
