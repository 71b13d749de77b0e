"""Tells the compiler that a loop is safe to vectorise: `omp simd`, or gcc's `ivdep`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Call, Kind, Operation
from hotloop.source.ir.loops import Directive
from hotloop.source.legality.openmp.concurrency import Concurrency, concurrency, shared_out
from hotloop.source.legality.openmp.sharing import PRIVATE, redistribution
from hotloop.source.legality.openmp.threads import side_by_side
from hotloop.source.legality.ordering import OUTERMOST
from hotloop.source.legality.preconditions import canonical, indices_die
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_VECTOR_MATHEMATICS = frozenset(
    "exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc hypot".split()  # noqa: SIM905
)
"""gfortran takes these from libmvec in a vectorised loop, and they round differently."""


@dataclass(frozen=True)
class Simd(Transform):
    """In a gcc build without OpenMP, a C loop over pointers gets `ivdep`. Makes the loop."""

    verb = "simd"
    reductions: bool = True
    flag: bool = False
    """The build gets `-fopenmp-simd` for it."""

    def apply(self, site: Site) -> Rewritten:
        directive, loop, honoured = site.worksharing, site.loop, site.honours_simd or self.flag
        if openmp.directives_of(loop) not in ((), (directive,)):
            raise RefusalError("it has another directive")
        required(_vectorisable(site))
        found = concurrency(site, lockstep=directive is None and honoured)
        verdict = required([*_vectorisable(site), *_lanes(site, found), *vector_mathematics(site)])
        if found.reductions and not (self.reductions and honoured):
            raise RefusalError("it holds a reduction")
        if not honoured:
            if (
                not site.gnu
                or site.flow.fortran
                or directive
                or all(it.place.last_follow is None for it in site.analysis.uses)
            ):
                raise RefusalError("the build has neither -fopenmp nor -fopenmp-simd")
            hint = Directive("gcc", ("ivdep",), (), loop.span.anchor)
            return replaced(site, (replace(loop, directives=(hint,)),), verdict, " (ivdep)")
        if directive:
            clauses = found.clauses(site, frozenset(site.names(directive, *PRIVATE)))
            new = openmp.with_words(
                openmp.with_clauses(loop, directive, *clauses), (*directive.words, "simd")
            )
            return replaced(site, (new,), verdict)
        # In Fortran, the index of a SIMD loop is no longer private by itself in the region around it.
        if site.flow.fortran and any(openmp.has_clause(it, "default") for it in openmp.around(site.placed)):
            found = replace(found, private=(site.bounds.index, *found.private))
        hint = Directive("omp", ("simd",), found.clauses(site), loop.span.anchor)
        return replaced(site, (replace(loop, directives=(hint, *loop.directives)),), verdict)


@dataclass(frozen=True)
class KeepScalar(Transform):
    """For a loop that gfortran did not vectorise before an earlier step, and whose bits would change if it did."""

    verb = "novector"

    def apply(self, site: Site) -> Rewritten:
        if site.loop.directives:
            raise RefusalError("it has another directive")
        hint = Directive("gcc", ("novector",), (), site.loop.span.anchor)
        reason = "The vector versions of these functions round differently."
        return replaced(site, (replace(site.loop, directives=(hint,), comment=reason),), PROVEN)


def _vectorisable(site: Site) -> Iterator[Verdict]:
    if any("simd" in it.words for it in (*openmp.around(site.placed), *openmp.inside(site.loop.body))):
        yield refused("one SIMD loop would be inside another")
    if openmp.governed_from_outside(site.placed) or any(
        "tile" in it.words for it in openmp.around(site.placed)
    ):
        yield refused("it is part of a collapsed or tiled nest")
    if any(openmp.inside(site.loop.body)):
        yield refused("it holds other directives")
    yield from side_by_side(site, threads=False)
    yield from canonical(site, site.loop)
    yield from indices_die(site, [site.loop])
    if site.worksharing:
        if openmp.collapsed(site.worksharing) > 1:
            yield refused("the loop is collapsed")
        yield from redistribution(site)


def _lanes(site: Site, found: Concurrency) -> Iterator[Verdict]:
    for variable in found.private:
        if variable.type.kind is Kind.ARRAY:
            yield refused(
                f"every lane would use the scratch array {variable.name}, which is declared outside"
            )
    if site.worksharing is None:
        yield found.verdict
        return
    yield shared_out(site, site.worksharing, OUTERMOST)
    for variable in found.private:
        if variable.name in site.names(site.worksharing, "shared", "firstprivate"):
            yield refused(f"{variable.name} would have to be private to each lane")


def vector_mathematics(site: Site) -> Iterator[Verdict]:
    """What vectorising the loop means for its rounding."""
    if not site.flow.fortran or (site.compilation and not site.gnu):
        return
    for part in descendants(site.loop.body):
        name = part.name if isinstance(part, Call) and part.intrinsic else ""
        power = (
            isinstance(part, Operation) and part.operator == "**" and part.operands[1].type.kind is Kind.REAL
        )
        if power or _VECTOR_MATHEMATICS & {name, name.removeprefix("d"), name.removeprefix("a")}:
            reason = f"gfortran would take {name or '**'} from a vector library that rounds differently"
            reason += ", and the check states no tolerance"
            yield Verdict(reorders=True) if site.allowances.reorder else refused(reason)
