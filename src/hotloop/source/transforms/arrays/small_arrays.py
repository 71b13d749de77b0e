"""A Fortran routine's scratch arrays lie in a fixed space on the stack while they are small."""

from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.emit.fortran_declarations import by_declaration, heading, occurrences
from hotloop.source.emit.lexing import Lexical
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import descendants, read_of
from hotloop.source.ir.expressions import Call, Follow, Kind, Literal, Pointee, Reference, Span, Variable
from hotloop.source.ir.loops import Arm, Branch, Loop, Node, walk
from hotloop.source.ir.ranges import TRUTH, Linear, combined
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.fortran.local_arrays import is_private, may_be_reallocated, uses_of
from hotloop.source.legality.fortran.scratch_arrays import (
    Nodes,
    Shape,
    allocations,
    is_automatic,
    memory_statement,
    plain_declaration,
    rank_of,
    shaped,
    when,
    with_memory_from,
)
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_LONGEST = {1: 128, 2: 16, 3: 6}
"""By rank, the greatest extent that counts as small."""
MOST_ARRAYS = 8
"""With them a frame grows by at most 32 KB."""


def require_small_fits(site: Site, array: Variable) -> None:
    """Raises `RefusalError` unless a pointer can stand for the array."""
    view, name, body = site.view, array.name, site.view.routine.body
    plain_declaration(site, array)
    if "recursive" in heading(view.origins):
        raise RefusalError(f"{view.routine.name} is recursive, so its stack has no bound")
    if rank_of(view, array) not in _LONGEST:
        raise RefusalError(f"{name} has too many dimensions to be small")
    span = view.routine.span
    lines = {it.start for it in site.style.between(span.start, span.end, Lexical.DIRECTIVE)}
    around = (it for node in allocations(view, array) for it in Site(view, node).ancestors)
    places = occurrences(site.style, span, name)
    if lines.intersection(places) or any(map(openmp.directives_of, (*around, *_privatising(site)))):
        raise RefusalError(f"threads may each have their own {name}")
    asked = (it for it in descendants(body) if isinstance(it, Call) and it.name == "allocated")
    is_asked = any(
        isinstance(it, Reference) and it.variable.key == array.key for it in descendants(tuple(asked))
    )
    is_configured = any(name in it.names for it in view.source.configurable if it.span in span)
    if is_configured or (not array.shape and (is_asked or may_be_reallocated(view, array))):
        raise RefusalError(
            f"{name} must stay allocatable for an assignment, a call, an inquiry or another build"
        )
    for loop in (
        it for it in walk(body) if isinstance(it, Loop) and it.kind in ("elemental", "array", "forall")
    ):
        others = {it.reference.variable.key for it in mentions((loop,)) if _may_be_pointer(it.reference)}
        if any(it.writes for _, it in uses_of((loop,), array)) and (
            loop.kind == "array" or others - {array.key}
        ):
            raise RefusalError(f"as a pointer, {name} would need a temporary copy at line {loop.span.line}")


def _may_be_pointer(place: Reference) -> bool:
    variable = place.variable
    is_scratch = (
        bool(place.path)
        and is_private(variable)
        and (is_automatic(variable) or variable.type.kind is Kind.POINTER)
    )
    return is_scratch or (bool(place.path) and variable.target) or Follow(Pointee.ANY) in place.path


def _privatising(site: Site) -> list[Node]:
    """The constructs that make variables private without naming them."""
    return [
        node
        for node in walk(site.view.routine.body)
        for it in openmp.directives_of(node)
        if any(word.startswith("task") for word in it.words)
        or {"private", "firstprivate"} & openmp.named(it, "default")
    ]


@dataclass(frozen=True)
class SmallArrays(Transform):
    """At a routine. Each array becomes a contiguous pointer with the same bounds, so its uses stay as they are."""

    verb = "small arrays"
    arrays: tuple[Variable, ...]

    def apply(self, site: Site) -> Rewritten:
        style, spaces = site.style, dict[tuple[str, str], Variable]()
        for array in self.arrays:
            require_small_fits(site, array)
            for size in ("small", "large"):
                name = site.fresh(f"{array.name[:24]}_{size}", taken=[it.name for it in spaces.values()])
                spaces[array.key, size] = replace(array, name=name, key=f"{array.key}#{size}")

        def obtain(array: Variable, shape: Shape, span: Span) -> Nodes:
            small, large = spaces[array.key, "small"], spaces[array.key, "large"]
            extents = ((Linear.of(high) - Linear.of(low) + 1).expression() for low, high in shape)
            fits = combined(
                "&&", *(combined("<=", it, Literal(_LONGEST[len(shape)], INTEGER)) for it in extents)
            )
            on_stack = (
                memory_statement(
                    "=>", span, shaped(read_of(array), shape, lower_bounds=True), read_of(small)
                ),
            )
            on_heap = (
                memory_statement("allocate", span, shaped(read_of(large), shape)),
                memory_statement("=>", span, read_of(array), read_of(large)),
            )
            return (Branch((Arm(fits, on_stack), Arm(None, on_heap)), span.anchor),)

        def release(array: Variable, span: Span) -> Nodes:
            large = read_of(spaces[array.key, "large"])
            free = memory_statement("deallocate", span, large)
            return (when(inquiry("allocated", large, result=TRUTH), free),)

        view = with_memory_from(
            site.view, self.arrays, obtain, release, "Small arrays need no call to the allocator."
        )
        for declaration, own in by_declaration(view.origins, self.arrays):
            ranks = {it.key: rank_of(site.view, it) for it in own}
            deferred = {key: ",".join(":" * rank) for key, rank in ranks.items()}
            entities = {
                "pointer, contiguous": [(it, deferred[it.key]) for it in own],
                "target": [
                    (spaces[key, "small"], str(_LONGEST[rank] ** rank)) for key, rank in ranks.items()
                ],
                "allocatable, target": [(spaces[key, "large"], it) for key, it in deferred.items()],
            }
            lines = [
                f"{declaration.type}, {style.cased(attributes)} :: "
                + ", ".join(f"{style.spelled(it.name)}({shape})" for it, shape in found)
                for attributes, found in entities.items()
            ]
            for edit in declaration.without([it.name for it in own], lines):
                view = view.with_edit(edit)
        return Rewritten(view, PROVEN, f" for {listed([it.name for it in self.arrays])}", ())
