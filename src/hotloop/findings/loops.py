"""Gives each loop of the source its own time, and the passes that its compiled code was seen to make."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise

from hotloop.findings.costs import Costs
from hotloop.findings.outline import SourceLoop, SourceOutline
from hotloop.findings.replay import ProgramPoint, Replay, TracedStep
from hotloop.lab.profiling.call_paths import ProjectLine
from hotloop.lab.profiling.instructions import Instruction, Opcode
from hotloop.lab.profiling.names import plain_name

_MOST_OF_A_PASS, _NEARLY_ALL = 0.7, 0.9
_STRAY = 0.3
_ENOUGH_STEPS = 300

Pass = Sequence[TracedStep]


@dataclass(eq=False)
class HotLoop:
    """A loop without the loops inside it, unless the compiler has unrolled those. Its callees belong to it."""

    source: SourceLoop
    costs: Costs = field(default_factory=dict)
    steps: dict[Replay, list[TracedStep]] = field(default_factory=lambda: defaultdict(list))
    visits: list[list[Pass]] = field(default_factory=list)
    """The whole passes of its busiest compiled loop, from each time that this was entered."""
    passes: int = 0
    entries: int = 0
    """`passes` and `entries` also count the visits of one pass."""
    inner: list["HotLoop"] = field(default_factory=list)
    """Those that it was seen to enter."""

    @property
    def share(self) -> float:
        return sum(self.costs.values())

    @property
    def name(self) -> str:
        if self.source.is_routine:
            return f"code of `{self.source.place.function}`"
        kind = "statement" if self.source.is_statement else "loop"
        return f"{kind} at line {self.source.place.line} of `{self.source.place.function}`"

    @cached_property
    def executed(self) -> Counter[ProgramPoint]:
        return Counter(step.point for steps in self.steps.values() for step in steps)

    @property
    def is_traced(self) -> bool:
        return self.executed.total() >= _ENOUGH_STEPS

    @property
    def instructions(self) -> Iterator[tuple[Instruction, int]]:
        return ((point.instruction, count) for point, count in self.executed.items())

    @cached_property
    def callees(self) -> list[str]:
        """What its passes call, the commonest first. A statement may call more before and after them."""
        in_passes = Counter(step.point for visit in self.visits for one in visit for step in one)
        calls = (
            it for it, _ in (in_passes or self.executed).most_common() if it.instruction.opcode is Opcode.CALL
        )
        return [plain_name(call.callee or "a pointer") for call in calls]

    @property
    def passes_per_entry(self) -> float:
        return self.passes / max(self.entries, 1)


class LoopMap:
    def __init__(self, outline: SourceOutline, replays: Sequence[Replay]) -> None:
        self._outline = outline
        self._statements: dict[ProjectLine, SourceLoop] = {}
        self._routines: dict[tuple[str, str], SourceLoop] = {}
        self._loops: dict[SourceLoop, HotLoop] = {}
        self._unrolled: set[SourceLoop] = set()
        heads = self._heads(replays)
        points = {step.point for replay in replays for step in replay.steps}
        self._unrolled = self._never_tested(points) - set(heads.values())
        loop_at = cache(self.loop_at)
        owners = {point: loop_at(point.lines) for point in points}
        for replay in replays:
            for step in replay.steps:
                if loop := owners[step.point]:
                    loop.steps[replay].append(step)
        for loop in list(self._loops.values()):
            head = next((point for point, source in heads.items() if source == loop.source), None)
            _count_passes(loop, head, owners)
            for point in loop.executed:
                outer = loop_at(point.lines, loop.source)
                if outer and outer.source not in self._unrolled and loop not in outer.inner:
                    outer.inner.append(loop)

    def with_costs(self, costs: Costs) -> list[HotLoop]:
        """Gives each loop those of `costs` that are in the project's own code, in place of any that it had."""
        for loop in self._loops.values():
            loop.costs = {}
        for cost, share in costs.items():
            if cost.path.instruction and (owner := self.loop_at(cost.path.lines)):
                owner.costs[cost] = share
        return [loop for loop in self._loops.values() if loop.costs]

    def _around(self, lines: Sequence[ProjectLine]) -> Iterator[SourceLoop]:
        for depth, line in enumerate(lines):
            loops = self._outline.loops_at(line)
            # What a statement calls is no part of the loop that copies its arguments.
            if line in self._statements and (depth == 0 or not loops):
                yield self._statements[line]
            yield from loops

    def loop_at(self, lines: Sequence[ProjectLine], outside: SourceLoop | None = None) -> HotLoop | None:
        around = [source for source in self._around(lines) if source != outside]
        if not around and (outside or not lines):
            return None
        around = around or [self._as_routine(lines[0])]
        source = next((it for it in around if it not in self._unrolled), around[0])
        return self._loops.get(source) or self._loops.setdefault(source, HotLoop(source))

    def _as_routine(self, line: ProjectLine) -> SourceLoop:
        place = line._replace(function=self._outline.routine_name(line))
        whole = SourceLoop(place, range(0), frozenset(), is_routine=True)
        return self._routines.setdefault((place.file, place.function), whole)

    def _heads(self, replays: Sequence[Replay]) -> dict[ProgramPoint, SourceLoop]:
        """The first instruction of each compiled loop, the busiest first, with the loop that it came from."""
        busy, examples = Counter[ProgramPoint](), {}
        for replay in replays:
            seen: dict[ProgramPoint, int] = {}
            for index, (point, _) in enumerate(replay.steps):
                if point in seen and replay.jumps_back(index):
                    busy[point] += index - seen[point]
                    examples[point] = replay, seen[point], index
                seen[point] = index
        heads = {}
        for point, _ in busy.most_common():
            replay, start, end = examples[point]
            if source := self._source_of([step.point for step in replay.steps[start:end]]):
                heads[point] = source
        return heads

    def _source_of(self, body: Sequence[ProgramPoint]) -> SourceLoop | None:
        latch = next((point.lines for point in reversed(body) if point.lines), ())
        around = [it for line in latch for it in self._outline.loops_at(line)]
        tests = _tested_lines(body)
        # An inner loop that is unrolled or peeled may lend its line to the latch of the loop around it.
        tested = [
            it for it in around if any(it.holds(line) and line.line in it.control_lines for line in tests)
        ]
        holders = (
            it
            for it in around
            if sum(any(map(it.holds, one.lines)) for one in body) >= _MOST_OF_A_PASS * len(body)
        )
        loop = tested[-1] if tested[1:] else next(holders, None)
        if not latch or (loop and loop.holds(latch[0]) and _is_compiled_from(loop, latch[0], body)):
            return loop
        line = latch[0]
        if sum(line in point.lines for point in body) < _NEARLY_ALL * len(body):
            return loop
        place = line._replace(function=self._outline.routine_name(line))
        statement = SourceLoop(
            place, range(line.line, line.line + 1), frozenset({line.line}), is_statement=True
        )
        return self._statements.setdefault(line, statement)

    def _never_tested(self, points: set[ProgramPoint]) -> set[SourceLoop]:
        """The loops that ran without testing their index, or that had no need to."""
        traced = {loop for lines in {point.lines for point in points} for loop in self._around(lines)}
        jumps = _tested_lines(points)
        tested = {loop for line in jumps for loop in self._around([line]) if line.line in loop.control_lines}
        return {
            loop for loop in traced if (loop.has_fixed_length or loop not in tested) and not loop.directive
        }


