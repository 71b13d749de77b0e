"""Gives each thread its own copy of the small variables that a parallel region only reads."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions
from hotloop.source.analysis.dependence.places import types_may_alias
from hotloop.source.ir.expressions import Call, Follow, Kind, Opaque, Pointee, Reference, Storage, Variable
from hotloop.source.ir.loops import Block, Directive, Loop, walk
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.verdicts import PROVEN, Verdict, refused, unproven

_LARGEST = 256
"""Bytes. More would cost more to copy than it saves, and may overflow a thread's stack."""

_FORTRAN_SCALARS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL
_NAMELIST = re.compile(r"\bnamelist\s*/(?:&.*\n|\n {5}[^\s0]|.)*")


def firstprivate(region: Loop | Block, dialect: Dialect) -> Iterator[Proposal]:
    """One change for all variables that are safe, and one for those too that only tests can vouch for."""
    directive = next((it for it in openmp.directives_of(region) if it.words[:1] == ("parallel",)), None)
    if directive is None or "simd" in directive.words:
        return
    found = list(mentions((region,)))
    verdicts = {
        it: _copyable(it, region, found, dialect.folds_case)
        for it in _read_only(region, directive, found, dialect)
    }
    for variable, verdict in verdicts.items():
        if verdict.refused:
            yield Proposal("firstprivate", f"firstprivate({variable.name})", verdict)
    safe = [it.name for it, verdict in verdicts.items() if verdict.sound]
    doubtful = {
        it.name: verdict for it, verdict in verdicts.items() if not verdict.sound and not verdict.refused
    }
    names, verdict = (safe, PROVEN) if safe else (list(doubtful), next(iter(doubtful.values()), PROVEN))
    if not names:
        return
    clause = f"firstprivate({', '.join(names)})"
    try:
        edits = (*_unshared(directive, names, dialect), dialect.with_clauses(directive, [clause]))
    except UnfitError as unfit:
        yield refusal("firstprivate", refused(str(unfit)))
        return
    reason = "each thread reads its own copy, which the compiler can keep in a register"
    yield Proposal("firstprivate", clause, verdict, reason, edits, LONG_SHOT)


def _read_only(
    region: Loop | Block, directive: Directive, found: list[Mention], dialect: Dialect
) -> list[Variable]:
    text = dialect.text_of(region.span)
    fold = str.lower if dialect.folds_case else str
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
    if dialect.folds_case:
        # A copy of an array would be deep, and an optional argument may be absent.
        arrays = {it.reference.variable.key for it in found if it.reference.path}
        optional = "optional" in dialect.text.lower()
        variables = [it for it in variables if it.key not in arrays and it.type.kind in _FORTRAN_SCALARS]
        variables = [it for it in variables if not (optional and it.storage is Storage.ARGUMENT)]
        # gfortran rejects a private copy of a member of a NAMELIST group.
        groups = " ".join(_NAMELIST.findall(dialect.text.lower()))
        variables = [it for it in variables if it.name not in re.findall(r"\w+", groups)]
    return [it for it in variables if it.name != "this" and it.storage is not Storage.THREAD]


def _copyable(variable: Variable, region: Loop | Block, found: list[Mention], fortran: bool) -> Verdict:
    name, kind = variable.name, variable.type
    own = [it for it in found if it.reference.variable.key == variable.key]
    if not kind.copyable or kind.volatile or kind.kind is Kind.UNKNOWN:
        return refused(f"{name} cannot be copied")
    if kind.size is None or kind.size > _LARGEST:
        return refused(f"{name} is too large to copy to each thread's stack")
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


def _unshared(directive: Directive, names: list[str], dialect: Dialect) -> Iterator[Edit]:
    """A variable may be in one clause only."""
    fold = str.lower if dialect.folds_case else str
    moved = set(map(fold, names))
    if not moved & set(map(fold, openmp.named(directive, "shared"))):
        return
    text = dialect.text_of(directive.span)
    for clause in re.finditer(r"[ \t]*,?[ \t]*\bshared\s*\(([^()]*)\)", text, re.IGNORECASE):
        listed = [name.strip() for name in clause[1].split(",")]
        kept = [name for name in listed if fold(name) not in moved]
        if kept != listed:
            moved -= set(map(fold, listed))
            if "\n" in clause[1]:
                raise UnfitError("its shared clause runs over several lines")
            start, end = clause.span(1) if kept else clause.span()
            separator = ", " if ", " in clause[1] else ","
            yield edit(directive.span.start + start, directive.span.start + end, separator.join(kept))
    if moved & set(map(fold, openmp.named(directive, "shared"))):
        raise UnfitError("its shared clause is not written out on one line")
