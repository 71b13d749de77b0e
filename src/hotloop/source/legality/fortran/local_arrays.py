"""What a Fortran routine does with its own arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions, parts_of
from hotloop.source.emit.fortran_declarations import declaration_of, occurrences
from hotloop.source.frontends.fortran.lowering.sections import SWEEPS
from hotloop.source.ir.expressions import Call, Expression, Kind, Opaque, Reference, Storage, Variable
from hotloop.source.ir.loops import Assign, Evaluate, Node, walk
from hotloop.source.ir.ranges import Linear, identity
from hotloop.source.legality.fortran.array_statements import Sweep, moved, without_sums
from hotloop.source.legality.sites import RoutineView, Site


def is_private(variable: Variable) -> bool:
    """It ends with the call, and nothing reaches it but by its name in the routine."""
    return variable.storage is Storage.LOCAL and not (variable.escapes or variable.constant)


def arrays_of(node: Node, statement: str) -> tuple[Reference, ...]:
    """Those of an `allocate` or a `deallocate`, if it has no option but `stat=` and a scalar `source=`."""
    value = node.value if isinstance(node, Evaluate) else None
    return value.operands if isinstance(value, Opaque) and value.text == statement else ()


def status_of(node: Node) -> Reference | None:
    return node.value.status if isinstance(node, Evaluate) and isinstance(node.value, Opaque) else None


def source_of(node: Node) -> Expression | None:
    return node.value.source if isinstance(node, Evaluate) and isinstance(node.value, Opaque) else None


def handles(node: Node, array: Variable, *statements: str) -> bool:
    return any(it.variable.key == array.key for own in statements for it in arrays_of(node, own))


def without_arrays(node: Node, arrays: tuple[Variable, ...]) -> tuple[Node, ...]:
    """What is left of an ALLOCATE or a DEALLOCATE."""
    assert isinstance(node, Evaluate)
    assert isinstance(node.value, Opaque)
    keys = {it.key for it in arrays}
    kept = tuple(it for it in arrays_of(node, node.value.text) if it.variable.key not in keys)
    effects = tuple(it for it in node.value.effects or () if it.reference.variable.key not in keys)
    value = replace(node.value, span=None, effects=effects, operands=kept)
    return (Evaluate(value, node.span.anchor),) * bool(kept)


def uses_of(nodes: tuple[Node, ...], array: Variable) -> Iterator[tuple[Node, Mention]]:
    """With the statement of each, other than one that only allocates or frees it."""
    for node in walk(nodes):
        own = [
            it for it in parts_of(node) if isinstance(it, Mention) and it.reference.variable.key == array.key
        ]
        only_handles = handles(node, array, "allocate", "deallocate") and not any(
            it.reference.path for it in own
        )
        yield from ((node, it) for it in own if not only_handles or source_of(node))


def unknown_callees(nodes: tuple[Node, ...], array: Variable) -> Iterator[Call]:
    """The calls that are given it, or a part of it, and whose effects are not known."""
    for call in calls(nodes):
        given = (it for it in getattr(call, "arguments", ()) if isinstance(it, Reference))
        if (
            isinstance(call, Call)
            and call.effects is None
            and any(it.variable.key == array.key for it in given)
        ):
            yield call


def may_be_reallocated(view: RoutineView, array: Variable) -> bool:
    """An assignment may allocate it, or a callee may take it as an allocatable."""
    body = view.routine.body
    with_options = (it for it in calls(body) if isinstance(it, Opaque) and not it.operands and it.span)
    if any(it.span and occurrences(view.origins.style, it.span, array.name) for it in with_options):
        return True
    if any(it.writes and not (it.reference.path or source_of(node)) for node, it in uses_of(body, array)):
        return True
    for call in (it for it in calls(body) if isinstance(it, Call) and not it.intrinsic and it.name[0] != "<"):
        spans = (
            it.span for it in call.arguments if isinstance(it, Reference) and it.variable.key == array.key
        )
        if any(it and view.origins.style.text_of(it).lower() == array.name for it in spans):
            dummies = [it for callee in view.callees(call) for it in callee.routine.arguments]
            if not dummies or any(it.type.kind is Kind.POINTER and not it.shape for it in dummies):
                return True
    return False


def temporaries(site: Site, nodes: tuple[Node, ...], sweeps: Sequence[Sweep]) -> dict[str, Variable]:
    """The arrays that only carry a value from one of these statements to the next, each with a scalar for it."""
    found = {}
    for at, sweep in enumerate(sweeps):
        array = sweep.first.variable
        declared = (
            isinstance(sweep.work, Assign) and is_private(array) and declaration_of(site.view.origins, array)
        )
        if declared and _is_set_first(array, sweeps, at) and _is_used_only_in(site, nodes, sweep):
            found[array.key] = Variable(
                array.name,
                f"{array.key}#element",
                sweep.first.type,
                Storage.LOCAL,
                escapes=False,
                target=False,
                specifier=declared.type,
            )
    return found


def _is_set_first(array: Variable, sweeps: Sequence[Sweep], at: int) -> bool:
    """And every statement then takes the same element of it, and nothing else."""
    passed = [Linear.of(it) for it in SWEEPS]
    uses = [
        (number, use)
        for number, sweep in enumerate(sweeps)
        for use in mentions((moved(sweep.work, sweep.ranges, passed),))
        if use.reference.variable.key == array.key
    ]
    # An inquiry without a span is one that the front end has put into a subscript.
    elements = [(number, it) for number, it in uses if it.reference.span or not it.addressed]
    return (
        [(number, it.writes) for number, it in elements if number <= at] == [(at, True)]
        and len({identity(it.reference) for _, it in elements}) == 1
        and not any(it.reference.variable.key == array.key for sweep in sweeps for it in sweep.bounds)
    )


def _is_used_only_in(site: Site, nodes: tuple[Node, ...], first: Sweep) -> bool:
    array, body = first.first.variable, site.view.routine.body
    inside = {id(it) for it in walk(nodes)}
    rests = tuple(without_sums(it) for it in nodes if isinstance(it, Assign))
    is_used_elsewhere = any(id(it) not in inside for it, _ in uses_of(body + rests, array))
    if is_used_elsewhere or site.flow.named_in_unread_code(array):
        return False
    # An assignment that allocated it will be gone, so whatever frees it must find it allocated.
    allocated = any(
        handles(it, array, "allocate") and it.span.start < site.node.span.start
        for it in (*body, *site.view.siblings(site.node))
    )
    return (
        allocated or not first.reallocates or not any(handles(it, array, "deallocate") for it in walk(body))
    )
