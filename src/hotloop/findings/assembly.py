"""Makes findings of attributions: those of a kind in one routine are one, and very small ones are none."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from hotloop.findings.attribution import Attribution, grouped
from hotloop.findings.outline import SourceOutline
from hotloop.lab.bench import Bench
from hotloop.results.profiling.findings import CostlyPlace, ExcerptLine, Finding
from hotloop.results.tuning.changes import Change

_LEAST_PLACE, _MOST_PLACES = 0.02, 12
_LINES_BEFORE, _LINES_AFTER = 2, 4
_LARGEST_BOUND = 100.0


def merged(attributions: Iterable[Attribution], least: float) -> list[list[Attribution]]:
    """The costliest first, within each group and among them. What is small in each routine may add up."""
    by_routine: dict[object, list[Attribution]] = defaultdict(list)
    for attribution in sorted(attributions, key=lambda it: -it.share):
        routine = () if attribution.has_one_remedy else (attribution.place.file, attribution.place.function)
        by_routine[attribution.cause, attribution.kind, routine].append(attribution)
    groups: dict[object, list[Attribution]] = defaultdict(list)
    for key, group in by_routine.items():
        groups[key if _share(group) >= least else (group[0].cause, group[0].kind)] += group
    return sorted((it for it in groups.values() if _share(it) >= least), key=lambda it: -_share(it))


def _share(group: Sequence[Attribution]) -> float:
    return sum(attribution.share for attribution in group)


def max_speedup(share: float) -> float:
    return 1 / max(1 - share, 1 / _LARGEST_BOUND)


def excerpt(text: bytes | None, line: int) -> tuple[ExcerptLine, ...]:
    lines = (text or b"").decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n") if text else []
    numbers = range(max(line - _LINES_BEFORE, 1), min(line + _LINES_AFTER, len(lines)) + 1)
    return tuple(ExcerptLine(number, lines[number - 1].rstrip()) for number in numbers)


@dataclass(frozen=True)
class Remedies:
    kinds: frozenset[str]
    lines: frozenset[tuple[str | None, int | None]]
    """Where a source change of those kinds would help: at the costly lines, or in a loop or routine around them."""
    flags: frozenset[str]

    def are_among(self, changes: Iterable[Change], flags: Collection[str] = ()) -> bool:
        in_source = any(it.kind in self.kinds and (it.file, it.line) in self.lines for it in changes)
        return in_source or not self.flags.isdisjoint(flags)


def remedies_of(attribution: Attribution, bench: Bench, outline: SourceOutline) -> Remedies:
    """With files named from the project's folder."""
    places = {attribution.place, *(cost.path.lines[0] for cost in attribution.costs if cost.path.lines)}
    places |= {loop.place for place in places for loop in outline.loops_at(place)}
    places |= set(map(outline.routine_start, places))
    lines = frozenset((bench.project.from_folder(place.file), place.line) for place in places)
    return Remedies(attribution.remedies, lines, attribution.flags)


def finding_of(
    group: Sequence[Attribution],
    bench: Bench,
    outline: SourceOutline,
    changes: Sequence[Change],
    scale: float,
) -> Finding:
    """`scale` is how much of the user's run the examined one stands for."""
    first, share, named = group[0], _share(group) * scale, bench.project.from_folder
    costs = {cost: part * scale for it in group for cost, part in (it.charged or it.costs).items()}
    by_line = grouped(
        costs, lambda cost: cost.path.lines[0]._replace(function="") if cost.path.lines else None
    )
    places = [
        CostlyPlace(
            named(line.file),
            line.line,
            outline.routine_name(next(iter(own)).path.lines[0]),
            sum(own.values()),
        )
        for line, own in by_line.items()
        if sum(own.values()) >= _LEAST_PLACE * share
    ]
    others = len({it.place for it in group}) - 1
    return Finding(
        file=named(first.place.file),
        line=first.place.line,
        function=first.place.function,
        share=share,
        cause=first.cause,
        message=first.message
        + (f" The same holds at {others} more place{'s' * (others > 1)}." if others else ""),
        advice=first.advice,
        fixable=bool(first.flags) or remedies_of(first, bench, outline).are_among(changes),
        evidence=first.evidence,
        max_speedup=max_speedup(share),
        source=excerpt(bench.source(first.place.file), first.place.line),
        places=tuple(sorted(places, key=lambda place: -place.share)[:_MOST_PLACES]),
    )
