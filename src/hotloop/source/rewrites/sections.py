"""How a `reduction` clause names an array: whole, or as a section such as `h[:256]`.

Each thread's copy lies on its stack, so the length must be a small constant.
"""

import re

from hotloop.source.analysis.dependence.polynomials import ZERO, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Index,
    Literal,
    Operation,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Declare, children, walk
from hotloop.source.rewrites.sites import Site

_LARGEST_COPY = 64 << 10

_Length = tuple[int, str]
"""A count of elements, and its text."""


def list_item(site: Site, use: Use) -> str | None:
    assert use.reference
    variable, path = use.reference.variable, use.reference.path
    if all(isinstance(step, Index) for step in path) and not site.flow.fortran:
        return variable.name if not path or 0 < (variable.type.size or 0) <= _LARGEST_COPY else None
    if not all(isinstance(step, Index) for step in path[1:]) or not all(
        isinstance(step, Follow | Index) for step in path
    ):
        return None
    most = _LARGEST_COPY // (use.type.size or 16)
    if site.flow.fortran:
        return variable.name if not path or 0 < (variable.type.elements or 0) <= most else None
    if len(path) != 2 or variable.key in site.flow.sequence(site.loop.body).changed:
        return None
    length = _swept(site, use) or _allocated(site, variable, use) or _announced(site, variable)
    return f"{variable.name}[:{length[1]}]" if length and 0 < length[0] <= most else None


def _bare(value: Expression | None) -> Expression | None:
    return _bare(value.operands[0]) if isinstance(value, Operation) and value.operator == "cast" else value


def _constant(site: Site, written: Expression) -> _Length | None:
    value = _bare(written)
    if not isinstance(value, Literal) or not isinstance(value.value, int) or not value.span:
        return None
    return value.value, site.dialect.text_of(value.span)


def _swept(site: Site, use: Use) -> _Length | None:
    """An inner loop updates every element from the first."""
    counter = use.counters[-1]
    bounds, whole = counter.loop.bounds, counter.first == ZERO and counter.step == 1
    if (
        bounds
        and whole
        and bounds.comparison == "<"
        and use.place.subscripts == (Polynomial.of(counter.index),)
    ):
        return None if use.conditional else _constant(site, bounds.limit)
    return None


def _allocated(site: Site, pointer: Variable, use: Use) -> _Length | None:
    """It is declared as `calloc(N, sizeof *h)`, and never set again."""
    body = tuple(walk(site.placed.routine.body))
    setters = [it for it in body if not children(it) and pointer.key in site.flow.summary(it).changed]
    if pointer.escapes or len(setters) != 1 or not isinstance(setters[0], Declare):
        return None
    value = _bare(setters[0].value)
    if not isinstance(value, Call) or value.name.rpartition(":")[2] != "calloc":
        return None
    count, size = (_constant(site, it) for it in value.arguments)
    return count if size and size[0] == use.type.size else None


def _announced(site: Site, pointer: Variable) -> _Length | None:
    """An argument that is declared as `h[N]`."""
    if pointer.storage is not Storage.ARGUMENT or not pointer.declared or pointer.key in site.flow.changed:
        return None
    found = re.search(r"\[\s*(?:static\s+)?(\w+)\s*\]$", site.dialect.text_of(pointer.declared))
    if not found:
        return None
    values = re.findall(
        rf"#[ \t]*define[ \t]+{found[1]}[ \t]+(\S+)[ \t]*\r?$", site.dialect.text, re.MULTILINE
    )
    (value, *others) = values or [found[1]]
    return (int(value), found[1]) if value.isdigit() and not others else None
