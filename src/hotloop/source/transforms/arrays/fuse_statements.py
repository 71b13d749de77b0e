"""Neighbouring array statements and sums of Fortran become one loop, and their temporary arrays scalars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.frontends.fortran.lowering.sections import ONE
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import descendants, read_of, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Block, Bounds, Declare, Evaluate, Loop, Node
from hotloop.source.ir.ranges import TRUTH, Linear, combined
from hotloop.source.legality.fortran.array_statements import (
    Sweep,
    is_swept,
    may_share,
    moved,
    require_sequential,
    sweeps_of,
    type_models,
    without_sums,
)
from hotloop.source.legality.fortran.conformance import (
    WIDE,
    ArrayDimension,
    classes,
    dimensions,
    inquiry,
    starts_at_one,
)
from hotloop.source.legality.fortran.local_arrays import temporaries
from hotloop.source.legality.ordering import carried, judged
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, listed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_INDICES = "i", "j", "k", "m", "n", "ii", "jj", "kk", "element"


@dataclass(frozen=True)
class FuseStatements(Transform):
    """The site's statement and those after it. Makes the BLOCK that holds the loop."""

    verb = "fuse statements"
    count: int
    comment: str = ""

    def apply(self, site: Site) -> Rewritten:
        require_sequential(site)
        nodes = (site.node, *site.flow.following(site.node))[: self.count]
        by_node = [sweeps_of(it) for it in nodes]
        sweeps = [it for own in by_node for it in own]
        if not all(by_node) or len({len(it.ranges) for it in sweeps}) != 1:
            raise RefusalError("they are not all array statements or sums of one rank")
        _require_own_names(site, sweeps)
        scalars = temporaries(site, nodes, sweeps)
        verdicts = [
            *one_configuration(site, *(it.span for it in nodes)),
            *_deferred(site, nodes, by_node),
            *_same_sums(site, sweeps),
        ]
        loops: list[Bounds] = []
        for number in range(len(sweeps[0].ranges)):
            leader, conditions = _leader(site, sweeps, number, scalars)
            name = site.fresh(*_INDICES, taken=[it.index.name for it in loops])
            model = (
                Variable("", "", INTEGER)
                if leader.is_short
                else Variable("", "", WIDE, specifier=WIDE.spelling)
            )
            loops.append(Bounds(_local(site, name, model), leader.first, "<=", leader.last, ONE))
            verdicts += map(assumed, conditions)
        passed = [Linear.of(it.index) - Linear.of(it.first) for it in loops]
        work: list[Node] = [_elementwise(it, passed, scalars) for it in sweeps]
        totals = _accumulators(site, nodes, by_node)
        after = tuple(
            substituted(it, lambda part: totals.get(id(part))) for it in nodes if isinstance(it, Assign)
        )
        verdict = required([*verdicts, *_independent(site, nodes, loops, work, scalars, after)])
        anchor = site.node.span.anchor
        body = (
            _added(totals[id(sweep.total)], it) if sweep.total else it
            for sweep, it in zip(sweeps, work, strict=True)
        )
        declared = (
            *(Declare(it.index, None, anchor) for it in loops),
            *(Declare(it, None, anchor) for it in scalars.values()),
            *(Declare(it.variable, Literal(0, INTEGER), anchor) for it in totals.values()),
        )
        comment = self.comment or _reason(len(totals), [it.name for it in scalars.values()])
        block = Block((*declared, _nest(site, loops, tuple(body))[-1], *after), anchor, comment=comment)
        lines = dict.fromkeys((nodes[0].span.line, nodes[-1].span.end_line))
        words = "" if self.comment else f" in line{'s' * (len(lines) > 1)} {' to '.join(map(str, lines))}"
        return Rewritten(site.view.spliced(nodes, (block,)), verdict, words, (block,))


def _reason(sums: int, dropped: Sequence[str]) -> str:
    if dropped:
        return f"One pass over the arrays, with no array for {listed(dropped)}."
    return (
        "The sums overlap in one loop, and each keeps its order." if sums > 1 else "One pass over the arrays."
    )


def _local(site: Site, name: str, model: Variable) -> Variable:
    key = f"{name}#{site.node.span.start}"
    return replace(model, name=name, key=key, storage=Storage.LOCAL, escapes=False, target=False)


def _require_own_names(site: Site, sweeps: Sequence[Sweep]) -> None:
    """An element is written anew, by the name of its variable."""
    in_construct = any(isinstance(it, Block) and not it.directives for it in site.ancestors)
    for use in (it.reference for sweep in sweeps for it in (*sweep.uses, *sweep.bounds)):
        name, span = use.variable.name, use.span
        written = site.style.after(span.start).text.lower() if span and is_swept(use) else name
        if not name.isidentifier() or (span and not span.editable) or (written != name and not in_construct):
            raise RefusalError(f"a macro or another name hides {name}")


def _deferred(site: Site, nodes: Sequence[Node], by_node: Sequence[list[Sweep]]) -> Iterator[Verdict]:
    """Assignments to scalars move behind the loop, and all bounds are worked out before it."""
    for (node, own), (later, theirs) in combinations(zip(nodes, by_node, strict=True), 2):
        bounds = [it for sweep in theirs for it in sweep.bounds]
        if isinstance(node, Assign):
            ours = list(mentions((without_sums(node),)))
            others = [*bounds, *(it for sweep in theirs for it in sweep.uses)]
        else:
            ours, others = own[0].uses, bounds
        for a in ours:
            for b in others:
                if (a.writes or b.writes) and may_share(site, a.reference, b.reference):
                    name = (a if a.writes else b).reference.variable.name
                    yield refused(f"lines {node.span.line} and {later.span.line} must use {name} in turn")


