"""Whether the original of a copy may change while the copy is in use, so that a reference would not do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import Mention, parts_of
from hotloop.source.analysis.effects.pointers import resolved
from hotloop.source.analysis.effects.references import ZERO, addressed, element
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Opaque,
    Operation,
    Pointee,
    Reference,
    Span,
    Step,
    Storage,
    Type,
)
from hotloop.source.ir.loops import Declare, Loop, Node, walk
from hotloop.source.ir.objects import Copy, ValueType
from hotloop.source.legality.sites import RoutineView
from hotloop.source.refusal import RefusalError

_SCALARS = Kind.INTEGER, Kind.REAL, Kind.LOGICAL, Kind.POINTER
_WAITS = re.compile(r"(?i)p?mpi_|pthread_|lock|mutex|atomic|thread|future|barrier|condition_variable|omp_set")
"""Library calls during which other threads, or pending messages, may lawfully change the original."""


@dataclass(frozen=True)
class Overlap:
    """A way in which a write may reach the original."""

    name: str
    test: str = ""
    """A C++ condition that tells, when the routine starts. Empty if there is none."""
    same: bool = False
    """It is an object of the original's type, so the two are either one or apart."""


def value_type(view: RoutineView, type_: Type) -> ValueType | None:
    return dict(view.routine.objects.types).get(type_.spelling)


def overlaps(view: RoutineView, copy: Copy) -> list[Overlap]:
    """Raises `RefusalError` if not all writes are known."""
    own = value_type(view, copy.variable.type)
    assert own
    writes = [it for it in _writes(view, copy.scope, ()) if it.variable.key != copy.variable.key]
    moved = {it.variable.key for it in writes if not it.path}
    return list(dict.fromkeys(filter(None, (_overlap(view, copy, own, it, moved) for it in writes))))


def _writes(view: RoutineView, scope: Span, callers: tuple[Span, ...]) -> Iterator[Reference]:
    routine = view.routine
    if routine.doubt or any(it in scope for it in routine.objects.hidden_calls):
        raise RefusalError(f"not all that {routine.name} does is in sight")
    library = {it.name for it in routine.objects.callees if it.library}
    nodes = [it for it in walk(resolved(routine.body, everywhere=True)) if it.span.end > scope.start]
    declarations = {it.span for it in nodes if isinstance(it, Declare)}
    for node in (it for it in nodes if it.span.start < scope.end):
        for part in parts_of(node):
            if isinstance(part, Mention):
                yield from [part.reference] * (part.writes and not _is_from(library, part.reference))
            elif part.effects is not None:
                continue
            elif isinstance(part, Opaque):
                # A default argument has no text, and the end of an object stands at its declaration.
                if part.span is None or (part.span.start < part.span.end and part.span not in declarations):
                    raise RefusalError(f"`{part.text[:60]}` in {routine.name} is not understood")
            elif part.name in library:
                yield from _library_writes(view, part, library)
            else:
                yield from _callee_writes(view, part, (*callers, routine.span))


def _is_from(library: set[str], place: Reference) -> bool:
    """It is what a library call returns, as `back()` does, and so lies in what that call was given."""
    step = place.path[1] if place.variable.name == "?" else None
    return isinstance(step, Index) and isinstance(step.value, Call) and step.value.name in library


def _behind(argument: Expression) -> Reference | None:
    while isinstance(argument, Operation) and argument.operator == "cast":
        argument = argument.operands[0]
    place = addressed(argument)
    if place is None and argument.type.kind is Kind.POINTER and isinstance(argument, Reference):
        place = element(argument, ZERO, Type(Kind.RECORD, spelling=argument.type.spelling))
    elif place is None and argument.type.kind is Kind.POINTER and isinstance(argument, Operation | Opaque):
        raise RefusalError("a pointer that is handed on cannot be traced")
    return place if isinstance(place, Reference) else None


def _library_writes(view: RoutineView, call: Call, library: set[str]) -> Iterator[Reference]:
    if _WAITS.search(call.name):
        raise RefusalError(f"the original may change during {call.name}")
    for argument in call.arguments:
        place = _behind(argument)
        if place and _is_from(library, place):
            continue
        given = place or argument
        held = value_type(view, given.type) if given.type.kind is Kind.RECORD else None
        if isinstance(given, Reference) and given.type.kind is Kind.RECORD and not (held and held.closed):
            raise RefusalError(f"{call.name} may write through {given.variable.name}")
        if place and not (held and held.constant):
            yield place


