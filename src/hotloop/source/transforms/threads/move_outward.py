"""Moves `parallel for` from the loops inside a loop, or in the routines that it calls, to that loop."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions, read_by_name
from hotloop.source.analysis.teams import (
    constructs_of,
    rounds_by_team,
    teams_in,
    threaded_calls,
    with_serial_calls,
    without_teams,
)
from hotloop.source.ir.expressions import Field, Kind, Storage, Variable
from hotloop.source.ir.loops import Directive, Loop, Node
from hotloop.source.legality.openmp.teams import team_clauses
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, refused, required, sentences, unproven
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.threads.parallelize import new_parallel_for

_GONE = {"private", "firstprivate", "reduction", "shared", "schedule", "collapse", "nowait"}
_OF_SIMD = {"simdlen", "safelen", "aligned"}


@dataclass(frozen=True)
class MoveOutward(Transform):
    """A callee keeps its directive, which inside another team gets one thread. Makes the loop."""

    verb = "parallel"
    stored_as = "parallelize"

    def apply(self, site: Site) -> Rewritten:
        loop = site.loop
        teams, called = list(teams_in(loop.body)), threaded_calls(loop.body)
        if openmp.directives_of(loop) or not (teams or called):
            raise RefusalError("it is no plain loop around a `parallel for`")
        constructs = [it for team in teams for it in constructs_of(team)]
        clauses = team_clauses(site, [openmp.directives_of(it)[0] for it in teams], _GONE | _OF_SIMD)
        own = _own_variables(site, constructs)
        plain = replace(loop, body=without_teams(loop.body))
        alone = site.with_loop(replace(plain, body=with_serial_calls(plain.body)))
        directive, verdict = new_parallel_for(alone, own)
        verdict = required([verdict, *self._verdicts(site, constructs, verdict)])
        directives = [replace(directive, clauses=directive.clauses + clauses)]
        if any(isinstance(it, Loop) and len(it.directives) > 1 for it in constructs):
            directives.append(Directive("omp", ("end", *directive.words), (), directive.span))
        assert loop.bounds
        words = f" {directive.words[1]} moved out to the {loop.bounds.index.name} loop"
        return replaced(site, (replace(plain, directives=(*directives, *loop.directives)),), verdict, words)

    @staticmethod
    def _verdicts(site: Site, constructs: list[Node], found: Verdict) -> Iterator[Verdict]:
        body = site.loop.body
        if any(
            openmp.has_clause(openmp.directives_of(it)[0], "lastprivate", "linear", "ordered")
            for it in constructs
        ):
            yield refused("a lastprivate, linear or ordered clause is for the loop that it is on")
        if rounds_by_team(body):
            why = "it would reorder a floating-point reduction, and the check states no tolerance"
            yield Verdict(reorders=True) if site.allowances.reorder else refused(why)
        # A guard knows only the elements that the loop's own text uses.
        needed = [it for it in found.assumptions if not isinstance(it, Holds)]
        for call in threaded_calls(body) if needed else ():
            yield unproven(
                f"it needs that {sentences(needed)[0]}, and the patch cannot test that for {call.name}"
            )


def _own_variables(site: Site, constructs: list[Node]) -> tuple[Variable, ...]:
    """The private variables that the loop uses nowhere else, and that can simply stay private.

    Any other copy must be as good as the variable itself, which then takes its place.
    """
    everywhere = list(mentions((site.loop,)))
    covered: dict[Variable, set[int]] = {}
    for construct in constructs:
        directive, used = openmp.directives_of(construct)[0], list(mentions((construct,)))
        private, copied = (site.names(directive, it) for it in ("private", "firstprivate"))
        by_name = read_by_name((construct,))
        for mention in (it for it in used if it.reference.variable.name in private | copied):
            variable, path = mention.reference.variable, mention.reference.path
            name, is_global = variable.name, variable.storage not in (Storage.LOCAL, Storage.ARGUMENT)
            if name in copied:
                if mention.writes and (
                    mention.direct or variable.type.kind is not Kind.POINTER or site.flow.fortran
                ):
                    raise RefusalError(f"each thread changes its own copy of {name}")
            elif variable.type.kind is Kind.RECORD or (
                site.flow.fortran and any(isinstance(it, Field) for it in path)
            ):
                raise RefusalError(f"the private {name} may get initial values each time that threads start")
            elif (mention.hidden and is_global) or (site.flow.fortran and variable.key in by_name):
                raise RefusalError(f"a routine that it calls may use {name}, and not the private copy")
            elif (
                site.flow.fortran
                and mention.hidden
                and mention.writes
                and variable.type.kind is Kind.POINTER
                and not path
            ):
                raise RefusalError(f"each thread allocates its own {name}")
            else:
                covered.setdefault(variable, set()).add(id(mention.reference))
    own = []
    for variable, inside in covered.items():
        if all(id(it.reference) in inside for it in everywhere if it.reference.variable.key == variable.key):
            own.append(variable)
        elif any(
            not isinstance(it, Loop) or site.flow.read_after(variable, it)
            for it in constructs
            if variable.name in site.names(openmp.directives_of(it)[0], "private")
        ):
            raise RefusalError(f"{variable.name} is private inside, and has another value outside")
    return tuple(own)
