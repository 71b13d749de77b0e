"""Every use of a Fortran procedure, for a change to its interface."""

import re
from itertools import pairwise

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.emit.files import style_of
from hotloop.source.emit.fortran_declarations import heading, occurrences, statements
from hotloop.source.ir.expressions import Call, Span
from hotloop.source.legality.sites import RoutineView
from hotloop.source.refusal import RefusalError


def require_module_procedure(view: RoutineView) -> None:
    """Its text is then the only statement of its interface, and holds every use of its arguments."""
    routine, span = view.routine, view.routine.span
    if "::" not in routine.symbols[0] or not heading(view.origins).isdisjoint(("bind", "module")):
        raise RefusalError(
            f"callers do not take the interface of {routine.name} from its definition: put it in a module"
        )
    if any(span.start < it.span.start < span.end for it in view.source.routines):
        raise RefusalError(f"{routine.name} has internal procedures")


def every_call(callee: RoutineView) -> list[tuple[RoutineView, Call]]:
    """Raises `RefusalError` unless the project names it only in these calls, in USE and in PUBLIC or PRIVATE."""
    routine, program = callee.routine, callee.program
    name, symbols = routine.name, set(routine.symbols)
    word = re.compile(rb"\b%b\b" % re.escape(name.encode()), re.IGNORECASE)
    files = [file for file, text in program.files.items() if word.search(text)]
    found = [
        (callee.of(at, number), call)
        for at, reading in enumerate(program.readings)
        if reading.source.file in files
        for number, caller in enumerate(reading.source.routines)
        for call in calls(caller.body)
        if isinstance(call, Call) and not symbols.isdisjoint(call.symbols)
    ]
    for file in files:
        style = style_of(program.file(file, callee.source.language))
        places = occurrences(style, Span(0, len(style.text), 1, 1), name) if style.fortran else [0]
        spans = (call.span for view, call in found if view.source.file == file and call.span)
        known = {next((at for at in places if it.start <= at < it.end), None) for it in spans}
        for statement in statements(style, 0, len(style.text)):
            words = [it.text.lower() for it in statement]
            is_own = (
                file == callee.source.file and routine.span.start <= statement[0].start < routine.span.end
            )
            is_listing = words[0] in ("use", "public", "private") and not _is_renamed(words, name)
            if is_listing or (is_own and (routine.kind == "function" or "subroutine" in words)):
                known.update(it.start for it in statement)
        for at in (it for it in places if it not in known):
            raise RefusalError(
                f"{file}:{style.line_of(at)} names {name}, and hotloop has not read a call there"
            )
    return found


def _is_renamed(words: list[str], name: str) -> bool:
    return (">", name) in pairwise(words)
