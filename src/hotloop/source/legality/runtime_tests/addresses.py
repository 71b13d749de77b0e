"""The addresses that a guard compares."""

from dataclasses import replace

from hotloop.source.analysis.dependence.places import Place
from hotloop.source.analysis.dependence.polynomials import ONE, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import read_of
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Step,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Bounds
from hotloop.source.ir.ranges import INT, LONG, combined
from hotloop.source.legality.runtime_tests.extents import Extent, expression_of
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

ADDRESS, _BYTES = Type(Kind.POINTER, 8, "void *"), Type(Kind.POINTER, 8, "const char *")


def corners(site: Site, box: Extent, use: Use, prefix: str = "") -> tuple[list[Bounds], Reference, Reference]:
    """The loops over its rows, if each has a pointer of its own, and a row's first and last element."""
    count = sum(isinstance(it, Polynomial) for it in box.place.legs[: box.place.last_follow or 0])
    loops: list[Bounds] = []
    rows: list[Expression] = []
    for low, high in zip(box.lower[:count], box.upper, strict=False):
        if low == high:
            rows.append(expression_of(low))
            continue
        if site.flow.fortran or any(abs(it.step or 0) != 1 for it in use.counters):
            raise RefusalError(f"{box.place.name} has a pointer for each of its parts")
        name = site.fresh(prefix or "row", taken=[it.index.name for it in loops])
        index = Variable(name, f"{name}#guard", LONG, Storage.LOCAL, escapes=False)
        loops.append(Bounds(index, expression_of(low), "<", expression_of(high + ONE), Literal(1, INT), True))
        rows.append(read_of(index))
    low_end, high_end = (
        reference_to(box.place, [*rows, *map(expression_of, it[count:])], use.type)
        for it in (box.lower, box.upper)
    )
    if is_scalar_pointer(use):
        low_end = high_end = replace(low_end, path=low_end.path[:-1])
    return loops, low_end, high_end


def fixed_subscripts(place: Place) -> list[Expression]:
    subscripts = place.subscripts
    if any(it.varies for it in subscripts):
        raise RefusalError(f"{place.name} has a pointer for each of its parts")
    return list(map(expression_of, subscripts))


def reference_to(place: Place, subscripts: list[Expression], type_: Type) -> Reference:
    path: list[Step] = []
    values, legs = iter(subscripts), place.legs
    for before, leg, after in zip((None, *legs), legs, (*legs[1:], None), strict=False):
        step = Index(next(values)) if isinstance(leg, Polynomial) else leg
        # `p->x` has no subscript.
        if not (isinstance(before, Follow) and step == Index(Literal(0, INT)) and isinstance(after, Field)):
            path.append(step)
    return Reference(place.variable, tuple(path), type_)


def row_subscripts(element: Reference) -> list[Expression]:
    last = max(at for at, step in enumerate(element.path) if isinstance(step, Follow))
    return [it.value for it in element.path[:last] if isinstance(it, Index)]


def address_of(site: Site, element: Reference) -> Expression:
    if site.flow.fortran:
        return Call("loc", (Operation("address", (element,), LONG),), LONG, effects=(), intrinsic=True)
    return Operation("address", (element,), ADDRESS)


def ends_before(site: Site, last: Reference, first: Reference) -> Expression:
    # C does not compare pointers to different types without a cast.
    spellings = {it.type.spelling.replace("const", "").strip() for it in (last, first)}
    alike = (last.type.kind, last.type.size) == (first.type.kind, first.type.size)
    if alike and (site.flow.fortran or len(spellings) == 1):
        return combined("<", address_of(site, last), address_of(site, first))
    if site.flow.fortran or not last.type.size:
        raise RefusalError("their elements differ in type")
    after = Operation("+", (address_of(site, last), Literal(1, INT)), ADDRESS)
    return combined("<=", *(Operation("cast", (it,), _BYTES) for it in (after, address_of(site, first))))


def is_scalar_pointer(use: Use) -> bool:
    """Fortran's, which takes no subscript."""
    return use.reference is not None and isinstance(next(reversed(use.reference.path), None), Follow)
