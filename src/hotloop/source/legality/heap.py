"""What a change to a C or C++ routine's allocations must know of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.ir.expressions import Call, Span
from hotloop.source.ir.loops import Language, Loop, Node, Routine, walk
from hotloop.source.ir.objects import Allocator, HeapCall, LocalPointer, LocalVector
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.refusal import RefusalError

_DEVICE = re.compile(r"declare\s+target|acc\s+routine|__device__|__global__|KOKKOS_\w*(FUNCTION|LAMBDA)")
_BEFORE_CXX11 = re.compile(r"-ansi|-std=\w+\+\+(98|03)")
_DESTRUCTOR = re.compile(rb"(~\w+)\s*\(\s*\)[\w\s]*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)")


@dataclass(frozen=True)
class HeapBlock:
    """Memory that a routine allocates and frees."""

    pointer: LocalPointer
    allocator: Allocator
    releases: tuple[HeapCall, ...]
    nulls: bool
    """Freeing it sets the pointer to null, and that may be read."""
    element: str
    """The type that it holds, as the text writes it. Empty if it does not."""
    gives_void: bool
    """The allocation's result is cast by the text around it."""


def has_cxx11(site: Site) -> bool:
    return site.view.source.language is Language.CXX and not any(
        map(_BEFORE_CXX11.fullmatch, site.style.options)
    )


def require_host_code(site: Site) -> None:
    routine = site.view.routine
    directives = (it for node in walk(routine.body) for it in openmp.directives_of(node))
    if routine.constexpr or _DEVICE.search(site.style.text) or any(map(openmp.offloads, directives)):
        raise RefusalError(f"{routine.name} may run on a device, or while compiling")


def require_no_call_at_exit(site: Site) -> None:
    """A `thread_local` object is destroyed before the static ones, and before the handlers of `atexit` run."""
    view = site.view
    texts = (it for it in view.program.texts if b"atexit" in it)
    handlers = {it.decode() for text in texts for it in re.findall(rb"atexit\s*\(\s*&?([\w:]+)", text)}
    handlers = {it.rpartition(":")[2] for it in handlers}

    def may_run_late(routine: Routine) -> bool:
        name = routine.name.rpartition(":")[2]
        return name.startswith("~") or name in handlers

    late = [
        it.routine.name
        for it in view.routines(may_run_late)
        if it.routine.symbols == view.routine.symbols or reach_of(it, it.routine.span).holds(view)
    ]
    # Of the files that were not read, only the text can tell.
    name = re.escape(view.routine.name.rpartition(":")[2].encode())
    destructors = (it for text in view.program.unread if name in text for it in _DESTRUCTOR.finditer(text))
    late += (it[1].decode() for it in destructors if re.search(rb"\b%b\s*[(<]" % name, it[2]))
    if late:
        raise RefusalError(f"{late[0]} may run {view.routine.name} at exit, when the kept memory is gone")


def allocator_of(view: RoutineView, call: HeapCall) -> Allocator | None:
    if call.allocator:
        return call.allocator
    found = {it.routine.objects.allocator for it in view.callees(Call("", (), symbols=(call.symbol,)))}
    return found.pop() if len(found) == 1 else None


def is_scratch(view: RoutineView, pointer: LocalPointer) -> bool:
    made = allocator_of(view, pointer.allocation)
    freed = (allocator_of(view, it) for it in pointer.releases)
    return made is not None and not made.frees and any(it and it.frees for it in freed)


def around(view: RoutineView, span: Span) -> list[Node]:
    """The statements that hold this text, outermost first."""
    return [it for it in walk(view.routine.body) if span in it.span]


