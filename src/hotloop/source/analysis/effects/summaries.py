"""What a C or C++ function with a visible body does, and what that means at one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.effects.accesses import (
    accesses,
    has_openmp,
    in_any_order,
    is_direct,
    is_pure,
    is_stable,
    statement_accesses,
)
from hotloop.source.analysis.effects.pointers import resolved
from hotloop.source.analysis.effects.references import (
    UNKNOWN_SUBSCRIPT,
    addressed,
    grafted,
    place_without_spans,
    substituted,
    with_subscripts,
    without_spans,
)
from hotloop.source.ir.expressions import (
    Access,
    Call,
    Doubt,
    Expression,
    Follow,
    Index,
    Kind,
    Opaque,
    Reference,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Block, Declare, Evaluate, Jump, Loop, Node, walk

# Beyond this many accesses, subscripts are forgotten so that the dependence test stays quick.
_MOST_EFFECTS = 200


@dataclass(frozen=True)
class Summary:
    parameters: tuple[Variable, ...]
    """`this` comes first."""
    effects: tuple[Access, ...] | None
    result: Expression | None = None
    """What an accessor returns, in terms of its parameters."""
    doubt: Doubt | None = None
    stack: int | None = 0
    exits: frozenset[str] = frozenset()


def summarise(parameters: tuple[Variable, ...], body: tuple[Node, ...]) -> Summary:
    own = _own_variables(parameters, body)
    body = resolved(body, everywhere=True)
    found = statement_accesses(body)
    if (doubt := doubt_about(body)) or found is None:
        return Summary(parameters, None, doubt=doubt)
    advanced = _advanced(parameters, body)
    changed = {one.reference.variable.key for one in found if one.writes and is_direct(one.reference)}
    given = {parameter.key for parameter in parameters if not parameter.escapes} - changed
    hidden = own - given
    known = _temporaries(body, found, hidden)

    def visible(value: Expression) -> Expression:
        read = accesses([value])
        is_hidden = read is None or any(one.reference.variable.key in hidden for one in read)
        return UNKNOWN_SUBSCRIPT if is_hidden else value

    outside = []
    for access in found:
        place = access.reference
        if place.variable.key in own and is_direct(place):
            continue
        if place.variable.key in advanced:
            place = with_subscripts(_with_offset(place), lambda _: UNKNOWN_SUBSCRIPT)
        elif place.variable.key in hidden:
            reason = f"it goes through the pointer {place.variable.name}, which it sets more than once"
            return Summary(parameters, None, doubt=Doubt(reason, "use subscripts there"))
        place = with_subscripts(place, lambda value: visible(substituted(value, known)))
        outside.append(Access(place_without_spans(place), access.writes))
    touched = in_any_order(outside)
    touched = touched and bounded(touched)
    result = None if any(access.writes for access in outside) else _result(body, known)
    if result is not None and (visible(result) is not result or _root(result) in own - given):
        result = None
    arrays = (node.variable for node in walk(body) if isinstance(node, Declare))
    doubt = None if touched is not None else Doubt("it may change a pointer that it also follows")
    return Summary(
        parameters, touched, result and without_spans(result), doubt, stack_of(arrays, body), exits_of(body)
    )


def doubt_about(body: tuple[Node, ...]) -> Doubt | None:
    """What, in any language, keeps a routine's effects from being listed. A certain reason comes first."""
    for node in walk(body):
        if isinstance(node, Jump) and node.kind in ("throw", "stop") and not node.error_exit:
            what = "throw an exception" if node.kind == "throw" else "stop the program"
            return Doubt(f"it may {what} at line {node.span.line}", certain=True)
    if has_openmp(body):
        return Doubt("it holds an OpenMP directive", certain=True)
    unknown = [it for it in calls(body) if it.effects is None]
    for part in sorted(unknown, key=lambda it: not (it.doubt and it.doubt.certain)):
        what = f"it calls {part.name}" if isinstance(part, Call) else f"it holds `{part.text}`"
        if part.doubt is None:
            return Doubt(f"{what}, which is not understood")
        is_transfer = isinstance(part, Call) and part.name.startswith("<")
        return part.doubt if is_transfer else replace(part.doubt, reason=f"{what}, and {part.doubt.reason}")
    return None


def stack_of(variables: Iterable[Variable], body: tuple[Node, ...]) -> int | None:
    large = {it.key: it.type for it in variables if it.type.kind in (Kind.ARRAY, Kind.RECORD)}
    own = [it.size for it in large.values() if it.size or it.kind is Kind.ARRAY]
    deeper = [0, *(it.stack for it in calls(body) if isinstance(it, Call))]
    return None if None in own + deeper else sum(filter(None, own)) + max(it or 0 for it in deeper)


def exits_of(body: tuple[Node, ...]) -> frozenset[str]:
    """The places of the error exits that these statements may take, in their callees too."""
    own = frozenset(node.error_exit for node in walk(body) if isinstance(node, Jump) and node.error_exit)
    return own.union(*(it.exits for it in calls(body) if isinstance(it, Call)))


