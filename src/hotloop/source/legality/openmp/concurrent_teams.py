"""Whether threads outside a loop's own team may use a variable meanwhile.

`critical` keeps out every thread of the program. `atomic` keeps out only other atomic updates, and the totals of a
`reduction` are combined with regard to one team alone.
"""

import re

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.expressions import Call, Follow, Pointee, Reference, Span, Storage
from hotloop.source.ir.loops import SourceFile, walk
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, unproven

_OTHER_THREADS = {"pthread_create", "thrd_create", "jthread", "async", "tbb"}
_NEVER_CALLS_BACK = re.compile(
    r"<\w+>|f?printf|omp_\w+|mpi_\w+|cpu_time|system_clock|date_and_time|random_\w+|get_\w+"
)


def one_team(site: Site, target: Reference) -> Verdict:
    routine, variable = site.placed.routine, target.variable
    owned = all(step.pointee is Pointee.OWNED for step in target.path if isinstance(step, Follow))
    # A contained procedure or a lambda sees its host's locals, which all its callers share.
    if site.flow.fortran:
        is_own, is_main = not variable.escapes, routine.kind == "program"
    else:
        is_own = (
            variable.declared is not None and routine.span.start <= variable.declared.start < routine.span.end
        )
        is_main = routine.name == "main"
    if is_main or (variable.storage is Storage.LOCAL and is_own and owned):
        return PROVEN
    doubt = f"several threads may call {routine.name} at once, and share {variable.name}"
    return PROVEN if _called_serially(site) else unproven(doubt)


def _called_serially(site: Site) -> bool:
    """The whole program is in sight, and no construct in it leads to the routine."""
    readings = site.view.program.original.readings
    routines = [(it.source, routine) for it in readings for routine in it.source.routines]
    known = {_short(routine.name) for _, routine in routines}

    def named_in(source: SourceFile, span: Span) -> set[str]:
        return known.intersection(
            re.findall(r"\w+", source.text[span.start : span.end].decode("latin-1").lower())
        )

    words = site.view.program.words
    if not {"main", "program"} & words or _OTHER_THREADS & words:
        return False
    if not site.view.program.unread and not any(
        it.kind == "program" or it.name == "main" for _, it in routines
    ):
        return False
    constructs = [
        (source, node) for source, it in routines for node in walk(it.body) if openmp.directives_of(node)
    ]
    reached = {name for source, node in constructs for name in named_in(source, node.span)}
    # Of a file that was not read, only the words are known.
    unread = [set(re.findall(r"\w+", text.decode("latin-1").lower())) for text in site.view.program.unread]
    if any("omp" in it and "parallel" in it for it in unread):
        reached |= known & set[str]().union(*unread)
    while (
        more := {
            name
            for source, it in routines
            if _short(it.name) in reached
            for name in named_in(source, it.span)
        }
        - reached
    ):
        reached |= more
    # A call of what is not in sight may lead back to the routine, through a pointer or a generic name.
    threaded = [(node,) for _, node in constructs] + [
        it.body for _, it in routines if _short(it.name) in reached
    ]
    suspects = [it.body for _, it in routines] if site.flow.fortran and not unread else threaded
    for call in (
        it for body in suspects for it in calls(body) if isinstance(it, Call) and it.effects is None
    ):
        if _short(call.name) not in known and not _NEVER_CALLS_BACK.fullmatch(call.name.lower()):
            return False
    return _short(site.view.routine.name) not in reached


def _short(name: str) -> str:
    return name.rpartition(":")[2].lower()