def block_of(site: Site, pointer: LocalPointer) -> HeapBlock:
    view, name, made = site.view, pointer.variable.name, pointer.allocation
    allocator = allocator_of(view, made)
    freeing = {it: own for it in pointer.releases if (own := allocator_of(view, it)) and own.frees}
    if allocator is None or allocator.frees or {it.family for it in freeing.values()} != {allocator.family}:
        raise RefusalError(f"{name} is not allocated and freed by one known pair of functions")
    if {*pointer.addressed} != {it.statement for it, own in freeing.items() if own.nulls}:
        raise RefusalError(f"a call may change the pointer {name}")
    if not all(it.editable for call in (made, *freeing) for it in (call.span, *call.arguments)):
        raise RefusalError(f"a macro allocates or frees {name}")
    if allocator.unit not in (1, pointer.element):
        raise RefusalError(f"{name} is allocated as another type than it points to")
    if any(name.lower() in it.names for it in view.source.configurable if it.span in view.routine.span):
        raise RefusalError(f"another build may do something else with {name}")
    governing = [
        [it for node in around(view, call.span) for it in openmp.directives_of(node)]
        for call in (made, *freeing)
    ]
    if any(it != governing[0] for it in governing) or {"simd"} & {
        word for it in governing[0] for word in it.words
    }:
        raise RefusalError(f"one thread may allocate {name} and another free it")
    if "untied" in view.program.words or any(
        it.span in view.routine.span and made.span in it.span and it.span != view.routine.span
        for it in view.source.routines
    ):
        raise RefusalError(f"one thread may allocate {name} and another free it")
    declared = pointer.variable.declared
    repeats = any(
        isinstance(it, Loop) and not (declared and declared in it.span) for it in around(view, made.span)
    )
    is_read = repeats or pointer.last_use >= min(it.span.end for it in freeing)
    element, before = _element(site, pointer), site.style.before(made.span.start).text
    gives_void = (
        allocator.unit == 1 and allocator.family == "malloc" and (before in "()" or not pointer.element)
    )
    if not (element or gives_void) and view.source.language is Language.CXX:
        raise RefusalError(f"the type of {name} cannot be written again")
    return HeapBlock(
        pointer, allocator, tuple(freeing), bool(pointer.addressed) and is_read, element, gives_void
    )


def _element(site: Site, pointer: LocalPointer) -> str:
    written = re.match(
        r"new\s+([\w:\s]+?)\s*\[|[\w:]+\s*<([\w:\s]+)>\s*\(", site.style.text_of(pointer.allocation.span)
    )
    if written and written[1]:
        return written[1]
    variable = pointer.variable
    if (
        variable.specifier in ("", "auto")
        or variable.type.spelling.count("*") != 1
        or "(" in variable.type.spelling
    ):
        return written[2].strip() if written and variable.type.spelling.count("*") == 1 else ""
    return variable.specifier


def whole_declaration(site: Site, vectors: Sequence[LocalVector]) -> str:
    """The type that their statement writes. Raises `RefusalError` unless it declares just these."""
    statement, style = vectors[0].statement, site.style
    written = style.text[statement.start : vectors[0].name].strip()
    depth, count = 0, 1
    for token in style.between(vectors[0].name, statement.end):
        depth += (token.text in "([{") - (token.text in ")]}")
        count += token.text == "," and not depth
    is_plain = re.fullmatch(r"[\w:<>,\s]+", written) and "auto" not in written.split()
    spans = (statement, *(span for it in vectors for span in it.arguments))
    if count != len(vectors) or not is_plain or not all(it.editable for it in spans):
        raise RefusalError(f"the declaration at line {statement.line} cannot be written again")
    asked = re.findall(r"(?:decltype|typeof_*)\s*\(\s*(\w+)\s*\)", style.text_of(vectors[0].scope))
    if {"auto", *(it.variable.name for it in vectors)}.intersection(asked):
        raise RefusalError(f"`decltype` may ask how {vectors[0].variable.name} is declared")
    names = {it.variable.name.lower() for it in vectors}
    if any(names & it.names for it in site.view.source.configurable if it.span in site.view.routine.span):
        raise RefusalError(f"another build may do something else with {vectors[0].variable.name}")
    for directive in (it for node in walk(site.view.routine.body) for it in openmp.directives_of(node)):
        if any(
            names & {*re.findall(r"\w+", it.argument.lower())}
            for it in directive.clauses
            if it.name != "shared"
        ):
            raise RefusalError(
                f"the directive at line {directive.span.line} names {vectors[0].variable.name}"
            )
    return written
