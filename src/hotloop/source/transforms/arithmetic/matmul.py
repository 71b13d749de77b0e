"""A Fortran nest that multiplies two matrices becomes MATMUL, whose library version suits the processor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, parts
from hotloop.source.analysis.nests import levels, placed_runs
from hotloop.source.analysis.operations import FLOATING, fixed_value
from hotloop.source.frontends.fortran.lowering.sections import new_range
from hotloop.source.ir.expressions import Call, Expression, Field, Index, Operation, Reference
from hotloop.source.ir.loops import Assign, Bounds, Loop, Node
from hotloop.source.ir.ranges import identity
from hotloop.source.legality.preconditions import counts_up, indices_die, may_trap, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import UNNAMED, written_types


@dataclass(frozen=True)
class MatrixProduct:
    """`result(i, j)` gets the sum over `k` of `left(i, k) * right(k, j)`."""

    result: Reference
    left: Reference
    right: Reference
    total: Reference
    """Where the nest sums: in the result, or in a scalar."""
    adds: bool
    """To what the result held before."""
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class Matmul(Transform):
    verb = "matmul"

    def apply(self, site: Site) -> Rewritten:
        product = matrix_product(site)
        if product is None:
            raise RefusalError("it is no plain product of two matrices")
        verdict = required(_verdicts(site, product))
        bounds = {it.bounds.index.key: it.bounds for it in product.loops if it.bounds}
        result, left, right = (_section(it, bounds) for it in (product.result, product.left, product.right))
        value: Expression = Call("matmul", (left, right), result.type, effects=(), intrinsic=True)
        value = Operation("+", (result, value), result.type) if product.adds else value
        comment = "The library's product is blocked and vectorised for this processor."
        return replaced(site, (Assign(result, value, site.loop.span.anchor, comment=comment),), verdict)


def matrix_product(site: Site) -> MatrixProduct | None:
    """By the syntax alone: three loops in any order around the update, or the sum's loop innermost."""
    loops = tuple(it.loop for it in levels((site.nest,)))
    runs = [run for run, _ in placed_runs((site.nest,))]
    nodes = [it for run in runs for it in run.nodes if isinstance(it, Assign)]
    deepest = [run for run in runs if len(run.loops) == len(loops) == 3]
    if len(deepest) != 1 or not len(nodes) == len(runs) == sum(len(it.nodes) for it in runs):
        return None
    update = nodes[runs.index(deepest[0])]
    if (factors := _factors(update)) is None:
        return None
    total = result = update.target
    if len(nodes) > 1:
        start, *stores = (it for it in nodes if it is not update)
        is_reset = _same(start.target, total) and fixed_value(start.value) == 0 and nodes[1] is update
        is_stored = [_same(it.value, total) for it in stores] == [True] * (not total.path)
        if not (is_reset and is_stored and all(len(it.loops) == 2 for it in runs if it is not deepest[0])):
            return None
        result = stores[0].target if stores else total
    keys = [it.bounds.index.key for it in loops if it.bounds]
    for left, right in (factors, factors[::-1]):
        match [_indices(it, keys) for it in (result, left, right)]:
            case [[i, j], [row, k], [inner, column]] if (row, inner, column) == (i, k, j) and len(
                {i, j, k}
            ) == 3:
                if len(nodes) == 1 or k == keys[2]:
                    return MatrixProduct(result, left, right, total, len(nodes) == 1, loops)
    return None


def _same(a: Expression, b: Expression) -> bool:
    return identity(a) == identity(b)


def _factors(update: Node) -> tuple[Reference, Reference] | None:
    match update:
        case Assign(target, Operation("+", operands)):
            for own, other in (operands, operands[::-1]):
                match other:
                    case Operation("*", (Reference() as a, Reference() as b)) if _same(own, target):
                        return a, b
    return None


def _indices(element: Reference, keys: list[str]) -> list[str] | None:
    """Those of the nest that are its subscripts, from the contiguous one. None if one is in an expression."""
    found = []
    for step in (it.value for it in reversed(element.path) if isinstance(it, Index)):
        read = {it.reference.variable.key for it in parts(step) if isinstance(it, Mention)}
        if isinstance(step, Reference) and not step.path and step.variable.key in keys:
            found.append(step.variable.key)
        elif not read.isdisjoint(keys) or any(not isinstance(it, Mention) for it in parts(step)):
            return None
    return found


def _holder(element: Reference) -> Reference:
    """The record of which it is a component, or else the variable."""
    last = max((n for n, it in enumerate(element.path) if isinstance(it, Field)), default=0)
    return replace(element, path=element.path[:last])


def _verdicts(site: Site, product: MatrixProduct) -> Iterator[Verdict]:
    arrays = product.result, product.left, product.right
    if not site.allowances.reorder:
        yield refused("MATMUL sums in another order, and the check states no tolerance")
    if (site.compilation and not site.gnu) or {"-Ofast", "-fstack-arrays"}.intersection(site.style.options):
        yield refused("the compiler may put a copy of the result on the stack")
    if any(openmp.inside((site.loop,))) or any("simd" in it.words for it in openmp.around(site.placed)):
        yield refused("a directive ties the loops to their present form")
    yield preconditions(site)
    yield from indices_die(site, product.loops)
    types = {name for it in (*arrays, product.total) for name in written_types(site, it)}
    if len(types) != 1 or UNNAMED in types or any(it.type.kind not in FLOATING for it in arrays):
        yield refused("the matrices are not all of one floating-point type")
    for loop in product.loops:
        assert loop.bounds
        ends = loop.bounds.first, loop.bounds.limit
        if not counts_up(site, loop) or site.analysis.counter(loop).varies or any(map(may_trap, ends)):
            yield refused(f"the {loop.bounds.index.name} loop is not the same plain count throughout")
    for array in arrays:
        subscripted = any(isinstance(it, Index) for it in _holder(array).path)
        named = array.span and site.style.folded(site.style.text_of(array.span)).startswith(
            array.variable.name
        )
        if may_trap(_holder(array)) or subscripted or not named:
            yield refused(f"a section of {array.variable.name} cannot be written before the loops")
    places = {id(it.reference): it.place.shape for it in site.analysis.uses}
    inputs = {places.get(id(it)) for it in arrays[1:]}
    if any(
        it.separation or {it.first.place.shape, it.second.place.shape} & inputs
        for it in site.analysis.dependences
    ):
        yield refused("the result may overlap a factor")
    if not product.total.path and site.flow.read_after(product.total.variable, site.loop):
        yield refused(f"{product.total.variable.name} may be read after the loops")
    yield Verdict(reorders=True)


def _section(element: Reference, bounds: dict[str, Bounds]) -> Reference:
    def swept(step: Index) -> Index:
        own = bounds.get(step.value.variable.key) if isinstance(step.value, Reference) else None
        return Index(new_range(own.first, own.limit)) if own else step

    return replace(
        element, path=tuple(swept(it) if isinstance(it, Index) else it for it in element.path), span=None
    )
