"""A WHERE that only copies values becomes an assignment of MERGE, which has no branch and so vectorises."""

from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.editing import descendants, substituted
from hotloop.source.ir.expressions import Call, Expression, Field, Index, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Assign, Branch, Loop, Node
from hotloop.source.legality.fortran.array_statements import (
    is_swept,
    require_sequential,
    specifier_of,
    sweeps_of,
)
from hotloop.source.legality.fortran.conformance import kind_of
from hotloop.source.legality.fortran.local_arrays import is_private
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_CONVERSIONS = {Kind.REAL: "real", Kind.INTEGER: "int"}


def is_one_assignment(node: Node) -> bool:
    """A WHERE of a single array assignment."""
    is_where = isinstance(node, Branch) and node.kind == "where"
    return (
        isinstance(node, Branch) and is_where and [list(map(type, it.body)) for it in node.arms] == [[Loop]]
    )


@dataclass(frozen=True)
class Blend(Transform):
    verb = "where to merge"

    def apply(self, site: Site) -> Rewritten:
        require_sequential(site)
        match sweeps_of(site.node) if is_one_assignment(site.node) else []:
            case [sweep] if isinstance(sweep.work, Branch) and isinstance(site.node, Branch):
                mask, loop = sweep.work.arms[0].condition, site.node.arms[0].body[0]
            case _:
                raise RefusalError("it is no WHERE of one assignment that works element by element")
        old = next(it for it in descendants(loop) if isinstance(it, Assign))
        target, anchor = old.target, site.node.span.anchor
        in_team = any(map(openmp.directives_of, site.ancestors))
        has_threads = not site.view.program.words.isdisjoint(
            ("omp", "pthread_create", "thread", "codimension")
        )
        if in_team or (has_threads and not is_private(target.variable)):
            raise RefusalError(f"it would store to all of {target.variable.name}, which threads may share")
        assert mask
        if _has_vector_subscript(target):
            raise RefusalError(f"{target.variable.name} has a vector subscript")
        value = Call("merge", (_copied(old.value, target), target, mask), target.type, None, (), True)

        def written(part: object) -> Node | None:
            if isinstance(part, Loop):
                return replace(part, body=substituted(part.body, written), span=anchor, kind="elemental")
            return Assign(target, value, anchor) if part is old else None

        new = replace(substituted(loop, written), comment="MERGE has no branch, so it is vectorised.")
        return replaced(site, (new,), required(one_configuration(site, site.node.span)))


def _has_vector_subscript(place: Reference) -> bool:
    inner = (it for step in place.path if isinstance(step, Index) for it in descendants(step.value))
    return any(isinstance(it, Reference) and it.path and is_swept(it) for it in inner)


def _copied(value: Expression, target: Reference) -> Expression:
    """With the target's type in every configuration, as MERGE demands."""
    bare = value.operands[0] if isinstance(value, Operation) and value.operator == "cast" else value
    inner = bare.operands[0] if isinstance(bare, Operation) and bare.operator == "neg" else bare
    if not isinstance(inner, Literal | Reference) or (
        isinstance(inner, Reference) and _has_vector_subscript(inner)
    ):
        raise RefusalError("its value would be worked out for the elements that the mask protects")
    if isinstance(inner, Reference) and (specifier_of(inner), inner.type) == (
        specifier_of(target),
        target.type,
    ):
        return bare
    is_constant = isinstance(inner, Literal) or inner.variable.constant
    is_component = any(isinstance(it, Field) for it in target.path)
    if target.type.kind not in _CONVERSIONS or not is_constant or is_component:
        raise RefusalError("its value is not declared with the type of its target")
    return Call(_CONVERSIONS[target.type.kind], (bare, kind_of(target)), target.type, None, (), True)
