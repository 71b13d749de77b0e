"""Checks a rewritten nest's order of statement instances against the dependences of the original."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from hotloop.source.analysis.dependence.analysis import Dependence, shared_depth
from hotloop.source.analysis.dependence.directions import Vector
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Kind
from hotloop.source.ir.loops import Loop
from hotloop.source.nests import Forest, Level, Run, placed_runs
from hotloop.source.rewrites.sharing import independent_loops
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import PROVEN, Verdict, assumed, refused, unproven

Order = tuple[tuple[int, bool], ...]
"""The loops that decide which of two instances comes first, outermost first: each loop's depth in the
original, and whether it is coarse, so that several of its iterations count as one."""


@dataclass(frozen=True)
class Schedule:
    """When each run of a forest is done."""

    around: dict[Run, tuple[Level, ...]]
    rank: dict[Run, int]
    _orders: dict[tuple[Run, Run], Order] = field(default_factory=dict)

    @staticmethod
    def of(forest: Forest) -> "Schedule":
        around = dict(placed_runs(forest))
        return Schedule(around, {run: rank for rank, run in enumerate(around)})

    def common(self, a: Run, b: Run) -> tuple[Level, ...]:
        return tuple(x for x, y in zip(self.around[a], self.around[b], strict=False) if x is y)

    def order(self, a: Run, b: Run) -> Order:
        if (a, b) not in self._orders:
            self._orders[a, b] = self._order(a, b)
        return self._orders[a, b]

    def _order(self, a: Run, b: Run) -> Order:
        common = self.common(a, b)
        jammed = [level for level in common if level.jam > 1 and not (level.staggered or level.lag)]
        outer = [(depth_of(level.loop, a), bool(level.tile) or level in jammed) for level in common]
        return (*outer, *((depth_of(level.loop, a), False) for level in jammed if a is b))


def depth_of(loop: Loop, run: Run) -> int:
    return next(depth for depth, it in enumerate(run.loops) if it is loop)


def reversed_dependences(site: Site, schedule: Schedule) -> Iterator[Dependence]:
    """Those whose two ends the new order may swap."""
    for dependence in (it for run in schedule.around for it in site.analysis.starting_in[run]):
        a, b = dependence.first.run, dependence.second.run
        if b in schedule.around:
            before, after = _sign(b.number - a.number), _sign(schedule.rank[b] - schedule.rank[a])
            trusted = independent_loops(site, dependence)
            if _reverses(dependence.vectors, trusted, schedule.order(a, b), before, after):
                yield dependence


def carried_dependences(
    site: Site, schedule: Schedule, level: Level, doubtful: bool = True
) -> Iterator[Dependence]:
    """Those between different iterations of this level, within one iteration of the levels around it."""
    runs = [run for run, _ in placed_runs((level,))]
    for dependence in (it for run in runs for it in site.analysis.starting_in[run] if doubtful or it.certain):
        a, b = dependence.first.run, dependence.second.run
        if b in runs:
            order = schedule.order(a, b)[: schedule.around[a].index(level) + 1]
            if _carries(dependence.vectors, independent_loops(site, dependence), order):
                yield dependence


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


@lru_cache(maxsize=1 << 14)
def _reverses(vectors: frozenset[Vector], trusted: int, order: Order, before: int, after: int) -> bool:
    for vector in vectors:
        forward = next((sign for sign in vector if sign), before)
        if any(vector[:trusted]) or not forward:
            continue
        for depth, coarse in order:
            if vector[depth] == -forward:
                return True
            if vector[depth] == forward and not coarse:
                break
        else:
            if after == -forward:
                return True
    return False


@lru_cache(maxsize=1 << 14)
def _carries(vectors: frozenset[Vector], trusted: int, order: Order) -> bool:
    return any(
        vector[order[-1][0]] and all(coarse or not vector[depth] for depth, coarse in order[:-1])
        for vector in vectors
        if not any(vector[:trusted])
    )


def judged(site: Site, dependence: Dependence, commutes: bool) -> Verdict:
    """Whether the order of its two ends may be given up. `commutes` if updates stay whole and all count."""
    first, second = dependence.first, dependence.second
    if commutes and dependence.update and (dependence.certain or not dependence.claim):
        return reordered_update(site, first)
    if dependence.claim:
        return assumed(site.analysis.facts[dependence.claim])
    if dependence.certain:
        return refused(_certain_reason(site, dependence))
    a, b = _spelling(site, first), _spelling(site, second)
    if first.place.variable.key != second.place.variable.key:
        return unproven(f"{a} and {b} may overlap, which no run can test here")
    return unproven(f"{a} may be the same element in different iterations, which no run can test here")


def reordered_update(site: Site, use: Use) -> Verdict:
    if all(
        it.keeps_bits for it in site.analysis.uses if it.update and it.place.shape == use.place.shape
    ) and (use.keeps_bits or use.type.kind is Kind.INTEGER):
        return PROVEN
    if site.allowances.reorder:
        return Verdict(reorders=True)
    what = {"+": "sum", "*": "product"}.get(use.update, "reduction")
    return refused(
        f"it would reorder the floating-point {what} in {_spelling(site, use)}, and the check states no tolerance"
    )


def _spelling(site: Site, use: Use) -> str:
    span = use.reference.span if use.reference else None
    spelled = span and use.place.legs and use.statement.start <= span.start < span.end <= use.statement.end
    return " ".join(site.dialect.text_of(span).split()) if span and spelled else use.place.name


def _certain_reason(site: Site, dependence: Dependence) -> str:
    if dependence.cause:
        return dependence.cause
    writer, other = sorted((dependence.first, dependence.second), key=lambda use: not use.writes)
    name, line = _spelling(site, writer), writer.statement.line
    if writer.place.legs:
        if other.writes:
            return (
                f"different iterations write the same element, {name} (line {line}), and their order matters"
            )
        read = f"{_spelling(site, other)} (line {other.statement.line})"
        return f"one iteration reads as {read} what another writes as {name}"
    root = site.loop
    if site.flow.set_before_use(writer.place.variable, root) and shared_depth(writer.run, other.run):
        if site.flow.read_after(writer.place.variable, root):
            return f"the value of {name} (set at line {line}) may be read after the loop"
    elif writer.conditional and not writer.update:
        return f"{name} is set in only some iterations (line {line}) and keeps its value for later ones"
    return f"{name} (set at line {line}) carries a value from one iteration to the next"


def temporaries_kept(site: Site, schedule: Schedule) -> Iterator[Verdict]:
    """A temporary's life must not be cut in two, nor mixed with another iteration's."""
    expanded = {it.variable.key for around in schedule.around.values() for it in around[0].expanded}
    for temporary in (it for it in site.analysis.temporaries if it.variable.key not in expanded):
        runs = [run for run in schedule.around if run in temporary.runs]
        if (len(runs) == 1 and len(temporary.loops) == len(runs[0].loops)) or not runs:
            continue
        common = schedule.common(runs[0], runs[-1])
        for loop in temporary.loops:
            own = next((it for it in common if it.loop is loop and not it.tile), None)
            if own is None or (own.jam > 1 and temporary.variable not in own.copied):
                break
        else:
            last = max(n for n, it in enumerate(common) if any(it.loop is loop for loop in temporary.loops))
            if all(any(it.loop is loop for loop in temporary.loops) for it in common[:last]):
                continue
        assert temporary.loops[-1].bounds
        index = temporary.loops[-1].bounds.index.name
        yield refused(
            f"{temporary.variable.name} holds a value throughout each iteration of the {index} loop"
        )
