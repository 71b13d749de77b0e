"""A proof takes a named constant for unknown. Where that fails, the patch can test for today's value."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from hotloop.source.analysis.dependence.assumptions import NoRepeats
from hotloop.source.ir.expressions import Literal
from hotloop.source.ir.loops import Loop
from hotloop.source.ir.ranges import INT, combined
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, weakest

_MOST_CONSTANTS = 8


@lru_cache(maxsize=4)
def with_constants_pinned(site: Site) -> tuple[Site, Verdict] | None:
    """The site with the fewest constants at today's values that give the same dependences as all of them."""
    if not isinstance(site.node, Loop) or not 0 < len(constants := dict(_constants(site))) <= _MOST_CONSTANTS:
        return None

    def pinned(names: frozenset[str]) -> Site:
        return Site(replace(site.view, pinned=names, earlier=site.flow), site.node)

    names = frozenset(constants)
    best = pinned(names)
    if _outline(best) == _outline(site):
        return None
    for name in sorted(constants):
        if _outline(fewer := pinned(names - {name})) == _outline(best):
            names, best = names - {name}, fewer
    values = (constants[name] for name in sorted(names))
    return best, weakest(
        assumed(Holds(f"{it.name} is {it.value}", combined("==", it, Literal(it.value, INT))))
        for it in values
    )


def _constants(site: Site) -> Iterator[tuple[str, Literal]]:
    values = [it for use in site.analysis.uses for it in use.place.subscripts]
    values += [it for counter in site.analysis.counters.values() for it in counter.conditions]
    literals = [symbol.expression for value in values for symbol in value.symbols()]
    literals += [it.loop.bounds.step for it in site.analysis.counters.values() if it.loop.bounds]
    return (
        (it.name, it) for it in literals if isinstance(it, Literal) and it.name and isinstance(it.value, int)
    )


def _outline(site: Site) -> object:
    """What no guard could excuse."""
    analysis = site.analysis
    found = {
        (it.first.run.number, it.second.run.number, it.first.place.shape, vector, it.certain)
        for it in analysis.dependences
        if it.certain or it.separation is None or isinstance(it.separation, NoRepeats)
        for vector in it.vectors
    }
    return found, [it.sign for it in analysis.counters.values()], len(analysis.temporaries)
