"""The arrays that a Fortran routine takes from the heap each time it runs: by ALLOCATE, or as automatic arrays."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.emit.fortran_declarations import TypeDeclaration, sole_declaration
from hotloop.source.emit.lexing import Lexical
from hotloop.source.frontends.fortran.lowering.sections import ONE, is_range, new_range
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import descendants, numeral, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Index,
    Literal,
    Opaque,
    Operation,
    Pointee,
    Reference,
    Span,
    Variable,
)
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Evaluate, Jump, Loop, Node, walk
from hotloop.source.ir.ranges import TRUTH, combined
from hotloop.source.legality.fortran.array_statements import NUMBERS
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.fortran.local_arrays import (
    arrays_of,
    handles,
    is_private,
    may_be_reallocated,
    source_of,
    status_of,
    without_arrays,
)
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError

Shape = Sequence[tuple[Expression, Expression]]
"""The lower and upper bounds, the contiguous dimension first."""
Nodes = tuple[Node, ...]
_INITIALISES = re.compile(r"-finit-(?!derived).*|-zero|-init=.*|-qinitauto.*")
"""Options that give automatic arrays a first value at each call, but not allocated ones."""


def scratch_arrays(site: Site) -> list[Variable]:
    """Only gfortran puts automatic arrays on the heap, and only unless it is told otherwise."""
    body = site.view.routine.body
    allocated = (
        it
        for node in walk(body)
        for it in arrays_of(node, "allocate")
        if it.path[1:]
        and it.path[0] == Follow(Pointee.OWNED)
        and all(isinstance(own, Index) for own in it.path[1:])
    )
    on_heap = (site.gnu or not site.compilation) and {"-Ofast", "-fstack-arrays"}.isdisjoint(
        site.style.options
    )
    automatic = (it.reference for it in mentions(body) if on_heap and is_automatic(it.reference.variable))
    found = (it.variable for it in (*allocated, *automatic) if it.type.kind in NUMBERS)
    return list({it.key: it for it in found if is_private(it)}.values())


def is_automatic(array: Variable) -> bool:
    return any(isinstance(it, Reference) and not it.variable.constant for it in descendants(array.shape))


def allocations(view: RoutineView, array: Variable) -> list[Node]:
    return [it for it in walk(view.routine.body) if handles(it, array, "allocate")]


def rank_of(view: RoutineView, array: Variable) -> int:
    return len(array.shape) or len(allocated_shape(allocations(view, array)[0], array))


def allocated_shape(node: Node, array: Variable) -> Shape:
    item = next(it for it in arrays_of(node, "allocate") if it.variable.key == array.key)
    extents = (it.value for it in reversed(item.path) if isinstance(it, Index))
    return [(it.operands[0], it.operands[1]) if is_range(it) else (ONE, it) for it in extents]


def shaped(array: Reference, shape: Shape, *, lower_bounds: bool = False) -> Reference:
    """As ALLOCATE writes it, or with all its lower bounds."""
    extents = (
        high if numeral(low) == 1 and not lower_bounds else new_range(low, high) for low, high in shape
    )
    return replace(array, path=array.path + tuple(map(Index, extents))[::-1])


def memory_statement(word: str, span: Span, *operands: Reference) -> Evaluate:
    """`allocate`, `deallocate` or `=>`. Nothing more is proved about the code around it."""
    return Evaluate(Opaque(word, operands=operands), span.anchor)


def when(condition: Expression, *nodes: Node) -> Branch:
    return Branch((Arm(condition, nodes),), nodes[0].span.anchor)


def reallocated(array: Reference, shape: Shape, differs: Expression, span: Span) -> Nodes:
    """Allocates it, unless it is allocated and fits."""
    exists = inquiry("allocated", array, result=TRUTH)
    return (
        when(exists, when(differs, memory_statement("deallocate", span, array))),
        when(Operation("!", (exists,), TRUTH), memory_statement("allocate", span, shaped(array, shape))),
    )


def plain_declaration(site: Site, array: Variable) -> TypeDeclaration:
    """Raises `RefusalError` unless the array can get its memory in another way."""
    view, name = site.view, array.name
    declaration = sole_declaration(view.origins, array)
    if any(it[0].text.lower() not in ("dimension", "allocatable") for it in declaration.attributes):
        raise RefusalError(f"{name} has other attributes than its shape")
    span = view.routine.span
    directives = (it for node in walk(view.routine.body) for it in openmp.directives_of(node))
    if any(openmp.offloads(it) or "target" in it.words for it in directives):
        raise RefusalError("the routine is offloaded")
    if any(it in ("-std=f95", "-std=f2003") for it in site.style.options):
        raise RefusalError("the build asks for a Fortran older than 2008")
    shapes: list[object] = [array.shape]
    for node in allocations(view, array):
        shapes += allocated_shape(node, array)
        if any(isinstance(it, Loop) and it.kind for it in Site(view, node).ancestors):
            raise RefusalError(f"{name} is allocated in a `concurrent` loop")
    if any(
        isinstance(it, Opaque) or (isinstance(it, Call) and not it.intrinsic)
        for it in descendants(tuple(shapes))
    ):
        raise RefusalError(f"the bounds of {name} call a function")
    _require_sure_release(view, array)
    if array.shape:
        if option := next(filter(_INITIALISES.fullmatch, site.style.options), None):
            raise RefusalError(f"the routine may count on the first value that {option} gives {name}")
        first = _first_statement(view)
        words = {it.text.lower() for it in site.style.between(declaration.span.start, declaration.span.end)}
        required(one_configuration(site, declaration.span, first.span.anchor))
        if (
            site.style.between(declaration.span.end, first.span.start, Lexical.CONDITIONAL)
            or (isinstance(first, Block) and not first.body)
            or any(it.text.lower() == "entry" for it in site.style.between(span.start, span.end))
            or any(
                it.variable.name not in words for it in descendants(array.shape) if isinstance(it, Reference)
            )
        ):
            raise RefusalError(f"there is no one place at which to allocate {name} as its declaration does")
    return declaration


def _require_sure_release(view: RoutineView, array: Variable) -> None:
    """STAT= also tells whether the array was allocated, so that must be known."""
    nodes = list(walk(view.routine.body))
    own = [it for it in nodes if handles(it, array, "allocate", "deallocate")]
    is_pair = (
        len(own) == 2
        and handles(own[1], array, "deallocate")
        and view.flow.parent(own[0]) is view.flow.parent(own[1])
    )
    is_once = len(own) == 1 and not view.flow.parent(own[0])
    has_labels = any(isinstance(it, Jump) and it.kind == "label" for it in nodes)
    if any(map(status_of, own)) and (
        has_labels or not (is_pair or is_once) or may_be_reallocated(view, array)
    ):
        raise RefusalError(f"`stat=` may be there to tell whether {array.name} is allocated")


def _first_statement(view: RoutineView) -> Node:
    def specifies(node: Node) -> bool:
        return any(it.words[:1] in (("threadprivate",), ("declare",)) for it in openmp.directives_of(node))

    return next(it for it in view.routine.body if not specifies(it))


def with_memory_from(
    view: RoutineView,
    arrays: Sequence[Variable],
    obtain: Callable[[Variable, Shape, Span], Nodes],
    release: Callable[[Variable, Span], Nodes],
    comment: str,
) -> RoutineView:
    """With these statements wherever one of the arrays was allocated or freed, other than by a return."""
    body, changes = view.routine.body, list[tuple[Node, Nodes]]()
    for node in walk(body):
        given = [it for it in arrays if handles(node, it, "allocate")]
        freed = [it for it in arrays if handles(node, it, "deallocate")]
        if given or freed:
            new = _instead(
                node,
                without_arrays(node, tuple(arrays)),
                [
                    *(obtain(it, allocated_shape(node, it), node.span) for it in given),
                    *(_filled(node, it) for it in given if source_of(node)),
                    *(release(it, node.span) for it in freed),
                ],
            )
            changes.append((node, tuple(_with_comment(new, comment * bool(given)))))
            comment *= not given
    first = _first_statement(view)
    at = next(n for n, it in enumerate(body) if it is first)
    shapes = ((it, [(low, high) for low, high in it.shape if low and high]) for it in arrays if it.shape)
    start = _with_comment([it for array, shape in shapes for it in obtain(array, shape, first.span)], comment)
    view = view.with_routine(replace(view.routine, body=(*body[:at], *start, *body[at:])))
    for old, instead in changes:
        view = view.spliced((old,), instead)
    return view


def _filled(node: Node, array: Variable) -> Nodes:
    """What `source=` did."""
    item, value = (
        next(it for it in arrays_of(node, "allocate") if it.variable.key == array.key),
        source_of(node),
    )
    assert value
    whole = replace(item, path=item.path[:1], span=None)
    return (Assign(shaped(whole, allocated_shape(node, array), lower_bounds=True), value, node.span.anchor),)


def _instead(old: Node, rest: Nodes, steps: Sequence[Nodes]) -> list[Node]:
    """With STAT=, the first failure to allocate is the one that is reported."""
    status, zero = status_of(old), Literal(0, INTEGER)
    if status is None:
        return [*rest, *(it for own in steps for it in own)]

    def checked(part: object) -> Opaque | None:
        return replace(part, status=status) if isinstance(part, Opaque) and part.text == "allocate" else None

    new = list(rest or (Assign(status, zero, old.span.anchor),))
    for at, own in enumerate(substituted(it, checked) for it in steps):
        new += (
            [when(combined("==", status, zero), *own)] if (at or rest) and arrays_of(old, "allocate") else own
        )
    return new


def _with_comment(nodes: Sequence[Node], comment: str) -> Iterator[Node]:
    return (replace(it, comment=comment) if comment and not n else it for n, it in enumerate(nodes))
