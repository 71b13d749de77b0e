"""What each region's time may depend on, by a taint result."""

from collections.abc import Collection, Iterable

from hotloop.modelling.measurement.regions import REST
from hotloop.results.modelling.taint import Taint, Terms, product, simplest


def _under(taint: Taint, names: Iterable[str], stopping_at: Collection[str] = ()) -> list[str]:
    found = [name for name in dict.fromkeys(names) if name in taint.functions]
    for name in found:
        found += [
            callee
            for callee in taint.functions[name].callees
            if callee not in found and callee not in stopping_at and callee in taint.functions
        ]
    return found


def regions_with_loops(taint: Taint, regions: Collection[str]) -> set[str]:
    """The others can spend their time only in libraries, as a wrapper of `memcpy` or `free` does."""
    looping = {loop.function for loop in taint.loops if loop.trips}
    return {region for region in regions if looping.intersection(_under(taint, [region], regions))}


def region_terms(taint: Taint, regions: Collection[str]) -> dict[str, Terms]:
    """A region answers for the functions under it that are not timed themselves.

    Nothing is known of a function whose loops never ran, or of a lost parameter, so those may be anything.
    """
    everything = simplest([[name for name, found in taint.parameters.items() if found.status != "unused"]])
    switched: dict[str, set[str]] = {}
    for branch in taint.branches:
        sides = _under(taint, (name for side in branch.sides for name in side))
        for name in (branch.function, *sides):
            switched.setdefault(name, set()).update(branch.parameters)

    def of_function(name: str) -> Terms:
        function = taint.functions[name]
        own = simplest([*function.total_own, *function.called])
        return widened(own, switched.get(name, ()))

    def of_region(region: str) -> Terms:
        if region not in taint.functions or (
            taint.functions[region].unknown and not taint.functions[region].calls
        ):
            return everything
        terms = simplest(term for name in _under(taint, [region], regions) for term in of_function(name))
        return widened(terms, taint.lost)

    ranks = simplest([[taint.ranks_parameter] if taint.ranks_parameter else []])
    return {**{region: of_region(region) for region in regions}, REST: ranks if regions else taint.terms}


def widened(terms: Terms, names: Iterable[str]) -> Terms:
    """With further parameters as factors of every term."""
    return product(terms, simplest([names]))
