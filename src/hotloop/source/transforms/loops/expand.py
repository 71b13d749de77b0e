"""Expansion: a temporary that each iteration sets afresh becomes an array, with an element or a row for each."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.shapes import Shape, constant_shape
from hotloop.source.ir.editing import numeral, plus, read_of, substituted, with_value
from hotloop.source.ir.expressions import Expression, Index, Kind, Literal, Reference, Storage, Type, Variable
from hotloop.source.ir.loops import Assign, Block, Declare, Language, Loop, Node, walk
from hotloop.source.ir.ranges import INT, Linear, Range
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.preconditions import counts_up, preconditions, require_type_unasked
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_LONGEST = 1024
"""The arrays lie on the stack."""


@dataclass(frozen=True)
class Expand(Transform):
    """At a loop with few iterations, such as that within a tile or a strip. Makes that loop."""

    verb = "expand"
    scalars: tuple[str, ...]
    """Or small arrays."""

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        own, anchor = Range.of(site.bounds), site.loop.span.anchor
        widths = [it for last in own.upper if (it := _width(site, last - own.lower[0] + 1))]
        if site.loop.directives or not counts_up(site, site.loop) or not widths:
            raise RefusalError("the loop is not known to be short")
        width = min(widths, key=lambda it: int(it.value))
        subscript = Index((Linear.of(site.bounds.index) - own.lower[0]).expression())
        body, arrays = site.loop.body, list[Variable]()
        for variable in self._variables(site):
            name = site.fresh(f"{variable.name}_{site.nest.name}", taken=[it.name for it in arrays])
            like, rows = _model(site, variable)
            if not width.name and any(numeral(it) is None for ends in rows for it in ends):
                raise RefusalError(f"another build may make {variable.name} too large to copy")
            count = int(width.value) * prod(map(_extent_today, rows))
            array = Variable(
                *(name, f"{name}#expanded", Type(Kind.ARRAY, count * (like.type.size or 8), elements=count)),
                storage=Storage.LOCAL,
                escapes=False,
                like=like,
                shape=((Literal(0, INT), plus(width, -1)), *rows) if rows or width.name else (),
            )
            arrays.append(array)
            body = _expanded(body, variable, Reference(array, (subscript,), like.type))
        loop = replace(site.loop, body=body)
        scope = Block((*(Declare(it, None, anchor) for it in arrays), loop), anchor)
        return replace(
            replaced(site, (scope,), preconditions(site), f" {listed(self.scalars)}"), made=(loop,)
        )

    def _variables(self, site: Site) -> list[Variable]:
        found = {
            it.variable.key: it.variable
            for it in site.analysis.temporaries
            if it.variable.name in self.scalars
        }
        headers = {
            key for it in walk(site.loop.body) if isinstance(it, Loop) for key in site.flow.header(it).exposed
        }
        hidden = {it.reference.variable.key for it in mentions(site.loop.body) if it.addressed or it.hidden}
        for key, variable in found.items():
            inside, is_array = key in site.analysis.declared, variable.type.kind is Kind.ARRAY
            fresh = (inside or is_array) or (
                site.flow.set_before_use(variable, site.loop)
                and not site.flow.read_after(variable, site.loop)
            )
            is_written = variable.specifier not in ("", "auto") and not (
                site.flow.fortran and variable.declared
            )
            typed = (is_array or variable.type.kind in _plain_kinds(site)) and (is_written or not inside)
            if not (fresh and typed) or key in headers | hidden:
                raise RefusalError(f"{variable.name} cannot become an array")
            if inside:
                require_type_unasked(site, site.loop.body, variable)
        if len(found) != len(self.scalars):
            raise RefusalError(f"{listed(self.scalars)} are not one temporary each")
        return list(found.values())


def _plain_kinds(site: Site) -> tuple[Kind, ...]:
    """C++ would set an array of `std::complex` to zero each time."""
    return Kind.REAL, Kind.INTEGER, *[Kind.COMPLEX] * (site.view.source.language is not Language.CXX)


def _width(site: Site, count: Linear) -> Literal | None:
    """A numeral, or the constant that strip-mining has declared."""
    value = count.expression()
    declared = {it.variable.key for it in walk(site.ancestors[-2:]) if isinstance(it, Declare)}
    is_bounded = not count.terms or f"{getattr(value, 'name', '')}#strip" in declared
    return value if isinstance(value, Literal) and is_bounded and 0 < int(value.value) <= _LONGEST else None


def _extent_today(ends: tuple[Expression, Expression]) -> int:
    count = Linear.of(ends[1]) - Linear.of(ends[0]) + 1
    return count.constant + sum(int(getattr(it.value, "value", 0)) * factor for it, factor in count.terms)


def rows_of(site: Site, variable: Variable) -> Shape:
    """Raises `RefusalError` for an array that cannot be expanded."""
    return _model(site, variable)[1]


def _model(site: Site, variable: Variable) -> tuple[Reference, Shape]:
    """A place that has the type of its numbers, and its bounds if it is an array."""
    if variable.type.kind is not Kind.ARRAY:
        return read_of(variable), ()
    uses = [it.reference for it in mentions(site.loop.body) if it.reference.variable.key == variable.key]
    shapes = [constant_shape(it, site.view.source) for it in uses]
    are_elements = all(it.type.kind in (Kind.REAL, Kind.INTEGER) for it in uses)
    are_elements &= not any(isinstance(it, Loop) and it.implicit for it in walk(site.loop.body))
    has_values = any(
        isinstance(it, Declare) and it.value and it.variable == variable for it in walk(site.loop.body)
    )
    if not (uses and all(shapes) and are_elements and variable.specifier) or has_values:
        raise RefusalError(f"{variable.name} is no small array that is used an element at a time")
    return replace(uses[0], span=None), shapes[0]


def _expanded(body: tuple[Node, ...], variable: Variable, element: Reference) -> tuple[Node, ...]:
    def declares(node: object) -> bool:
        return isinstance(node, Declare) and node.variable.key == variable.key

    def undeclared(part: Any) -> Any:
        if not (isinstance(part, tuple) and any(map(declares, part))):
            return None
        return tuple(
            Assign(element, it.value, it.span.anchor) if declares(it) else it
            for it in part
            if not declares(it) or it.value
        )

    def in_row(part: Any) -> Any:
        if not (isinstance(part, Reference) and part.variable.key == variable.key):
            return None
        return replace(element, path=(*substituted(part.path, in_row), *element.path))

    body = substituted(body, undeclared)
    if variable.type.kind is Kind.ARRAY:
        return substituted(body, in_row)
    return with_value(body, variable, lambda _: replace(element))
