"""Adds `restrict` to a static function's pointer arguments, where every call passes separate arrays."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.emit.lexing import Lexical
from hotloop.source.frontends.c.libclang.options import C_SUFFIXES, CXX_SUFFIXES
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Kind,
    Operation,
    Pointee,
    Reference,
)
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class Restrict(Transform):
    """At any place in the function."""

    verb = "restrict"

    def apply(self, site: Site) -> Rewritten:
        routine = site.view.routine
        pointers = [it for it in routine.arguments if it.type.kind is Kind.POINTER]
        own_file = PurePath(site.view.source.file).suffix in C_SUFFIXES | CXX_SUFFIXES
        keys = {it.key for it in pointers}
        if (
            not (own_file and pointers)
            or any(it.escapes for it in pointers)
            or not _separate_in_every_call(site, keys)
        ):
            raise RefusalError("not every call is seen to pass separate arrays")
        verdict = required(one_configuration(site, routine.span))
        arguments = (
            replace(it, type=replace(it.type, pointee=Pointee.RESTRICT)) if it.key in keys else it
            for it in routine.arguments
        )
        view = site.view.with_routine(replace(routine, arguments=tuple(arguments)))
        return Rewritten(view, verdict, " " + ", ".join(it.name for it in pointers), (site.node,))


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
    style = site.style
    code = " ".join(
        it.text for it in style.lexed(style.text) if it.kind is not Lexical.COMMENT and it.text[0] != '"'
    )
    name = re.escape(routine.name)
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
