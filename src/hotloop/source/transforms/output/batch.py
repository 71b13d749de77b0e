"""A Fortran loop that writes a line in each iteration writes many in one statement."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source import openmp
from hotloop.source.analysis.effects.accesses import is_pure, statement_accesses
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.invariance import is_invariant
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.ir.editing import copied, numeral, plus, read_of, substituted
from hotloop.source.ir.expressions import (
    Expression,
    Index,
    Kind,
    Literal,
    Opaque,
    Reference,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Evaluate, Node, walk
from hotloop.source.ir.ranges import INT, Range, combined
from hotloop.source.legality.fortran.formats import Record, output_of, record_of
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.tabulate import require_no_recursion
from hotloop.source.transforms.arithmetic.temporaries import temporary

_LINES, _MOST_ITEMS = 64, 16
_ZERO, _ONE = Literal(0, INT), Literal(1, INT)
_WHY = "One statement for many lines is faster than one for each."


def own_output(nodes: tuple[Node, ...]) -> Iterator[Node]:
    """The output statements among these, and under their conditions."""
    for node in nodes:
        if output_of(node):
            yield node
        for arm in node.arms if isinstance(node, Branch) else ():
            yield from own_output(arm.body)


@dataclass(frozen=True)
class BatchOutput(Transform):
    verb = "batch"

    def apply(self, site: Site) -> Rewritten:
        loop = site.loop
        write = next(own_output(loop.body), None)
        if write is None:
            raise RefusalError("it writes nothing itself")
        record = record_of(site, write)
        _require_unobserved(site, write, record)
        verdict = required(one_configuration(site, *(it.span for it in walk((loop,)))))
        new = _as_implied_do(site, write, record) or _buffered(site, write, record)
        return replace(replaced(site, (replace(new, comment=_WHY),), verdict, " output"), made=())


def _require_unobserved(site: Site, write: Node, record: Record) -> None:
    """Nothing in the loop can tell when the lines are written, and every way out of it passes its end."""
    loop = site.loop
    if loop.kind or not loop.header.editable:
        raise RefusalError("it is no plain loop")
    if any(openmp.inside((loop,))) or any(map(openmp.directives_of, site.ancestors)):
        raise RefusalError("several threads may run it")
    if not all(map(is_pure, record.items)):
        raise RefusalError(f"an item at line {write.span.line} may have side effects")
    items = tuple(Evaluate(it, write.span) for it in record.items)
    silent = substituted(loop, lambda it: Block(items, write.span) if it is write else None)
    if statement_accesses((silent,)) is None:
        raise RefusalError("it does other input or output, or calls something that may")
    leaves = [it for it in loose_jumps(loop.body) if it.kind not in ("break", "continue")]
    if leaves or exits_of(silent.body):
        raise RefusalError("it may stop the program or jump, and the last lines would then be lost")
    if record.unit and not is_invariant(record.unit, silent, site.style.options):
        raise RefusalError(f"the unit at line {write.span.line} may change")


def _repeated(
    record: Record, items: tuple[Expression, ...], control: tuple[Expression, ...], at: Node
) -> Node:
    return Evaluate(record.statement(Opaque("implied do", implied_do=(items, control))), at.span.anchor)


def _as_implied_do(site: Site, write: Node, record: Record) -> Node | None:
    """For a loop that does nothing else. An empty list would write an empty line."""
    loop, bounds = site.loop, site.loop.bounds
    if not (bounds and loop.body == (write,) and (step := numeral(bounds.step))):
        return None
    if site.flow.read_after(bounds.index, loop) or not all(map(is_pure, (bounds.first, bounds.limit))):
        return None
    control = read_of(bounds.index), bounds.first, bounds.limit, *[bounds.step] * (step != 1)
    statement = _repeated(record, record.items, control, loop)
    if step > 0 and (Range.of(bounds).trips or 0) > 0:
        return statement
    return Branch(
        (Arm(combined(bounds.comparison, bounds.first, bounds.limit), (statement,)),), loop.span.anchor
    )


def _buffered(site: Site, write: Node, record: Record) -> Node:
    loop, here, anchor = site.loop, write.span.anchor, site.loop.span.anchor
    varying = [it for it in record.items if not isinstance(it, Literal)]
    if len(varying) > _MOST_ITEMS or any(it.type.kind not in (Kind.INTEGER, Kind.REAL) for it in varying):
        raise RefusalError(f"the items at line {write.span.line} are not a few numbers")
    require_no_recursion(site)
    variables: list[Variable] = []

    def declared(wish: str, value: Expression | None = None) -> Variable:
        taken = {*(it.name for it in variables), *site.view.program.words}
        name = site.fresh(wish, taken=taken)
        new = Variable(name, f"{name}#batch", INT, Storage.LOCAL, escapes=False, specifier="integer")
        if value:
            new = replace(new, like=value) if isinstance(value, Reference) else temporary(site, value, name)
            whole = Type(Kind.ARRAY, _LINES * (value.type.size or 8), elements=_LINES)
            new = replace(new, type=whole, constant=False, shape=((_ONE, Literal(_LINES, INT)),))
        variables.append(new)
        return new

    count, line = read_of(declared("held")), read_of(declared("nth"))
    arrays = {
        id(it): declared(f"{it.variable.name[:24] if isinstance(it, Reference) else 'item'}_held", it)
        for it in varying
    }

    def element(item: Expression, at: Expression) -> Reference:
        return Reference(arrays[id(item)], (Index(at),), item.type)

    items = tuple(element(it, line) if id(it) in arrays else it for it in record.items)
    statement = _repeated(record, items, (line, _ONE, count), write)
    is_full = combined("==", count, Literal(_LINES, INT))
    held = (
        Assign(count, plus(count, 1), here),
        *(Assign(element(it, count), it, here) for it in varying),
        Branch((Arm(is_full, (statement, Assign(count, _ZERO, here))),), here),
    )

    def change(part: Any) -> Any:
        if isinstance(part, tuple) and any(it is write for it in part):
            return tuple(new for it in part for new in (held if it is write else (it,)))
        return None

    rest = Branch((Arm(combined(">", count, _ZERO), (copied(statement),)),), anchor)
    declarations = (Declare(it, None, anchor) for it in variables)
    return Block((*declarations, Assign(count, _ZERO, anchor), substituted(loop, change), rest), anchor)
