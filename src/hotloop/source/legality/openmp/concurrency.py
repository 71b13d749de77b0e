"""Whether the iterations of one level may run at the same time, and which clauses that takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.analysis.dependence.mentions import mentions, read_by_name
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import descendants, read_of
from hotloop.source.ir.expressions import Expression, Follow, Kind, Literal, Storage, Variable
from hotloop.source.ir.loops import Assign, Clause, Declare, Directive, Jump, Language, Loop, walk
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.openmp.sharing import thread_private
from hotloop.source.legality.openmp.stack import fits_stack
from hotloop.source.legality.ordering import OUTERMOST, Order, carried, judged, reordered_update
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Holds, Verdict, assumed, refused, weakest

_FORTRAN_OPERATORS = {"&": "iand", "|": "ior", "^": "ieor"}


@dataclass(frozen=True)
class Concurrency:
    verdict: Verdict
    private: tuple[Variable, ...]
    reductions: dict[Variable, str]
    """With their operators."""

    def clauses(self, site: Site, listed: frozenset[str] = frozenset()) -> tuple[Clause, ...]:
        """For the variables that are not `listed` in a clause already."""
        private = [it.name for it in self.private if it.name not in listed]
        clauses = [Clause("private", ", ".join(private))] if private else []
        for operator in dict.fromkeys(self.reductions.values()):
            names = [
                it.name for it, own in self.reductions.items() if own == operator and it.name not in listed
            ]
            clauses += [reduction_clause(site, operator, names)] if names else []
        return tuple(clauses)


def reduction_clause(site: Site, operator: str, items: list[str]) -> Clause:
    spelled = _FORTRAN_OPERATORS.get(operator, operator) if site.flow.fortran else operator
    return Clause("reduction", f"{spelled}:{', '.join(items)}")


def concurrency(
    site: Site, order: Order = OUTERMOST, lockstep: bool = False, own: tuple[Variable, ...] = ()
) -> Concurrency:
    """Of the last loop in `order`. With `lockstep`, all finish the reads of a statement before any writes.

    `own` are variables that are known to be private.
    """
    verdicts, reductions = [], {}
    for dependence in carried(site, order):
        variable = dependence.first.place.variable
        if _lies_in(dependence.first, own) or _lies_in(dependence.second, own):
            continue
        uses = (use for use in site.analysis.uses if use.place.variable.key == variable.key)
        if dependence.update and all(use.update == dependence.update and not use.place.legs for use in uses):
            reductions[variable] = dependence.update
            verdicts.append(reordered_update(site, dependence.first))
        elif not (lockstep and _reads_ahead(site, dependence)):
            verdicts.append(judged(site, dependence, commutes=False))
            if verdicts[-1].refused:
                break
    private = dict.fromkeys(
        it for it in _scratch(site, order) if it.key not in site.analysis.declared and it not in own
    )
    for variable in (*private, *reductions):
        if variable.storage is Storage.THREAD or not variable.type.copyable:
            verdicts.append(refused(f"{variable.name} cannot be made private"))
        elif variable.type.kind is Kind.ARRAY and not (site.worksharing and thread_private(site, variable)):
            verdicts.append(fits_stack(site, variable))
    by_name = read_by_name(site.loop.body) if private and site.flow.fortran else set()
    verdicts += (refused(f"a statement function uses {it.name}") for it in private if it.key in by_name)
    verdicts += (verdict for it in private for verdict in _privatisable(site, it))
    verdicts += (verdict for it in reductions for verdict in reducible(site, it))
    listed = site.names(site.worksharing, "reduction") if site.worksharing else set()
    extremes = (
        it for it, operator in reductions.items() if operator in ("max", "min") and it.name not in listed
    )
    verdicts += (starts_as_a_number(site, it) for it in extremes)
    kept = (it for it in own if it.key not in site.analysis.declared)
    return Concurrency(weakest(verdicts), (*private, *kept), reductions)


def _lies_in(use: Use, variables: tuple[Variable, ...]) -> bool:
    """A copy of the variable has a copy of this memory."""
    is_owned = all(it.inquiry == "allocated" for it in use.place.legs if isinstance(it, Follow))
    return is_owned and use.place.variable in variables


def shared_out(site: Site, directive: Directive, order: Order) -> Verdict:
    """For a loop that an existing directive will come to govern."""
    found = concurrency(site, order)
    for variable in found.reductions:
        if variable.name not in site.names(directive, "reduction"):
            return refused(f"each thread keeps its own total in {variable.name}")
    return found.verdict


def starts_as_a_number(site: Site, variable: Variable) -> Verdict:
    """A clause combines maxima by comparing them, which does not treat a NaN as `fmax` or the loop's own test does."""
    if variable.type.kind is not Kind.REAL:
        return PROVEN
    siblings = site.view.siblings(site.node)
    earlier = siblings[: next(at for at, it in enumerate(siblings) if it is site.node)]
    setter = next((it for it in reversed(earlier) if variable.key in site.flow.summary(it).changed), None)
    if isinstance(setter, Assign | Declare) and setter.value and not getattr(setter, "operator", ""):
        parts = [it for it in descendants(setter.value) if isinstance(it, Expression)]
        signs = all(isinstance(it, Literal) or getattr(it, "operator", "") in ("neg", "cast") for it in parts)
        jumped_to = any(isinstance(it, Jump) and it.kind == "label" for it in walk(earlier))
        if (
            signs
            and not jumped_to
            and not any("nan" in str(getattr(it, "value", "")).lower() for it in parts)
        ):
            return PROVEN
    value = read_of(variable)
    return assumed(
        Holds(f"{variable.name} is not NaN at the start", combined("==", value, value), site.loop.header)
    )