def _advanced(parameters: tuple[Variable, ...], body: tuple[Node, ...]) -> set[str]:
    """The pointer parameters that are only ever moved within what they point to, as by `p++`."""
    moved, set_anew = set[str](), set[str]()
    for node in walk(body):
        if isinstance(node, Assign) and not node.target.path:
            (moved if node.operator else set_anew).add(node.target.variable.key)
    for part in calls(body):
        is_step = isinstance(part, Opaque) and part.increment
        written = (it.reference for it in part.effects or () if it.writes and not it.reference.path)
        (moved if is_step else set_anew).update(it.variable.key for it in written)
    return {it.key for it in parameters if not it.escapes} & moved - set_anew


def _with_offset(place: Reference) -> Reference:
    first, *rest = place.path
    return (
        place if isinstance(rest[0], Index) else replace(place, path=(first, Index(UNKNOWN_SUBSCRIPT), *rest))
    )


def bounded(found: tuple[Access, ...]) -> tuple[Access, ...]:
    if len(found) <= _MOST_EFFECTS:
        return found
    blurred = (
        replace(it, reference=with_subscripts(it.reference, lambda _: UNKNOWN_SUBSCRIPT)) for it in found
    )
    return tuple(dict.fromkeys(blurred))


def _root(value: Expression) -> str:
    place = addressed(value)
    return place.variable.key if isinstance(place, Reference) else ""


def _temporaries(
    body: tuple[Node, ...], found: list[Access], hidden: frozenset[str]
) -> dict[str, Expression]:
    """The integers that are set once, at the top level, to something that the function does not change."""
    written = [access.reference for access in found if access.writes]
    known: dict[str, Expression] = {}
    for node in body:
        if not isinstance(node, Declare) or node.value is None or node.variable.type.kind is not Kind.INTEGER:
            continue
        key = node.variable.key
        if (
            key in hidden
            and not node.variable.escapes
            and sum(place.variable.key == key for place in written) == 1
        ):
            value = substituted(node.value, known)
            if is_stable(value, written):
                known[key] = value
    return known


def _result(body: tuple[Node, ...], known: dict[str, Expression]) -> Expression | None:
    """The one value that a function without writes returns, after any temporaries and assertions."""
    *before, last = body or (None,)
    if not isinstance(last, Jump) or last.value is None:
        return None
    if not all(isinstance(node, Declare | Evaluate | Block) for node in before):
        return None
    if any(isinstance(node, Jump) for node in walk(body[:-1])):
        return None
    value = substituted(last.value, known)
    is_accessor = isinstance(value, Reference) or value.type.kind in (Kind.INTEGER, Kind.POINTER)
    return value if is_accessor else None


def applied(summary: Summary, call: Call, arguments: Sequence[Expression]) -> Expression:
    """The call with its effects, or the value that it stands for. `arguments` match the parameters."""
    if summary.effects is None or len(arguments) != len(summary.parameters):
        return replace(call, doubt=summary.doubt)
    values = {parameter.key: value for parameter, value in zip(summary.parameters, arguments, strict=True)}
    if summary.result is not None and not summary.exits and all(map(is_pure, arguments)):
        result = substituted(summary.result, values)
        if accesses([result]) is not None:
            return result
    return with_effects(summary, call, arguments)


def with_effects(summary: Summary, call: Call, arguments: Sequence[Expression]) -> Call:
    values = {parameter.key: value for parameter, value in zip(summary.parameters, arguments, strict=True)}
    found = []
    for access in summary.effects or ():
        place = with_subscripts(access.reference, lambda value: _subscript(value, values))
        value = values.get(place.variable.key)
        reached = place if value is None else grafted(value, place)
        if isinstance(reached, Reference):
            found.append(Access(place_without_spans(reached), access.writes))
        elif access.writes or value is None or not _reads_temporary(value, place):
            reason = f"what it is given for {place.variable.name} cannot be traced to an array"
            return replace(call, doubt=Doubt(reason, "give that pointer a name before the loop"))
    own = accesses(arguments)
    if own is None:
        return call
    stores = [access for access in own if access.writes]
    result = summary.result if call.type.kind is Kind.INTEGER and all(map(is_pure, arguments)) else None
    value = result and without_spans(substituted(result, values))
    if (effects := in_any_order(found + stores)) is None:
        return replace(call, doubt=Doubt("it may change a pointer that it also follows"))
    return replace(call, effects=effects, value=value, stack=summary.stack, exits=summary.exits, doubt=None)


def _subscript(value: Expression, values: dict[str, Expression]) -> Expression:
    result = substituted(value, values)
    return result if is_pure(result) else UNKNOWN_SUBSCRIPT


def _reads_temporary(value: Expression, place: Reference) -> bool:
    """Such a read adds nothing to what working out the argument reads."""
    held = addressed(value)
    return (
        held is not None
        and not isinstance(held, Reference)
        and sum(isinstance(s, Follow) for s in place.path) == 1
    )


def _own_variables(parameters: tuple[Variable, ...], body: tuple[Node, ...]) -> frozenset[str]:
    """The keys of the variables that live only during a call."""
    declared = [node.variable for node in walk(body) if isinstance(node, Declare)]
    bounds = [node.bounds for node in walk(body) if isinstance(node, Loop)]
    declared += [one.index for one in bounds if one and one.declares]
    return frozenset(
        v.key for v in (*parameters, *declared) if v.storage in (Storage.LOCAL, Storage.ARGUMENT)
    )
