"""How a `reduction` clause names an array: whole, or as a section such as `h[:256]`.

Each thread's copy lies on its stack, so the length must be a small constant.
"""

import re

from hotloop.source.analysis.dependence.polynomials import ZERO, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.emit.expressions import ExpressionPrinter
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
from hotloop.source.ir.ranges import INT
from hotloop.source.legality.openmp.stack import few_elements, fits_stack
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, refused


def list_item(site: Site, use: Use) -> tuple[str, Verdict]:
    assert use.reference
    variable, path = use.reference.variable, use.reference.path
    unknown = refused(f"{variable.name} is not known to be small enough to copy for each thread")
    if not path:
        return variable.name, PROVEN
    if not all(isinstance(step, Index) for step in path[1:]) or not isinstance(path[0], Follow | Index):
        return variable.name, unknown
    if site.flow.fortran or isinstance(path[0], Index):
        return variable.name, fits_stack(site, variable)
    if len(path) != 2 or variable.key in site.flow.sequence(site.loop.body).changed:
        return variable.name, unknown
    length = _swept(use) or _allocated(site, variable, use) or _announced(site, variable)
    if length is None:
        return variable.name, unknown
    text = ExpressionPrinter(site.view.origins).operand(length)
    return f"{variable.name}[:{text}]", few_elements(variable.name, length, use.type.size or 16)


def _bare(value: Expression | None) -> Expression | None:
    return _bare(value.operands[0]) if isinstance(value, Operation) and value.operator == "cast" else value


def _constant(written: Expression) -> Literal | None:
    value = _bare(written)
    return value if isinstance(value, Literal) and isinstance(value.value, int) else None


def _swept(use: Use) -> Literal | None:
    """An inner loop updates every element from the first."""
    counter = use.counters[-1]
    bounds, whole = counter.loop.bounds, counter.first == ZERO and counter.step == 1
    if (
        bounds
        and whole
        and bounds.comparison == "<"
        and use.place.subscripts == (Polynomial.of(counter.index),)
    ):
        return None if use.conditional else _constant(bounds.limit)
    return None


def _allocated(site: Site, pointer: Variable, use: Use) -> Literal | None:
    """It is declared as `calloc(N, sizeof *h)`, and never set again."""
    body = tuple(walk(site.placed.routine.body))
    setters = [it for it in body if not children(it) and pointer.key in site.flow.summary(it).changed]
    if pointer.escapes or len(setters) != 1 or not isinstance(setters[0], Declare):
        return None
    value = _bare(setters[0].value)
    if not isinstance(value, Call) or value.name.rpartition(":")[2] != "calloc":
        return None
    count, size = (_constant(it) for it in value.arguments)
    return count if size and size.value == use.type.size else None


def _announced(site: Site, pointer: Variable) -> Literal | None:
    """An argument that is declared as `h[N]`."""
    if pointer.storage is not Storage.ARGUMENT or not pointer.declared or pointer.key in site.flow.changed:
        return None
    found = re.search(r"\[\s*(?:static\s+)?(\w+)\s*\]$", site.style.text_of(pointer.declared))
    if not found:
        return None
    values = re.findall(rf"#[ \t]*define[ \t]+{found[1]}[ \t]+(\S+)[ \t]*\r?$", site.style.text, re.MULTILINE)
    (value, *others) = values or [found[1]]
    name = "" if found[1].isdigit() else found[1]
    return Literal(int(value), INT, name=name) if value.isdigit() and not others else None