def _privatisable(site: Site, variable: Variable) -> Iterator[Verdict]:
    if site.placed.source.language is Language.CXX and variable.type.kind is Kind.RECORD:
        written = site.style.text_of(variable.declared) if variable.declared else ""
        if variable.storage is Storage.ARGUMENT or not written.endswith(variable.name):
            yield refused(f"a private {variable.name} needs a default constructor, which it may not have")


def reducible(site: Site, variable: Variable) -> Iterator[Verdict]:
    """A clause gives each thread its own variable only where the loop's text has that bare name."""
    name = re.compile(rf"{re.escape(variable.name)}\b", re.IGNORECASE)
    for mention in mentions(site.loop.body):
        span = mention.reference.span
        spelled = span and not mention.hidden and name.match(site.style.text_of(span))
        if mention.reference.variable.key == variable.key and not spelled:
            yield refused(f"the loop reaches {variable.name} under another name, which no clause can list")
    if variable.optional:
        yield refused(f"{variable.name} may be an absent argument")


def _scratch(site: Site, order: Order) -> Iterator[Variable]:
    depth = order[-1][0]
    yield from (it.variable for it in site.analysis.temporaries if len(it.loops) > depth)
    for loop in walk(site.loop.body):
        if isinstance(loop, Loop) and loop.bounds and not (loop.bounds.declares or loop.implicit):
            yield loop.bounds.index


def _reads_ahead(site: Site, dependence: Dependence) -> bool:
    """As in `a[i] = a[i+1] + b[i]`: one statement reads what it will overwrite in a later iteration."""
    write, read = dependence.first, dependence.second
    if not (dependence.certain and write.writes and not read.writes and write.node is read.node):
        return False
    plain = isinstance(write.node, Assign) and len(write.counters) == 1 and write.reference and read.reference
    return bool(plain and _alone(site, write, read) and all(v[0] <= 0 for v in dependence.vectors))


def _alone(site: Site, write: Use, read: Use) -> bool:
    """No other statement uses the array, so nothing tempts the compiler to move one access past another."""
    return all(use.node is write.node for use in site.analysis.uses if use.place.shape == read.place.shape)
