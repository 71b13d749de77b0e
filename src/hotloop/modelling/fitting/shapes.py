"""The shape that a taint result allows a region's formula."""

from collections.abc import Sequence

from hotloop.modelling.fitting.space import Shape
from hotloop.results.modelling.models import TOTAL
from hotloop.results.modelling.taint import Taint, product, simplest


def shape_of(taint: Taint, region: str, parameters: Sequence[str]) -> Shape | None:
    """For a function, or a call path that ends in one. None if the result does not cover it.

    A file does not say whether its values include callees, so the shape allows for them.
    """
    last = region.rpartition("->")[2].strip()
    spellings = (last, last.partition("(")[0].strip(), *last.partition("(")[0].split()[-1:])
    name = next(filter(None, map(taint.function_of, spellings)), None)
    if name and not taint.functions[name].unknown:
        terms, switches = taint.functions[name].total, taint.functions[name].switches
    elif region == TOTAL:
        terms, switches = taint.terms, tuple(name for branch in taint.branches for name in branch.parameters)
    else:
        return None
    unseen = [name for name in parameters if name not in taint.parameters or name in taint.lost]
    return Shape.of(product(terms, simplest([(*switches, *unseen)])))