def _tested_lines(points: Iterable[ProgramPoint]) -> set[ProjectLine]:
    jumps = (it for it in points if it.instruction.opcode is Opcode.JUMP and it.instruction.mnemonic != "jmp")
    return {point.lines[0] for point in jumps if point.lines}


def _is_compiled_from(loop: SourceLoop, latch: ProjectLine, body: Sequence[ProgramPoint]) -> bool:
    """Or else from one statement in it. A compiler may give a loop's own latch the line of its last statement."""
    if loop.is_statement or latch.line not in loop.calling_lines:
        return True
    return any(
        loop.holds(line) and line.line in loop.control_lines for point in body for line in point.lines[:1]
    )


def _count_passes(
    loop: HotLoop, head: ProgramPoint | None, owners: dict[ProgramPoint, HotLoop | None]
) -> None:
    if not loop.executed:
        return
    is_inside = cache(lambda point: owners[point] is loop or any(map(loop.source.holds, point.lines)))
    # One compiled loop is a point for each chain of calls that reaches it.
    address = (head or loop.executed.most_common(1)[0][0]).address
    for replay in loop.steps:
        arrivals = [index for index, step in enumerate(replay.steps) if step.point.address == address]
        visit: list[Pass] = []
        if arrivals and any(owners[step.point] is not loop for step in replay.steps[: arrivals[0]]):
            loop.entries += not replay.jumps_back(arrivals[0])
        loop.passes += bool(arrivals)
        for start, end in pairwise(arrivals):
            steps = replay.steps[start:end]
            loop.passes += 1
            stays = replay.jumps_back(end) or (head and all(owners[step.point] is loop for step in steps))
            # The way in may also be a backward jump, and a pass may have a stray line or two from outside.
            if stays and sum(not is_inside(step.point) for step in steps) <= max(3, _STRAY * len(steps)):
                visit.append(steps)
            else:
                loop.entries += 1
                loop.visits += [visit] if visit else []
                visit = []
        loop.visits += [visit] if visit else []
