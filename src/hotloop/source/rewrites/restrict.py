"""Adds `restrict` to a static function's pointer arguments, where every call passes separate arrays."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.frontends.c.options import C_SUFFIXES, CXX_SUFFIXES
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Kind,
    Operation,
    Pointee,
    Reference,
    Variable,
)
from hotloop.source.ir.loops import Language
from hotloop.source.printing.c import BEFORE_C99, COMMENT
from hotloop.source.printing.edits import edit
from hotloop.source.rewrites.costs import contiguous
from hotloop.source.rewrites.proposals import Proposal
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import PROVEN


def restrict(site: Site) -> Iterator[Proposal]:
    """Offered at an innermost loop that only the overlap of those arguments keeps from being vectorised."""
    routine, source = site.placed.routine, site.placed.source
    if PurePath(source.file).suffix not in C_SUFFIXES | CXX_SUFFIXES or not site.nest.innermost:
        return
    pointers = [it for it in routine.arguments if it.type.kind is Kind.POINTER]
    keys = {it.key for it in pointers}
    carried = [it for it in site.analysis.dependences if any(vector[0] for vector in it.vectors)]
    # Callers have shown these to lie apart, which the compiler does not know.
    apart = {
        it.place.variable.key for it in site.analysis.uses if Follow(Pointee.OWNED) in it.place.legs
    } & keys
    if not (carried or len(apart) > 1) or any(
        it.certain or it.first.place.variable.key not in keys for it in carried
    ):
        return
    places = [_before_name(site, pointer) for pointer in pointers]
    if None in places or not contiguous(site, site.nest) or not _separate_in_every_call(site, keys):
        return
    standard = source.language is Language.C and not any(map(BEFORE_C99.fullmatch, site.dialect.options))
    edits = tuple(edit(at, at, "restrict " if standard else "__restrict ") for at in places if at)
    title = f"restrict {', '.join(it.name for it in pointers)}"
    reason = (
        "every call passes separate arrays, so the compiler need not test for overlap before it vectorises"
    )
    yield Proposal("restrict", title, PROVEN, reason, edits, 0.1)


def _before_name(site: Site, pointer: Variable) -> int | None:
    if pointer.declared is None or not pointer.declared.editable or pointer.escapes:
        return None
    found = re.fullmatch(rf"([\w\s:]+\*\s*){re.escape(pointer.name)}", site.dialect.text_of(pointer.declared))
    return pointer.declared.start + found.end(1) if found else None


def _separate_in_every_call(site: Site, keys: set[str]) -> bool:
    routine = site.placed.routine
    if keys & site.flow.changed or any(call.effects is None for call in calls(routine.body)):
        return False
    touched = [it.reference for it in mentions(routine.body)]
    for reference in touched:
        follows = [
            step for step in reference.path if isinstance(step, Follow) and step.pointee is Pointee.ANY
        ]
        if len(follows) > (reference.variable.key in keys):
            return False
    named = {reference.variable.key for reference in touched}
    found = _visible_calls(site)
    for call in found:
        if len(call.arguments) != len(routine.arguments):
            return False
        passed = zip(call.arguments, routine.arguments, strict=True)
        arrays = [_array_behind(value) for value, argument in passed if argument.key in keys]
        if None in arrays or len(set(arrays)) < len(arrays) or named.intersection(arrays):
            return False
    return bool(found)


def _visible_calls(site: Site) -> list[Call]:
    """All calls of the routine, or none if the file has any other use of its name or other files may."""
    routine = site.placed.routine
    name = re.escape(routine.name)
    code = re.sub(rf'"(?:\\.|[^"\\\n])*"|{COMMENT}', " ", site.dialect.text)
    declarations = re.findall(rf"\bstatic\b[\w\s*]*\b{name}\s*\(", code)
    every = (call for it in site.placed.source.routines for call in calls(it.body))
    found = [call for call in every if isinstance(call, Call) and call.name == routine.name]
    visible = routine.kind == "function" and len(re.findall(rf"\b{name}\b", code)) == len(declarations) + len(
        found
    )
    return found if declarations and visible else []


def _array_behind(value: Expression) -> str | None:
    """The key of the array that a pointer points into, or of the only pointer to an allocation."""
    if isinstance(value, Reference) and not value.path and value.type.pointee is Pointee.OWNED:
        return value.variable.key
    if (
        isinstance(value, Operation)
        and value.operator == "address"
        and isinstance(value.operands[0], Reference)
    ):
        place = value.operands[0]
        if all(step.pointee is Pointee.OWNED for step in place.path if isinstance(step, Follow)):
            return place.variable.key
    return None
