"""Another `schedule` for a shared loop, and what relies on the one that it has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.assumptions import SeparateRows
from hotloop.source.analysis.dependence.mentions import Mention, calls, parts
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Clause, Directive
from hotloop.source.legality.openmp.sharing import (
    knows_its_thread,
    racing_loops,
    redistribution,
    thread_private,
)
from hotloop.source.legality.ordering import carried
from hotloop.source.legality.preconditions import falls_unsigned, one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, refused, required, unproven
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_THREAD_LOCAL = {"threadprivate", "thread_local", "_thread_local", "__thread", "pthread_getspecific"}
_ENDS_THE_RUN = {"exit", "abort", "_Exit", "__assert_fail", "MPI_Abort", "std::exit", "std::abort"}
_NUMBERS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL
_REORDERS = "it would reorder the floating-point reduction of {}, and the check states no tolerance"


@dataclass(frozen=True)
class Schedule(Transform):
    verb = "schedule"
    kind: str

    @property
    def figures(self) -> str:
        return self.kind.partition(",")[0]

    def apply(self, site: Site) -> Rewritten:
        directive = site.worksharing
        if directive is None or not has_plain_schedule(directive):
            raise RefusalError("it has no `omp for` whose iterations are shared out in even blocks")
        verdict = required(reschedulable(site, directive))
        clauses = (*(it for it in directive.clauses if it.name != "schedule"), Clause("schedule", self.kind))
        new = openmp.with_directive(site.loop, directive, replace(directive, clauses=clauses))
        return replaced(site, (new,), verdict, f"({self.kind})")


def has_plain_schedule(directive: Directive) -> bool:
    """On a `for` in a larger region, a written `static` promises each thread the same iterations in all loops."""
    kinds = [it.argument.strip() for it in directive.clauses if it.name == "schedule"]
    return not kinds or (kinds == ["static"] and "parallel" in directive.words)


def _calls(site: Site, directive: Directive) -> Iterator[Verdict]:
    """A callee may keep state in a variable that each thread has, or in one that it is given."""
    has_locals = not _THREAD_LOCAL.isdisjoint(site.view.program.words)
    fresh = site.names(directive, "private")
    for call in (it for it in calls(site.loop.body) if it.effects is None):
        if not isinstance(call, Call):
            is_container = call.text.startswith("the destructor of") and not has_locals
            yield PROVEN if is_container else unproven("its code may keep state in each thread")
        elif call.name not in _ENDS_THE_RUN:
            if has_locals or call.name not in site.view.routine.threadless:
                yield unproven(f"{call.name} may keep state in each thread")
            for given in (it for it in parts(call) if isinstance(it, Mention)):
                variable = given.reference.variable
                is_lent = site.flow.fortran or given.addressed or variable.type.kind not in _NUMBERS
                is_new = (
                    variable.key in site.analysis.declared
                    or variable == site.bounds.index
                    or (variable.name in fresh and variable.type.kind is not Kind.RECORD)
                )
                if is_lent and not is_new and thread_private(site, variable):
                    yield unproven(
                        f"{call.name} may keep state in {variable.name}, of which each thread has its own"
                    )


def reschedulable(site: Site, directive: Directive, in_blocks: bool = False) -> Iterator[Verdict]:
    """Shared memory is the directive's own promise. What is left is what a thread keeps between iterations.

    `in_blocks` says that each thread still gets as many neighbouring iterations as before, or nearly.
    """
    yield from falls_unsigned(site, site.loop)
    yield from one_configuration(site, site.loop.span)
    yield from redistribution(site)
    yield from _calls(site, directive)
    if knows_its_thread(site):
        yield unproven("the loop may depend on the number of its thread")
    if any(
        it.words[0] in ("critical", "atomic") for it in openmp.inside(site.loop.body) if it.family == "omp"
    ):
        yield unproven("the order in which threads enter its critical or atomic part would change")
    reduced = site.names(directive, "reduction")
    for use in site.analysis.uses:
        variable = use.place.variable
        if variable.name in reduced:
            if use.type.kind is not Kind.INTEGER and use.update not in ("max", "min"):
                allowed = site.allowances.reorder
                yield Verdict(reorders=True) if allowed else refused(_REORDERS.format(variable.name))
        elif use.writes and use.place.last_follow is None and variable.key not in site.analysis.declared:
            temporary = any(it.variable.key == variable.key for it in site.analysis.temporaries)
            fresh = site.flow.set_before_use(variable, site.loop) and variable.name in site.names(
                directive, "private"
            )
            if not (temporary or fresh) and thread_private(site, variable):
                yield unproven(f"each thread keeps {variable.name} from one iteration to the next")
    # Iterations that meet in memory would race, unless each thread has that memory to itself.
    for dependence in carried(site):
        place = dependence.first.place
        rows = isinstance(dependence.separation, SeparateRows)
        judged_above = place.variable.name in reduced or (
            place.last_follow is None and thread_private(site, place.variable)
        )
        races = in_blocks and racing_loops(site, dependence)
        if place.shape == dependence.second.place.shape and not (rows or judged_above or races):
            yield unproven(f"each thread may keep its own {place.name} from one iteration to the next")
            break
