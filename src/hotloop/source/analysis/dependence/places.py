"""Places in memory with their subscripts worked out, and whether two different ones may overlap."""

from __future__ import annotations

from dataclasses import dataclass, field

from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.ir.expressions import (
    Field,
    Follow,
    Kind,
    Pointee,
    Reference,
    Step,
    Storage,
    Type,
    Variable,
)

Leg = Polynomial | Field | Follow
"""One step of a path. A subscript always comes after a `Follow`."""

Shape = tuple[str, ...]
"""A place without the values of its subscripts."""

SHARED_DATA = Variable("data in modules", "*", storage=Storage.STATIC)
"""Stands for all that a PURE procedure may read without being given it."""
_SCALARS = (Kind.INTEGER, Kind.REAL, Kind.LOGICAL, Kind.POINTER)


@dataclass(frozen=True, slots=True)
class Place:
    variable: Variable
    legs: tuple[Leg, ...] = ()
    wanders: bool = False
    """A pointer on the way changes during the nest, so equal subscripts need not mean equal addresses."""
    loose: tuple[tuple[Polynomial, Polynomial], ...] = field(default=(), compare=False)
    """Subscripts that may run on into the next row, with the lengths of their rows."""

    @property
    def shape(self) -> Shape:
        return self.variable.key, *map(_sketch, self.legs)

    @property
    def subscripts(self) -> tuple[Polynomial, ...]:
        return tuple(leg for leg in self.legs if isinstance(leg, Polynomial))

    @property
    def constants(self) -> tuple[int | None, ...]:
        """The subscripts that are constant. Empty where different subscripts may still reach the same memory."""
        shape = self.shape
        if self.wanders or "." in shape or "[]" in shape[: (self.last_follow or 0) + 1]:
            return ()
        return tuple(subscript.constant for subscript in self.subscripts)

    @property
    def last_follow(self) -> int | None:
        """None if it lies in the variable's own storage."""
        return max((n for n, leg in enumerate(self.legs) if isinstance(leg, Follow)), default=None)

    @property
    def name(self) -> str:
        fields = [leg.name for leg in self.legs if isinstance(leg, Field) and not leg.name.startswith("_")]
        return ".".join(fields if fields and self.variable.name == "this" else [self.variable.name, *fields])

    def prefix(self, length: int) -> Place:
        return Place(self.variable, self.legs[:length], self.wanders)


def shape_of(reference: Reference) -> Shape:
    """As it is written, without seeing through local pointers."""
    return reference.variable.key, *map(_sketch, reference.path)


def _sketch(leg: Leg | Step) -> str:
    if isinstance(leg, Field):
        return "." if leg.overlaid else f".{leg.name}"
    return "*" if isinstance(leg, Follow) else "[]"


def nested(a: Shape, b: Shape) -> bool:
    """They name the same memory, or one a part of the other, if their subscripts are equal."""
    for n, (x, y) in enumerate(zip(a, b, strict=False)):
        if x == y == ".":
            return "*" not in a[n:] + b[n:] or a == b
        if x != y:
            return False
    return "*" not in a[len(b) :] + b[len(a) :]


def apart(a: tuple[int | None, ...], b: tuple[int | None, ...]) -> bool:
    """Of two places' `constants`: one subscript differs."""
    return any(x != y and x is not None and y is not None for x, y in zip(a, b, strict=False))


def types_may_alias(a: Type, b: Type) -> bool:
    """C's and C++'s rule, taken loosely: only numbers and pointers of different kinds are told apart."""
    if a.kind not in _SCALARS or b.kind not in _SCALARS or 1 in (a.size, b.size):
        return True
    # A `typedef` for a precision may name the other type in another configuration.
    is_settled = a.kind is not Kind.REAL or all(
        it.spelling.endswith(("float", "double", ")")) for it in (a, b)
    )
    return a.kind is b.kind and (a.size == b.size or None in (a.size, b.size) or not is_settled)


def may_overlap(a: Place, b: Place, reassigned: frozenset[str]) -> bool:
    """For places that are not `nested`. `reassigned` holds the variables that the routine changes."""
    x, y = a.last_follow, b.last_follow
    for one, other in ((a, b), (b, a)):
        if one.variable.key == SHARED_DATA.key:
            own = other.variable.storage in (Storage.LOCAL, Storage.ARGUMENT) or not other.variable.escapes
            return (
                not own
                or (other.variable.target and other.variable.escapes)
                or Follow(Pointee.ANY) in other.legs
            )
    if x is None and y is None:
        return nested(a.shape, b.shape)
    if _are_other_members(a, b):
        return False
    if x is None:
        return may_overlap(b, a, reassigned)
    ours = _pointee(a, x)
    if y is None:
        return ours is Pointee.ANY and b.variable.escapes and not b.variable.constant and _may_reach(a, b)
    theirs = _pointee(b, y)
    if Pointee.ANY not in (ours, theirs):
        holders = a.prefix(x), b.prefix(y)
        return nested(holders[0].shape, holders[1].shape) or may_overlap(*holders, reassigned)
    if not _may_reach(a, b):
        return False
    for one, at, other in ((a, x, b), (b, y, a)):
        # A local pointer may have been made from the restricted one, which the language allows.
        foreign = other.variable.storage is Storage.ARGUMENT and other.variable.key not in reassigned
        if at == 0 and _pointee(one, at) is Pointee.RESTRICT and foreign:
            return False
    if a.variable.key == b.variable.key:
        # What a container owns is not the container.
        for one, at, other in ((a, x, b), (b, y, a)):
            if _pointee(one, at) is Pointee.OWNED and other.shape.count("*") < one.shape.count("*"):
                return (
                    other.shape[: (other.last_follow or 0) + 2] != one.shape[: (other.last_follow or 0) + 2]
                )
    return True


def _are_other_members(a: Place, b: Place) -> bool:
    """As `p[i].x` and `p[j].y` are: two objects of one type are the same or do not overlap."""
    at = next((n for n, (x, y) in enumerate(zip(a.shape, b.shape, strict=False)) if x != y), 0)
    tails = a.shape[at:], b.shape[at:]
    return (
        bool(at)
        and not (a.wanders or b.wanders or "." in a.shape + b.shape)
        and all(it[0].startswith(".") and "*" not in it for it in tails)
    )


def _may_reach(a: Place, b: Place) -> bool:
    """Fortran's pointers lead only to targets. That is trusted for scalars and for separate arguments.

    Programs do keep a pointer to an array that was a target only in the routine that set it.
    """
    return all(
        it.variable.target
        or Follow(Pointee.ANY) in it.legs
        or (
            it.subscripts
            and (it.variable.storage is not Storage.ARGUMENT or a.variable.key == b.variable.key)
        )
        for it in (a, b)
    )


def _pointee(place: Place, at: int) -> Pointee:
    leg = place.legs[at]
    assert isinstance(leg, Follow)
    # Pointers may lead into an allocatable that has TARGET, but it leads into nothing itself.
    owns = not at and leg.inquiry == "allocated" and place.variable.storage is not Storage.ARGUMENT
    return Pointee.ANY if place.wanders else Pointee.OWNED if owns else leg.pointee
