"""A value that depends only on the index of an inner loop is worked out once for each, before the nest."""

from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.operations import FUNCTION, cycles_of
from hotloop.source.ir.editing import copied, descendants, read_of, substituted, with_value
from hotloop.source.ir.expressions import Call, Expression, Index, Kind, Literal, Reference, Type, Variable
from hotloop.source.ir.loops import Assign, Block, Bounds, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import INT, Linear, combined, identity
from hotloop.source.legality.invariants import (
    Invariant,
    Invariants,
    depends_on,
    header_of,
    is_read_in,
    require_room_before,
)
from hotloop.source.legality.openmp.stack import LARGEST_COPY
from hotloop.source.legality.preconditions import counts_up
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Holds, Verdict, assumed, listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.hoist import without
from hotloop.source.transforms.arithmetic.temporaries import name_for, sharing, temporary

_LONGEST = 4096
_MOST_TABLES = 8


@dataclass(frozen=True)
class Tabulate(Transform):
    """At the outer loop. Makes that loop."""

    verb = "tabulate"
    inner: int
    """Which of the loops inside it, in the order of the text."""

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        inner, anchor = inner_loops(site)[self.inner], site.loop.span.anchor
        found, bounds = tabulable(site, inner), inner.bounds
        if not (found and bounds):
            raise RefusalError("no call depends only on the inner index")
        values = {identity(it.at.value): it.at.value for it in found}
        width = Linear.of(bounds.limit) - Linear.of(bounds.first) + int(bounds.comparison == "<=")
        length, fits = _length(bounds, width, [it.type for it in values.values()])
        verdict = required([*_fillable(site, inner), fits, *(it.verdict for it in found)])
        subscript = Index((Linear.of(bounds.index) - Linear.of(bounds.first)).expression())
        elements: dict[str, Reference] = {}
        for key, value in values.items():
            table = _table(site, value, bounds, length, [it.variable.name for it in elements.values()])
            elements[key] = Reference(table, (subscript,), value.type)
        needed = {id(it.node) for own in found for it in own.definitions}
        definitions = [it for it in walk(site.loop.body) if id(it) in needed]
        stores = (Assign(elements[key], value, anchor) for key, value in values.items())
        own = replace(bounds, declares=True) if site.worksharing and not site.flow.fortran else bounds
        fill = Loop(own, (*map(copied, definitions), *stores), anchor, anchor)
        reading = without(inner, set(), {id(it.at.value): elements[identity(it.at.value)] for it in found})
        loop = substituted(site.loop, lambda part: reading if part is inner else None)
        tables = [it.variable for it in elements.values()]
        loop = sharing(site, _without_dead(loop, definitions), tables)
        names = listed([it.name for it in tables])
        comment = f"These values depend only on {bounds.index.name}, so each is worked out once."
        scope = Block((*(Declare(it, None, anchor) for it in tables), fill, loop), anchor, comment=comment)
        return replace(replaced(site, (scope,), verdict, f" {names}"), made=(loop,))


def inner_loops(site: Site) -> list[Loop]:
    return [it for it in walk(site.loop.body) if isinstance(it, Loop) and not (it.implicit or it.kind)]


def tabulable(site: Site, inner: Loop) -> list[Invariant]:
    """Those that cost more than reading a table does."""
    if not inner.bounds:
        return []
    found = Invariants(site, inner).costly()
    own = [it for it in found if cycles_of(it.at.value) >= FUNCTION and depends_on(it, inner.bounds.index)]
    return own[:_MOST_TABLES]


def _length(bounds: Bounds, width: Linear, types: list[Type]) -> tuple[int, Verdict]:
    """The tables lie on the stack."""
    sizes = [it.size or 8 for it in types]
    most = min(_LONGEST, LARGEST_COPY // max(sum(sizes), 2 * max(sizes)))
    most = 1 << (most.bit_length() - 1)
    count = width.expression()
    today = _today(width)
    if today is not None and not 0 < today <= most:
        raise RefusalError(f"a table of {today} values would be too large for the stack")
    if not width.terms:
        return width.constant, PROVEN
    sentence = f"the {bounds.index.name} loop has at most {most} iterations"
    return most, assumed(Holds(sentence, combined("<=", count, Literal(most, INT))))


def _today(width: Linear) -> int | None:
    terms = [factor * int(it.value.value) for it, factor in width.terms if isinstance(it.value, Literal)]
    return width.constant + sum(terms) if len(terms) == len(width.terms) else None


def _fillable(site: Site, inner: Loop) -> list[Verdict]:
    """A loop with the same header may run before the nest."""
    bounds = inner.bounds
    assert bounds
    name = bounds.index.name
    ends = [Invariants(site).of(header_of(site, inner, it)) for it in (bounds.first, bounds.limit)]
    if None in ends or not counts_up(site, inner) or site.analysis.counter(inner).varies:
        raise RefusalError(f"the {name} loop is not the same plain count in every iteration")
    flow = site.flow
    if not bounds.declares and (
        flow.read_after(bounds.index, site.loop) or not flow.set_before_use(bounds.index, site.loop)
    ):
        raise RefusalError(f"the index {name} may be read outside its loop")
    require_no_recursion(site)
    return [it.verdict for it in ends if it]


def require_no_recursion(site: Site) -> None:
    routine = site.view.routine
    called = [it for it in calls(routine.body) if isinstance(it, Call)]
    if any(it.stack is None or it.name == routine.name for it in called):
        raise RefusalError(f"{routine.name} may call itself, and each call would put the table on the stack")


def _table(site: Site, value: Expression, bounds: Bounds, length: int, taken: list[str]) -> Variable:
    element = temporary(site, value, f"{name_for(value)}_table", taken)
    model = element.typed_as and with_value(element.typed_as, bounds.index, lambda _: bounds.first)
    read = (it.variable for it in descendants(model or element.like) if isinstance(it, Reference))
    if any(it.key in site.analysis.declared for it in read):
        raise RefusalError("the type of the table cannot be named before the loop")
    whole = Type(Kind.ARRAY, length * (value.type.size or 8), elements=length)
    if not (model or element.like):
        return replace(element, type=whole, constant=False, like=read_of(element))
    return replace(element, type=whole, constant=False, typed_as=model)


def _without_dead(loop: Loop, definitions: list[Node]) -> Loop:
    """Without the temporaries that only the tables needed."""
    for node in reversed(definitions):
        assert isinstance(node, Assign | Declare)
        variable = node.variable if isinstance(node, Declare) else node.target.variable
        own = {id(it) for it in walk(loop.body) if it.span is node.span and type(it) is type(node)}
        rest = without(loop, own, {})
        if len(own) == 1 and not is_read_in(rest.body, variable):
            loop = rest
    return loop
