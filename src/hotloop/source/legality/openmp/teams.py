"""What it takes for one team to stand in for all those that a loop starts."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.emit.directives import spelled
from hotloop.source.ir.loops import Clause, Declare, Directive, Loop, walk
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

_OF_THE_TEAM = {"num_threads", "proc_bind"}


def team_clauses(site: Site, directives: Sequence[Directive], settled: Set[str]) -> tuple[Clause, ...]:
    """For the new team. Refuses the clauses that it cannot take, and that are not `settled` by the caller."""
    found = set()
    for directive in directives:
        for clause in directive.clauses:
            is_default = clause.name == "default" and "private" not in clause.argument
            if not (is_default or clause.name in settled or _is_steady(site, directive, clause)):
                raise RefusalError(
                    f"`{spelled(clause)}` at line {directive.span.line} is for that region alone"
                )
        found.add(tuple(Clause(it.name, it.argument) for it in directive.clauses if it.name in _OF_THE_TEAM))
    if len(found) > 1:
        raise RefusalError("its regions ask for different teams")
    return next(iter(found), ())


def with_only(site: Site, directive: Directive, names: Set[str]) -> Directive:
    """With these of its clauses. One that loses any is written anew, so that no empty line is left of it."""
    kept = tuple(it for it in directive.clauses if it.name in names)
    if kept == directive.clauses:
        return directive
    for clause in (it for it in kept if not _is_written(site, directive, it)):
        raise RefusalError(f"a macro writes the {clause.name} clause at line {directive.span.line}")
    return replace(directive, clauses=kept, span=directive.span.anchor)


def _is_written(site: Site, directive: Directive, clause: Clause) -> bool:
    ours, all_ = (
        set(re.findall(r"\w+", it.lower())) for it in (spelled(clause), site.style.text_of(directive.span))
    )
    return ours <= all_


def _is_steady(site: Site, directive: Directive, clause: Clause) -> bool:
    """It is a numeral, a keyword or a variable that the loop leaves alone, and no macro writes it."""
    name, loop = site.style.folded(clause.argument), site.loop
    changed = {it.reference.variable.name for it in mentions((loop,)) if it.writes or it.addressed}
    changed |= {it.variable.name for it in walk(loop.body) if isinstance(it, Declare)}
    changed |= {it.bounds.index.name for it in walk((loop,)) if isinstance(it, Loop) and it.bounds}
    known = all(it.effects is not None for it in calls((loop,)))
    return (
        clause.name in _OF_THE_TEAM
        and bool(re.fullmatch(r"\w+", name))
        and name not in changed
        and known
        and _is_written(site, directive, clause)
    )
