"""Scalar replacement: a scalar stands in for an element that an innermost loop uses over and over."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.directions import vectors
from hotloop.source.analysis.dependence.mentions import calls, expressions_of, mentions
from hotloop.source.analysis.dependence.places import Place, nested
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import descendants, read_of, substituted
from hotloop.source.ir.expressions import Field, Index, Kind, Operation, Reference, Storage, Variable
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Loop, Node
from hotloop.source.ir.ranges import Linear, Range, combined, follows
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import counts_up, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class _Scalar:
    variable: Variable
    element: Reference
    uses: list[Use]
    hoisted: bool
    """The element is the same in every iteration, so the scalar outlives them."""


@dataclass(frozen=True)
class ScalarReplacement(Transform):
    """Makes the loop."""

    verb = "scalar-replacement"

    def apply(self, site: Site) -> Rewritten:
        required([preconditions(site)])
        loop, anchor = site.loop, site.loop.span.anchor
        straight = all(isinstance(it, Assign | Declare) for it in loop.body)
        if (
            loop.directives
            or not straight
            or any(it.effects != () for it in calls(loop.body))
            or not counts_up(site, loop)
        ):
            raise RefusalError("it is no plain loop over assignments")
        scalars = list(_scalars(site))
        if not scalars:
            raise RefusalError("no element is used over and over")
        doubts = (judged(site, it, commutes=False) for it in site.analysis.dependences if not it.certain)
        verdict = required([preconditions(site), *doubts, *indices_die(site, [loop])])
        by_use = {id(use.reference): read_of(it.variable) for it in scalars for use in it.uses}
        body = substituted(loop.body, lambda part: by_use.get(id(part)))

        def around(nodes: tuple[Node, ...], hoisted: bool) -> tuple[Node, ...]:
            own = [it for it in scalars if it.hoisted == hoisted]
            stores = (
                Assign(it.element, read_of(it.variable), anchor) for it in own if not it.variable.constant
            )
            return (*(Declare(it.variable, it.element, anchor) for it in own), *nodes, *stores)

        inner = replace(loop, body=around(body, False))
        new = around((inner,), True)
        if len(new) > 1 and _may_be_empty(site):
            entered = combined(site.bounds.comparison, site.bounds.first, site.bounds.limit)
            new = (Branch((Arm(entered, new),), anchor),)
        elif len(new) > 1:
            new = (Block(new, anchor),)
        return replace(replaced(site, new, verdict), made=(inner,))


def _may_be_empty(site: Site) -> bool:
    tiles = (
        it.bounds for it in site.ancestors if isinstance(it, Loop) and it.bounds and it.bounds.index.like
    )
    given = [constraint for it in tiles for constraint in Range.of(it).constraints(it.index)]
    own = Range.of(site.bounds)
    widths: list[Linear] = [last - first for first in own.lower for last in own.upper]
    return not all(follows(it, given) for it in widths)


def _scalars(site: Site) -> Iterator[_Scalar]:
    uses = [use for use in site.analysis.uses if not use.implied]
    by_place: dict[Place, list[Use]] = defaultdict(list)
    for use in uses:
        if use.node is not site.loop:
            by_place[use.place].append(use)
    taken: list[str] = []
    for place, own in by_place.items():
        hoisted = not any(it.varies for it in place.subscripts)
        repeated = len({id(use.node) for use in own}) > 1 and not own[0].writes
        element = _element(site, own) if hoisted or repeated else None
        if (
            element
            and _always_used(own)
            and not any(_meets(own, it, hoisted) for it in uses if it not in own)
        ):
            taken.append(name := site.fresh(_name_for(element), taken=taken))
            constant = not any(use.writes for use in own)
            variable = Variable(
                name, f"{name}#held", element.type, Storage.LOCAL, None, False, constant, like=element
            )
            yield _Scalar(variable, element, own, hoisted)


def _name_for(element: Reference) -> str:
    """`a[i + 1][k]` is `a_i1k`."""
    fields = [it.name for it in element.path if isinstance(it, Field) and it.name.isidentifier()]
    array = (fields[-1] if fields and element.variable.name == "this" else element.variable.name).strip("_")
    picks = ""
    for subscript in (Linear.of(it.value) for it in element.path if isinstance(it, Index)):
        for term, _ in subscript.terms:
            picks += "".join(it.variable.name for it in descendants(term.value) if isinstance(it, Reference))
        picks += f"{'m' * (subscript.constant < 0)}{abs(subscript.constant) or ''}"
    return f"{array.lower()}_{picks[:16] or 'value'}"


def _element(site: Site, own: list[Use]) -> Reference | None:
    """None unless each use is an element whose text means the same before the body as in it."""
    place, kind = own[0].place, own[0].type.kind
    references = [use.reference for use in own if use.reference]
    if (
        len(references) < len(own)
        or not place.subscripts
        or place.wanders
        or any(it.erratic for it in place.subscripts)
    ):
        return None
    # An integer that is only read may be a subscript of another held element.
    if kind is not Kind.REAL and not (kind is Kind.INTEGER and any(use.writes for use in own)):
        return None
    element = min(references, key=lambda it: not (it.span and it.span.editable and it.addressable))
    changed = site.flow.sequence(site.loop.body).changed - {element.variable.key}
    names = {
        it.reference.variable.name for it in mentions(site.loop.body) if it.reference.variable.key in changed
    }
    names |= {it.variable.name for it in site.loop.body if isinstance(it, Declare)}
    written = (
        {it.text for it in site.style.between(element.span.start, element.span.end)}
        if element.span and element.span.editable
        else set()
    )
    picks = {it.variable.key for it in descendants(element) if isinstance(it, Reference)}
    addressed = any(
        it.addressed and it.reference.variable.key == element.variable.key for it in mentions(site.loop.body)
    )
    return None if picks & changed or names & written or addressed else element


def _always_used(own: list[Use]) -> bool:
    """An element that only one arm of a choice uses need not exist."""

    def uses_always(value: object, reference: Reference | None) -> bool:
        if isinstance(value, Operation):
            chooses = value.operator in ("?:", "&&", "||")
            return any(uses_always(it, reference) for it in value.operands[: 1 if chooses else None])
        return value is reference or any(uses_always(it, reference) for it in getattr(value, "arguments", ()))

    return any(
        (isinstance(use.node, Assign) and use.reference is use.node.target)
        or any(uses_always(it, use.reference) for it in expressions_of(use.node))
        for use in own
    )


def _meets(own: list[Use], other: Use, hoisted: bool) -> bool:
    """Another name, or another scalar, may stand for the same element while the scalar does."""
    ours = next((use for use in own if use.writes), own[0])
    if not (ours.writes or other.writes) or not nested(ours.place.shape, other.place.shape):
        return False
    equations = meeting(ours, other).equations
    if any((a - b).constant and not (hoisted and a.varies) for a, b in equations):
        return False
    found = vectors(ours, other, equations, 1)
    return bool(found) if hoisted else (0,) in found