def _callee_writes(view: RoutineView, call: Call, callers: tuple[Span, ...]) -> Iterator[Reference]:
    """What a callee changes of an argument counts as all of it."""
    made = value_type(view, call.type)
    named = [it.symbol for it in view.routine.objects.callees if it.name == call.name]
    if made and made.plain and not named:
        return  # A constructor that the compiler makes.
    callees = view.callees(replace(call, symbols=call.symbols or tuple(named)))
    if not callees or any(it.routine.span in callers for it in callees):
        raise RefusalError(f"it is not known what {call.name} changes")
    for callee in callees:
        routine = callee.routine
        keys = [it.key for it in (routine.this, *routine.arguments) if it]
        for place in _writes(callee, routine.span, callers):
            if _is_own(place) or _is_global_scalar(place):
                continue
            is_traced = (
                place.variable.key in keys and len(keys) == len(call.arguments) and not _is_loose(place)
            )
            given = _behind(call.arguments[keys.index(place.variable.key)]) if is_traced else None
            if given is None or place.variable.key in callee.flow.changed:
                raise RefusalError(f"{call.name} changes {place.variable.name}, which may be the original")
            yield given


def _is_loose(place: Reference) -> bool:
    """It is reached through a plain pointer other than its variable."""
    steps = place.path[place.variable.type.kind is Kind.POINTER :]
    return any(isinstance(it, Follow) and it.pointee is Pointee.ANY for it in steps)


def _is_own(place: Reference) -> bool:
    """It lies in a variable of this call, or in memory that only such a variable holds."""
    variable = place.variable
    is_indirect = variable.type.kind is Kind.POINTER and bool(place.path)
    is_fresh = variable.storage is Storage.LOCAL and variable.type.pointee is not Pointee.ANY
    is_fresh = is_fresh and "restrict" not in variable.type.spelling
    is_local = variable.storage in (Storage.LOCAL, Storage.ARGUMENT)
    return is_local and not _is_loose(place) and (is_fresh or not is_indirect)


def _is_global_scalar(place: Reference) -> bool:
    return not place.path and place.type.kind in _SCALARS


def _overlap(
    view: RoutineView, copy: Copy, own: ValueType, place: Reference, moved: set[str]
) -> Overlap | None:
    variable, origin = place.variable, copy.origin
    is_parameter = copy.variable.storage is Storage.ARGUMENT
    unknown = Overlap(variable.name)
    if origin and origin.key == variable.key:
        return unknown
    if _is_global_scalar(place):
        return None
    holds_directly = origin is not None and origin.type.kind is not Kind.POINTER
    if _is_own(place):
        is_alias = origin is not None and origin.storage is Storage.LOCAL and not holds_directly
        return unknown if is_alias and not (variable.declared and variable.declared in copy.scope) else None
    is_local_pointer = variable.storage in (Storage.LOCAL, Storage.UNKNOWN) or variable.key in moved
    is_traced = not (_is_loose(place) or is_local_pointer)
    if is_traced and origin and holds_directly and origin.storage in (Storage.LOCAL, Storage.ARGUMENT):
        return None
    root = value_type(view, variable.type)
    if not is_traced or root is None or root.name in ("void", "char", "unsigned char"):
        is_other_type = place.type.kind in _SCALARS and place.type.size != 1
        is_other_type &= (place.type.kind, place.type.size) not in own.scalars
        # A write of another type could still resize what holds the original, but a scalar's cannot.
        return None if is_other_type else unknown
    if not is_parameter:
        field = place.path[1] if variable.name == "this" else None
        if copy.member and isinstance(field, Field) and not field.overlaid:
            return unknown if field.name == copy.member else None
        whole = value_type(view, origin.type) if origin else value_type(view, _this(view))
        is_scalar = place.type.kind in _SCALARS and place.type.size != 1
        if is_scalar and (place.type.kind, place.type.size) not in own.scalars:
            return None
        return None if whole and root.name not in whole.parts and whole.name not in root.parts else unknown
    if root.name not in own.parts and own.name not in root.parts:
        return None
    return _tested(view, copy.variable.name, own, place, root)


def _this(view: RoutineView) -> Type:
    return view.routine.this.type if view.routine.this else Type()


def _lies_in(address: str, vector: str) -> str:
    first, end = f"(const void *){vector}.data()", f"(const void *)({vector}.data() + {vector}.size())"
    return f"!{vector}.empty() && {first} <= {address} && {address} <= {end}"


