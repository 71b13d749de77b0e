"""Scalar expansion: a scalar that each iteration sets afresh becomes an array, with an element for each."""

from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.ir.editing import read_of, substituted, with_value
from hotloop.source.ir.expressions import Index, Kind, Reference, Storage, Type, Variable
from hotloop.source.ir.loops import Assign, Block, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import Linear, Range
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.preconditions import counts_up, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_LONGEST = 1024
"""The arrays lie on the stack."""


@dataclass(frozen=True)
class Expand(Transform):
    """At a loop with few iterations, such as that within a tile. Makes that loop."""

    verb = "expand"
    scalars: tuple[str, ...]

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        own, anchor = Range.of(site.bounds), site.loop.span.anchor
        widths = [it.constant + 1 for last in own.upper if not (it := last - own.lower[0]).terms]
        if (
            site.loop.directives
            or not counts_up(site, site.loop)
            or not 0 < min(widths, default=0) <= _LONGEST
        ):
            raise RefusalError("the loop is not known to be short")
        subscript = Index((Linear.of(site.bounds.index) - own.lower[0]).expression())
        body, arrays = site.loop.body, list[Variable]()
        for variable in self._variables(site):
            name = site.fresh(f"{variable.name}_{site.nest.name}", taken=[it.name for it in arrays])
            whole = Type(Kind.ARRAY, min(widths) * (variable.type.size or 8), elements=min(widths))
            arrays.append(
                Variable(
                    name, f"{name}#expanded", whole, Storage.LOCAL, escapes=False, like=read_of(variable)
                )
            )
            body = _with_element(body, variable, Reference(arrays[-1], (subscript,), variable.type))
        loop = replace(site.loop, body=body)
        scope = Block((*(Declare(it, None, anchor) for it in arrays), loop), anchor)
        return replace(
            replaced(site, (scope,), preconditions(site), f" {listed(self.scalars)}"), made=(loop,)
        )

    def _variables(self, site: Site) -> list[Variable]:
        found = {
            it.variable.key: it.variable
            for it in site.analysis.temporaries
            if it.variable.name in self.scalars
        }
        headers = {
            key for it in walk(site.loop.body) if isinstance(it, Loop) for key in site.flow.header(it).exposed
        }
        hidden = {it.reference.variable.key for it in mentions(site.loop.body) if it.addressed or it.hidden}
        for key, variable in found.items():
            inside = key in site.analysis.declared
            fresh = inside or (
                site.flow.set_before_use(variable, site.loop)
                and not site.flow.read_after(variable, site.loop)
            )
            typed = variable.type.kind in (Kind.REAL, Kind.INTEGER) and (
                not inside or variable.specifier not in ("", "auto")
            )
            if not (fresh and typed) or key in headers | hidden or (inside and site.flow.fortran):
                raise RefusalError(f"{variable.name} cannot become an array")
        if len(found) != len(self.scalars):
            raise RefusalError(f"{listed(self.scalars)} are not one temporary each")
        return list(found.values())


def _with_element(body: tuple[Node, ...], variable: Variable, element: Reference) -> tuple[Node, ...]:
    def undeclared(part: object) -> object:
        if isinstance(part, tuple) and any(
            isinstance(it, Declare) and it.variable.key == variable.key for it in part
        ):
            own = [
                it
                for it in part
                if not (isinstance(it, Declare) and it.variable.key == variable.key and not it.value)
            ]
            return tuple(
                Assign(element, it.value, it.span.anchor)
                if isinstance(it, Declare) and it.variable.key == variable.key and it.value
                else it
                for it in own
            )
        return None

    return with_value(substituted(body, undeclared), variable, lambda _: replace(element))
