"""Changed copies of parts of the model, for rewrites that alter statements and not only loops."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.ir.expressions import Access, Call, Index, Opaque, Operation, Reference
from hotloop.source.ir.loops import (
    Arm,
    Assign,
    Block,
    Bounds,
    Branch,
    Declare,
    Evaluate,
    Jump,
    Loop,
    placed_loops,
)
from hotloop.source.rewrites.sites import Site

Part = TypeVar("Part")

_FIELDS: dict[type, tuple[str, ...]] = {
    Reference: ("path",),
    Index: ("value",),
    Operation: ("operands",),
    Call: ("arguments", "effects"),
    Opaque: ("effects",),
    Access: ("reference",),
    Assign: ("target", "value"),
    Declare: ("value",),
    Evaluate: ("value",),
    Jump: ("value",),
    Arm: ("condition", "body"),
    Branch: ("arms",),
    Block: ("body",),
    Bounds: ("first", "limit", "step"),
    Loop: ("bounds", "control", "body"),
}


def substituted(part: Part, change: Callable[[Any], Any]) -> Part:
    """`change` sees each part, outer ones first, and answers with its replacement or with None.

    Whatever holds no replacement stays the very same object.
    """
    new: Any = change(part)
    if new is None and isinstance(part, tuple):
        items = tuple(substituted(item, change) for item in part)
        new = items if any(a is not b for a, b in zip(items, part, strict=True)) else None
    elif new is None:
        old: Any = part
        fields = {name: substituted(getattr(old, name), change) for name in _FIELDS.get(type(part), ())}
        changed = any(value is not getattr(old, name) for name, value in fields.items())
        new = replace(old, **fields) if changed else None
    return part if new is None else new


def with_loop(site: Site, loop: Loop) -> Site:
    """The same place in a routine in which `loop` stands for the site's."""
    body = substituted(site.placed.routine.body, lambda part: loop if part is site.loop else None)
    routine = replace(site.placed.routine, body=body)
    source = replace(site.placed.source, routines=(routine,))
    placed = replace(next(it for it in placed_loops(source) if it.loop is loop), source=site.placed.source)
    return replace(site, placed=placed, flow=Flow(site.placed.source, routine))