def _tested(
    view: RoutineView, name: str, own: ValueType, place: Reference, root: ValueType
) -> Overlap | None:
    variable = place.variable
    is_pointer = variable.type.kind is Kind.POINTER and not variable.type.reference
    is_single = variable.name == "this" or not (is_pointer or variable.type.kind is Kind.ARRAY)
    address = variable.name if is_pointer else f"&{variable.name}"
    if root.name == own.name:
        return Overlap(variable.name, f"&{name} == {address}" * is_single, same=is_single)
    if root.name == own.element or (own.flat and root.name in own.parts):
        if variable.type.kind is not Kind.POINTER:
            return None  # A variable is no element of a vector.
        return Overlap(variable.name, _lies_in(address, name))
    if own.name == root.element and not is_pointer and is_single:
        return Overlap(variable.name, _lies_in(f"&{name}", variable.name))
    if root.name in own.parts - own.on_heap:
        if variable.type.kind is not Kind.POINTER:
            return None  # A variable is no member of another object.
        first, end = f"(const void *)&{name}", f"(const void *)(&{name} + 1)"
        return Overlap(variable.name, f"{first} <= {address} && {address} <= {end}")
    if not own.flat:
        return Overlap(variable.name)
    steps = place.path[variable.type.kind is Kind.POINTER :]
    last = max((n for n, it in enumerate(steps) if isinstance(it, Follow)), default=None)
    held = value_type(view, place.type) if place.type.kind is Kind.RECORD else None
    if place.type.kind is not Kind.RECORD and last is None:
        return None
    if place.type.kind is Kind.RECORD and not (
        held and (held.name == own.name or own.name not in held.parts)
    ):
        return Overlap(variable.name)
    is_whole = held is not None and held.name == own.name
    if not is_whole and last is None:
        return None
    fields = [it.name if isinstance(it, Field) else "" for it in (steps if is_whole else steps[:last])]
    words = {it.text for it in view.origins.style.between(view.routine.span.start, view.routine.span.end)}
    if not (fields and is_single and words.issuperset(fields)):
        return Overlap(variable.name)
    holder = variable.name + ("->" if is_pointer else ".") + ".".join(fields)
    return Overlap(holder, f"(const void *)&{name} == &{holder}")


def goes_element_by_element(view: RoutineView, copy: Copy, other: str) -> bool:
    """One loop reads each element of a vector before it writes that of the other, so the two may be one."""
    own, body = value_type(view, copy.variable.type), resolved(view.routine.body, everywhere=True)
    if not (own and own.flat):
        return False

    def touching(nodes: Sequence[Node]) -> Iterator[tuple[Node, Mention]]:
        for node in walk(tuple(nodes)):
            for part in parts_of(node):
                place = part.reference if isinstance(part, Mention) else None
                if isinstance(part, Mention) and place and place.path[-1:] != (Field("size()"),):
                    is_other = place.variable.name == other and (part.writes or part.addressed)
                    yield from [(node, part)] * (is_other or place.variable.key == copy.variable.key)

    loops = [it for it in body if any(touching([it]))]
    loop = loops[0] if len(loops) == 1 else None
    if not isinstance(loop, Loop) or not loop.bounds or any(isinstance(it, Loop) for it in walk(loop.body)):
        return False
    if any(it.kind in ("goto", "label") for it in walk(body) if hasattr(it, "kind")):
        return False
    stored: list[tuple[Step, ...]] = []
    for node, mention in touching([loop]):
        path = mention.reference.path
        at = next((n for n, it in enumerate(path) if it == Follow(Pointee.OWNED)), len(path))
        step = path[at + 1] if at + 1 < len(path) else None
        index = step.value if isinstance(step, Index) else None
        if not isinstance(index, Reference) or index.path or index.variable.key != loop.bounds.index.key:
            return False
        rest = path[at + 2 :]
        if mention.reference.variable.name == other:
            if mention.hidden or mention.addressed:
                return False
            stored.append(rest)
        elif (
            mention.addressed and isinstance(node, Declare) and node.variable.type.kind is Kind.POINTER
        ) or any(not _are_other_fields(rest, it) for it in stored):
            return False
    return bool(stored)


def _are_other_fields(a: tuple[Step, ...], b: tuple[Step, ...]) -> bool:
    return any(
        isinstance(x, Field) and isinstance(y, Field) and x.name != y.name and not (x.overlaid or y.overlaid)
        for x, y in zip(a, b, strict=False)
    )
