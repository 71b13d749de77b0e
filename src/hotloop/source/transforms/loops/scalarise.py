"""Writes Fortran's array assignments, FORALL and DO CONCURRENT as DO loops, which other steps can then reorder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.ir.editing import descendants, numeral, renamed, substituted
from hotloop.source.ir.expressions import Call, Field, Index, Literal, Operation, Reference, Storage
from hotloop.source.ir.loops import Assign, Bounds, Branch, Loop, Node, walk
from hotloop.source.ir.ranges import Linear
from hotloop.source.legality.ordering import carried, judged
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_NAMES = "i", "j", "k", "l", "m", "ii", "jj", "kk"


def can_be_scalarised(node: Node) -> bool:
    """No part of it, such as a SUM, would then be worked out again for each element."""
    if not isinstance(node, Loop) or not node.bounds or node.directives:
        return False
    if node.kind == "concurrent":
        return node.bounds.index.specifier == "integer"
    headers = {id(it.span) for it in walk((node,)) if it is node or getattr(it, "kind", "") == "forall"}
    inside = [it for it in walk(node.body) if not (isinstance(it, Loop | Branch) and id(it.span) in headers)]
    is_one_statement = len(inside) == 1 and isinstance(inside[0], Assign)
    has_section = any(isinstance(it, Operation) and it.operator == ":" for it in descendants(node.body))
    is_default = node.kind == "elemental" or (
        node.kind == "forall" and node.bounds.index.specifier == "integer"
    )
    return is_default and is_one_statement and not has_section


@dataclass(frozen=True)
class Scalarise(Transform):
    """The site's loop and all that it holds. Makes that loop."""

    verb = "write as loops"
    stored_as = "scalarise"

    def apply(self, site: Site) -> Rewritten:
        unordered: list[Loop] = []

        def written(node: Node, taken: tuple[str, ...]) -> Any:
            if not (isinstance(node, Loop) and node.bounds and can_be_scalarised(node)):
                return None
            index, body, anchor = node.bounds.index, node.body, node.span.anchor
            if node.kind == "elemental":
                name = site.fresh(*_NAMES, "element", taken=taken)
                new = replace(index, name=name, key=f"{name}#{node.span.start}", storage=Storage.LOCAL)
                body, index = renamed(substituted(body, _as_element), {index.key: new}), new
            # What has the span of the whole statement is written anew.
            body = tuple(
                replace(it, span=anchor) if it.span is node.span and not isinstance(it, Loop) else it
                for it in body
            )
            body = substituted(body, lambda it: written(it, (*taken, index.name)))
            loop = Loop(
                replace(_of_any_size(node.bounds), index=index), body, anchor, replace(anchor, editable=True)
            )
            unordered.extend([loop] * (node.kind != "concurrent"))
            return loop

        new = substituted(site.loop, lambda it: written(it, ()))
        if new is site.loop:
            raise RefusalError("it holds no array assignment that works element by element")
        result = replaced(site, (new,), required(one_configuration(site, site.loop.span)))
        return replace(
            result, verdict=required(it for loop in unordered for it in _independent(Site(result.view, loop)))
        )


def _of_any_size(bounds: Bounds) -> Bounds:
    """UBOUND of an empty array is 0, so a loop from its declared lower bound of 0 would run once."""
    limit = bounds.limit
    if isinstance(limit, Call) and limit.name == "ubound" and not limit.span:
        holder = next(it for it in descendants(limit) if isinstance(it, Reference))
        shape = () if any(isinstance(it, Field) for it in holder.path) else holder.variable.shape
        lower = shape[(numeral(limit.arguments[1]) or 1) - 1][0] if shape else None
        if isinstance(lower, Literal) and numeral(lower) != 1:
            last = Linear.of(replace(limit, name="size")) + Linear.of(lower) - 1
            return replace(bounds, limit=last.expression())
    return bounds


def _as_element(part: object) -> Reference | None:
    """The text of a reference spells its sections, so it is written anew."""
    if not isinstance(part, Reference):
        return None
    sweeps = any(
        isinstance(it, Reference) and it.variable.storage is Storage.UNKNOWN for it in descendants(part.path)
    )
    path = tuple(
        replace(it, value=substituted(it.value, _as_element), whole=False) if isinstance(it, Index) else it
        for it in part.path
    )
    return replace(part, path=path, span=None) if sweeps else None


def _independent(site: Site) -> Iterator[Verdict]:
    """The statement read all its values before it stored any, which a loop does not."""
    return (judged(site, it, commutes=False) for it in carried(site))