def _same_sums(site: Site, sweeps: Sequence[Sweep]) -> Iterator[Verdict]:
    """gfortran adds the terms of SUM and DOT_PRODUCT to 0 in order. Others compensate, or split the sum."""
    if any(it.total for it in sweeps) and site.compilation and not site.gnu:
        why = "this compiler may add up a SUM in another order than a loop does, and the check states no tolerance"
        yield Verdict(reorders=True) if site.allowances.reorder else refused(why)


def _leader(
    site: Site, sweeps: Sequence[Sweep], number: int, scalars: dict[str, Variable]
) -> tuple[ArrayDimension, list[Holds]]:
    """The dimension that the loop goes through, and the tests that all others are as long."""

    def best(found: Sequence[ArrayDimension]) -> ArrayDimension:
        lasting = [it for it in found if not (it.array and it.array.key in scalars)]
        if not lasting:
            raise RefusalError("only a temporary array tells how many elements there are")
        return max(lasting, key=starts_at_one)

    def equal(a: ArrayDimension, b: ArrayDimension) -> Holds:
        one, other = (ExpressionPrinter(site.view.origins).operand(it.count).lower() for it in (a, b))
        return Holds(f"{one} equals {other}", combined("==", a.count, b.count), stage=1)

    groups, conditions = [dimensions(site.view, it, number) for it in sweeps], list[Holds]()
    for at, (sweep, (own, *others)) in enumerate(zip(sweeps, groups, strict=True)):
        if sweep.reallocates and not others:
            raise RefusalError(f"line {sweep.work.span.line} may allocate {sweep.first.variable.name} anew")
        if sweep.reallocates and sweep.first.variable.key not in scalars:
            rank = len(sweep.ranges)
            holder = replace(sweep.first, path=sweep.first.path[:-rank])
            exists = inquiry("allocated", holder, result=TRUTH)
            name = ExpressionPrinter(site.view.origins).operand(exists.arguments[0])
            value = next(it for it in classes([*groups[:at], others]) if others[0] in it)
            conditions += Holds(f"{name} is allocated", exists, stage=0), equal(own, best(value))
    leaders = [best(it) for it in classes(groups)]
    leader = max(leaders, key=starts_at_one)
    conditions += (equal(it, leader) for it in leaders if it is not leader)
    is_short = any(it.is_short for own in classes(groups) if leader in own for it in own)
    return replace(leader, is_short=True) if is_short else leader.widened(), conditions


def _elementwise(sweep: Sweep, passed: Sequence[Linear], scalars: dict[str, Variable]) -> Node:
    """The text of a reference spells its sections, so it is written anew."""

    def anew(part: object) -> Expression | None:
        if not isinstance(part, Reference):
            return None
        if part.variable.key in scalars and part.type.kind is Kind.ARRAY:
            raise RefusalError(f"a subscript needs the bounds of {part.variable.name}")
        if part.variable.key in scalars:
            return read_of(scalars[part.variable.key])
        if not indices.intersection(it.variable.key for it in descendants(part) if isinstance(it, Reference)):
            return part
        path = (Index(substituted(it.value, anew)) if isinstance(it, Index) else it for it in part.path)
        return replace(part, path=tuple(path), span=None)

    indices = {term.key for it in passed for term, _ in it.terms[:1]}
    return substituted(moved(sweep.work, sweep.ranges, passed), anew)


def _accumulators(site: Site, nodes: Sequence[Node], by_node: Sequence[list[Sweep]]) -> dict[int, Reference]:
    found: dict[int, Reference] = {}
    for node, sweeps in zip(nodes, by_node, strict=True):
        for total in (it.total for it in sweeps if it.total):
            assert isinstance(node, Assign)
            taken = [it.variable.name for it in found.values()]
            name = site.fresh(f"{node.target.variable.name[:24]}_sum", taken=taken)
            found[id(total)] = read_of(_local(site, name, _typed_like(total)))
    return found


def _typed_like(total: Call) -> Variable:
    terms = tuple(it for it in total.arguments if it.type.kind is not Kind.LOGICAL)
    first, *others = type_models(Operation("*", terms, total.type))
    if isinstance(first, Reference) and not others:
        return Variable("", "", total.type, like=first)
    named = (
        read_of(it.variable)
        if isinstance(it, Reference) and not any(isinstance(step, Field) for step in it.path)
        else it
        for it in (first, *others)
    )
    return Variable("", "", total.type, typed_as=Operation("list", tuple(named), total.type))


def _added(total: Reference, work: Node) -> Node:
    def change(term: object) -> Assign | None:
        if not isinstance(term, Evaluate):
            return None
        return Assign(total, Operation("+", (total, term.value), total.type), term.span)

    return substituted(work, change)


def _nest(site: Site, loops: Sequence[Bounds], body: tuple[Node, ...]) -> list[Loop]:
    """Its loops, the innermost first."""
    anchor, found = site.node.span.anchor, list[Loop]()
    for bounds in loops:
        found.append(Loop(bounds, (found[-1],) if found else body, anchor, replace(anchor, editable=True)))
    return found


def _independent(
    site: Site,
    nodes: tuple[Node, ...],
    loops: Sequence[Bounds],
    work: Sequence[Node],
    scalars: dict[str, Variable],
    after: tuple[Node, ...],
) -> Iterator[Verdict]:
    """Each statement was done for all elements before the next began, so no element may need another's result."""
    private = (Declare(it, None, site.node.span.anchor) for it in scalars.values())
    nest = _nest(site, [replace(it, declares=True) for it in loops], (*private, *work))
    view = site.view.spliced(nodes, (nest[-1], *after))
    for probe in (Site(view, it) for it in reversed(nest)):
        for it in carried(probe):
            yield refused(it.cause) if it.cause else judged(probe, it, commutes=False)
