"""Whether threads outside a loop's own team may use a variable meanwhile.

`critical` keeps out every thread of the program. `atomic` keeps out only other atomic updates, and the totals of a
`reduction` are combined with regard to one team alone.
"""

import re

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.facts import Fact, Separation
from hotloop.source.ir.expressions import Call, Follow, Pointee, Reference, Span, Storage
from hotloop.source.ir.loops import walk
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import PROVEN, Verdict, assumed, unproven

_NEVER_CALLS_BACK = re.compile(r"omp_\w+|mpi_\w+|cpu_time|system_clock|date_and_time|random_\w+|get_\w+")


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
    if site.flow.fortran:
        doubt = f"several threads may call {routine.name} at once, and share {variable.name}"
        return PROVEN if _called_serially(site) else unproven(doubt)
    sentence = f"no thread outside this loop's team uses {variable.name} meanwhile"
    return assumed(Fact(Separation.TEAMS, site.placed.source.file, site.loop.span, sentence))


def _called_serially(site: Site) -> bool:
    """The file is a whole program, and no construct in it leads to the routine."""
    routines = site.placed.source.routines
    known = {it.name for it in routines}
    foreign = (
        call.name
        for it in routines
        for call in calls(it.body)
        if isinstance(call, Call) and not call.intrinsic and call.name not in known
    )
    if all(it.kind != "program" for it in routines) or not all(map(_NEVER_CALLS_BACK.fullmatch, foreign)):
        return False

    def named_in(span: Span) -> set[str]:
        return known.intersection(re.findall(r"\w+", site.dialect.text_of(span).lower()))

    constructs = (node for it in routines for node in walk(it.body) if openmp.directives_of(node))
    reached = {name for node in constructs for name in named_in(node.span)}
    while more := {name for it in routines if it.name in reached for name in named_in(it.span)} - reached:
        reached |= more
    # A generic name or a binding is one more way to call it.
    renamed = re.search(
        r"^\s*(?:interface\s+\w|procedure\b)", site.dialect.text, re.IGNORECASE | re.MULTILINE
    )
    return site.placed.routine.name not in reached and not renamed
