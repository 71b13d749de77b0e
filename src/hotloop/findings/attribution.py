"""What the module of a cause is given, and what it returns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hotloop.findings.costs import Cost, Costs, Timeline
from hotloop.findings.loops import LoopMap
from hotloop.findings.outline import SourceOutline
from hotloop.lab.profiling.call_paths import ProjectLine, SampledPath
from hotloop.lab.profiling.disassembly import Disassembly
from hotloop.lab.profiling.instructions import Instruction
from hotloop.results.profiling.findings import Cause

Key = TypeVar("Key", bound=Hashable)
_SKID = 2
"""A sample lands on an instruction just after the one that took the time."""


@dataclass(frozen=True)
class Clues:
    timeline: Timeline
    outline: SourceOutline
    loops: LoopMap
    disassembly: Disassembly
    remarks: Mapping[str, Sequence[tuple[int, str]]]
    """(line, text) by file."""

    def held_up_by(self, costs: Costs, is_slow: Callable[[Instruction], bool]) -> Costs:
        """The costs at or just after such instructions."""
        return {
            cost: share
            for cost, share in costs.items()
            if cost.path.instruction
            and any(map(is_slow, self.disassembly.around(cost.path.instruction, _SKID)))
        }

    def hottest_line(self, costs: Costs) -> ProjectLine:
        line = costliest(grouped(costs, lambda cost: next(iter(cost.path.lines), None)))
        return line._replace(function=self.outline.routine_name(line))


@dataclass(frozen=True)
class Attribution:
    cause: Cause
    kind: str
    """Attributions of one kind in one routine make one finding."""
    place: ProjectLine
    costs: Costs
    message: str
    advice: str
    evidence: tuple[str, ...]
    remedies: frozenset[str] = frozenset()
    """The kinds of source change that address it."""
    charged: Costs | None = None
    """The same time by the lines that cause it, where those are not the lines that spend it."""
    flags: frozenset[str] = frozenset()
    """Compiler options that `tune` tries, and that address it."""
    has_one_remedy: bool = False
    """One change serves all of its kind in the program, so they make one finding."""

    @property
    def share(self) -> float:
        return sum(self.costs.values())


def grouped(costs: Costs, key: Callable[[Cost], Key | None]) -> dict[Key, Costs]:
    """Costs whose key is None are left out."""
    groups: dict[Key, Costs] = defaultdict(dict)
    for cost, share in costs.items():
        if (found := key(cost)) is not None:
            groups[found][cost] = share
    return groups


def costliest(groups: Mapping[Key, Costs]) -> Key:
    return max(groups, key=lambda key: sum(groups[key].values()))


def percent(costs: Costs | float) -> str:
    share = costs if isinstance(costs, float | int) else sum(costs.values())
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """`a`, `b` and `c`."""
    *others, last = [f"`{name}`" for name in dict.fromkeys(names)][:most]
    return f"{', '.join(others)} and {last}" if others else last


def charged_to(place: ProjectLine, share: float) -> Costs:
    return {Cost(SampledPath((place,))): share}
