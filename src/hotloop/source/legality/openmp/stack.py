"""Whether each thread's copy of an array fits on its stack, in every configuration."""

from hotloop.source.ir.editing import descendants, numeral
from hotloop.source.ir.expressions import Expression, Literal, Variable
from hotloop.source.ir.ranges import INT, LONG, combined
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Holds, Verdict, assumed, refused, unproven, weakest

LARGEST_COPY = 64 << 10
"""Bytes."""


def fits_stack(site: Site, array: Variable, most: int = LARGEST_COPY) -> Verdict:
    """Where a named constant gives its size, the patch tests that. The compiler settles the test."""
    too_large = refused(f"{array.name} may be too large to copy to each thread's stack")
    if site.flow.fortran:
        if not 0 < (array.type.elements or 0) * 8 <= most:
            return too_large
        fixed = all(numeral(it) is not None for it in descendants(array.shape) if isinstance(it, Literal))
        size = Literal(array.type.elements or 0, INT, name=f"size({array.name})")
        limit = most // 8
    else:
        if not 0 < (array.type.size or 0) <= most:
            return too_large
        fixed = has_fixed_size(site, array)
        size, limit = Literal(array.type.size or 0, LONG, name=f"sizeof({array.name})"), most
    return (
        PROVEN
        if fixed
        else assumed(Holds(f"{array.name} is small", combined("<=", size, Literal(limit, INT))))
    )


def has_fixed_size(site: Site, array: Variable) -> bool:
    """Its declaration gives every extent as a numeral."""
    span = array.declared
    words = [it.text for it in site.style.between(span.start, span.end)] if span and span.editable else []
    if array.name not in words:
        return False
    extents = words[words.index(array.name) + 1 : words.index("=") if "=" in words else None]
    return bool(extents) and all(it.isdigit() or it in "[]*+-" for it in extents)


def few_elements(name: str, count: Expression, element: int) -> Verdict:
    """For a section of so many elements of this size."""
    most = LARGEST_COPY // element
    if not isinstance(count, Literal) or not 0 < int(count.value) <= most:
        return refused(f"{name} may be too large to copy to each thread's stack")
    fixed = numeral(count) is not None
    return PROVEN if fixed else assumed(Holds(f"{name} is small", combined("<=", count, Literal(most, INT))))


def local_fits_stack(site: Site, array: Variable) -> Verdict:
    """For one that the loop declares, and that a test before the loop therefore cannot name."""
    size = array.type.size
    if size is None or size > LARGEST_COPY:
        return refused(f"{array.name} is declared in the loop, and may be too large for a thread's stack")
    if site.flow.fortran:
        named = [it for it in descendants(array.shape) if isinstance(it, Literal) and numeral(it) is None]
        most = Literal(max([0, *(int(it.value) for it in named)]), INT)
        return (
            weakest(assumed(Holds(f"{array.name} is small", combined("<=", it, most))) for it in named[:1])
            if len(named) < 2
            else unproven(f"named constants give the size of {array.name}")
        )
    if array.like or has_fixed_size(site, array):
        return PROVEN
    text = site.style.text_of(array.declared).partition("=")[0] if array.declared else ""
    if not array.specifier or f"{array.name}[" not in text:
        return unproven(
            f"{array.name} is declared in the loop, and another build may make it too large for a thread's stack"
        )
    whole = Literal(size, LONG, name=f"sizeof({array.specifier}{text[text.index('[') :].strip()})")
    return assumed(Holds(f"{array.name} is small", combined("<=", whole, Literal(LARGEST_COPY, INT))))
