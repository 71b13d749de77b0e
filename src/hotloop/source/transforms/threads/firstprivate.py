"""Gives each thread its own copy of the small variables that a parallel region only reads."""

import re
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions
from hotloop.source.analysis.dependence.places import types_may_alias
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.expressions import Call, Follow, Kind, Opaque, Pointee, Reference, Storage, Variable
from hotloop.source.ir.loops import Block, Clause, Directive, Loop, Node, walk
from hotloop.source.legality.openmp.stack import has_fixed_size
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, refused, required, unproven
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_LARGEST = 256
"""Bytes. More would cost more to copy than it saves, and may overflow a thread's stack."""

_FORTRAN_SCALARS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL
_NAMELIST = re.compile(r"\bnamelist\s*/(?:&.*\n|\n {5}[^\s0]|.)*")


@dataclass(frozen=True)
class Firstprivate(Transform):
    verb = "firstprivate"
    names: tuple[str, ...]

    def apply(self, site: Site) -> Rewritten:
        region, verdicts = site.node, copyable_variables(site)
        directive = _parallel(region)
        if not directive or not isinstance(region, Loop | Block) or not verdicts.keys() >= set(self.names):
            raise RefusalError("it is no parallel region that only reads these variables")
        verdict = required([*one_configuration(site, region.span), *(verdicts[it] for it in self.names)])
        clause = Clause("firstprivate", ", ".join(self.names))
        unshared = openmp.without_shared(directive, self.names)
        new = openmp.with_directive(region, directive, replace(unshared, clauses=(*unshared.clauses, clause)))
        return replaced(site, (new,), verdict, f"({clause.argument})")


def _parallel(region: Node) -> Directive | None:
    found = (
        it for it in openmp.directives_of(region) if it.words[:1] == ("parallel",) and "simd" not in it.words
    )
    return next(found, None)


def copyable_variables(site: Site) -> dict[str, Verdict]:
    """Those that a parallel region only reads, by name, each with whether a copy is as good."""
    region, directive = site.node, _parallel(site.node)
    if directive is None or not isinstance(region, Loop | Block):
        return {}
    found = list(mentions((region,)))
    return {
        it.name: _copyable(site, it, region, found) for it in _read_only(region, directive, found, site.style)
    }


def _read_only(
    region: Loop | Block, directive: Directive, found: list[Mention], style: FileStyle
) -> list[Variable]:
    text = style.text_of(region.span)
    fold = str.lower if style.fortran else str
    written = {it.reference.variable.key for it in found if it.writes and it.direct}
    written |= {it.bounds.index.key for it in walk((region,)) if isinstance(it, Loop) and it.bounds}
    clauses = {clause.name for it in openmp.inside((region,)) for clause in it.clauses}
    listing = clauses & {
        "private",
        "firstprivate",
        "lastprivate",
        "reduction",
        "linear",
        "copyin",
        "copyprivate",
    }
    taken = {fold(name) for it in openmp.inside((region,)) for name in openmp.named(it, *listing)}
    taken |= {
        fold(name)
        for it in openmp.inside(region.body)
        if it != directive
        for name in openmp.named(it, "shared")
    }
    if any(it.name == "default" and "private" in it.argument for it in directive.clauses):
        return []
    variables = []
    for variable in dict.fromkeys(it.reference.variable for it in found if not it.hidden):
        local = variable.declared and region.span.start <= variable.declared.start < region.span.end
        name = re.escape(fold(variable.name))
        plain = re.search(rf"\b{name}\b", fold(text)) and not re.search(
            rf"(::|\.|->|%)\s*{name}\b", fold(text)
        )
        if plain and not (local or variable.key in written or fold(variable.name) in taken):
            variables.append(variable)
    if style.fortran:
        # A copy of an array would be deep, and an optional argument may be absent.
        arrays = {it.reference.variable.key for it in found if it.reference.path}
        variables = [it for it in variables if it.key not in arrays and it.type.kind in _FORTRAN_SCALARS]
        variables = [it for it in variables if not (it.optional or it.constant)]
        # gfortran rejects a private copy of a member of a NAMELIST group.
        groups = " ".join(_NAMELIST.findall(style.text.lower()))
        variables = [it for it in variables if it.name not in re.findall(r"\w+", groups)]
    return [it for it in variables if it.name != "this" and it.storage is not Storage.THREAD]


def _copyable(site: Site, variable: Variable, region: Loop | Block, found: list[Mention]) -> Verdict:
    name, kind, fortran = variable.name, variable.type, site.flow.fortran
    own = [it for it in found if it.reference.variable.key == variable.key]
    if not kind.copyable or kind.volatile or kind.kind is Kind.UNKNOWN:
        return refused(f"{name} cannot be copied")
    if kind.size is None or kind.size > _LARGEST:
        return refused(f"{name} is too large to copy to each thread's stack")
    if kind.kind is Kind.ARRAY and not has_fixed_size(site, variable):
        return refused(
            f"a named constant gives the size of {name}, which may be too large for a stack tomorrow"
        )
    if any(it.addressed and it.direct for it in own):
        return refused(f"the region takes the address of {name}")
    reachable = not variable.constant and (
        variable.escapes or variable.storage not in (Storage.LOCAL, Storage.ARGUMENT)
    )
    unknown = [call for call in calls((region,)) if call.effects is None]
    # Fortran passes a variable itself, and so does its READ.
    passed = (it for call in unknown if isinstance(call, Call) and fortran for it in call.arguments)
    reachable |= any(isinstance(it, Reference) and it.variable.key == variable.key for it in passed)
    if any(reachable or isinstance(call, Opaque) for call in unknown):
        return unproven(f"code of unknown effects may change {name}")
    if variable.escapes and not variable.constant:
        for it in found:
            last = next((step for step in reversed(it.reference.path) if isinstance(step, Follow)), None)
            if (
                it.writes
                and last
                and last.pointee is Pointee.ANY
                and types_may_alias(it.reference.type, kind)
            ):
                return unproven(f"a write through {it.reference.variable.name} may change {name}")
    return PROVEN
