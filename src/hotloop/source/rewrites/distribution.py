"""Distribution: one loop becomes several, so that the nests inside it become perfect."""

from dataclasses import replace
from itertools import pairwise

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.nests import Forest, Level, Run, placed_runs
from hotloop.source.rewrites.sites import Site


def distributed(site: Site, level: Level) -> Forest:
    """Cut wherever that is legal, inner loops first. Pieces keep their order."""
    if level.shell is None or (level.shell.directives and level is not site.nest):
        return (level,)
    body = tuple(
        piece for it in level.body for piece in (distributed(site, it) if isinstance(it, Level) else (it,))
    )
    counter = site.analysis.counter(level.loop)
    fixed = counter.depth not in counter.varies and (level is not site.nest or repeatable(site))
    cuts = [n for n in range(1, len(body)) if fixed and _separable(site, counter.depth, body[:n], body[n:])]
    return tuple(replace(level, body=body[a:b]) for a, b in pairwise([0, *cuts, len(body)]))


def repeatable(site: Site) -> bool:
    """Each piece of the loop can have a copy of its directive, if it has one."""
    directive = site.worksharing
    if directive is None:
        return True
    plain = (
        not openmp.has_clause(directive, "reduction", "firstprivate", "collapse") and directive.span.editable
    )
    adjacent = "#" not in site.dialect.text[directive.span.end : site.loop.span.start]
    return plain and adjacent and "parallel" in directive.words


def _separable(site: Site, depth: int, before: Forest, after: Forest) -> bool:
    early, late = ({run for run, _ in placed_runs(side)} for side in (before, after))
    for temporary in site.analysis.temporaries:
        if len(temporary.loops) > depth and early & set(temporary.runs) and late & set(temporary.runs):
            return False
    return not any(_goes_back(it, depth, early, late) for it in site.analysis.dependences if not it.claim)


def _goes_back(dependence: Dependence, depth: int, early: set[Run], late: set[Run]) -> bool:
    a, b = dependence.first.run, dependence.second.run
    backward = -1 if a in early and b in late else 1 if b in early and a in late else 0
    return bool(backward) and any(it[depth] == backward and not any(it[:depth]) for it in dependence.vectors)


def rejoined(forest: Forest) -> Forest:
    """Undoes the cuts between pieces that nothing else was done to."""
    joined: list[Level | Run] = []
    for item in forest:
        last = joined[-1] if joined else None
        if (
            isinstance(item, Level)
            and isinstance(last, Level)
            and last.loop is item.loop
            and untouched(last, item)
        ):
            joined[-1] = replace(last, body=last.body + item.body)
        else:
            joined.append(item)
    return tuple(replace(it, body=rejoined(it.body)) if isinstance(it, Level) else it for it in joined)


def untouched(*pieces: Level) -> bool:
    """Their own headers are as in the original."""
    return all(
        it.loop is it.shell and it.range is None and it.jam == 1 and not it.hint and not it.held
        for it in pieces
    )
