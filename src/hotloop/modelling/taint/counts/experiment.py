"""Changes the parameters one at a time, then in pairs, and notes which loops follow."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from hotloop.errors import ProgramError
from hotloop.lab.loopcounts.contexts import Context
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.modelling.taint.counts import differences
from hotloop.modelling.taint.counts.branches import forks, gates
from hotloop.modelling.taint.counts.count_trees import Tally, joined, overlaid, place_workers, tally
from hotloop.modelling.taint.counts.runs import CountedRun, CountedRuns
from hotloop.modelling.taint.counts.settings import Setting, contrast, largest, other_values, tied
from hotloop.modelling.taint.observation import ObservedBranch
from hotloop.project.durations import format_duration
from hotloop.project.model import Project

_LONG = 120
_MOST_PAIRS = 12
_AFFORDABLE = 1e10
"""Jumps in one run: about a minute."""
_SPARE = 4
_STEEPEST = 3
"""The power of a parameter by which work is feared to grow."""

_Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class _Change:
    name: str
    before: Setting
    after: Setting


def _key(setting: Setting) -> _Key:
    return tuple(sorted(setting.items()))


class CountExperiment:
    """Making it does all the runs."""

    def __init__(
        self, project: Project, runs: CountedRuns, base: Setting, progress: Progress, budget: Budget
    ) -> None:
        self._budget = budget
        self._project = project
        self._runs = runs
        self._base = base
        self._progress = progress
        self._made: dict[_Key, CountedRun | None] = {}
        self._roots: dict[CountedRun, Context] = {}
        self._trees: dict[CountedRun, tuple[int, Tally]] = {}
        self._changes: list[_Change] = []
        self.notes: list[str] = []
        progress.step("counting loops")
        self.first = self._made[_key(base)] = runs.run(base)
        if (foreseen := self.first.seconds * (2 + 3 * len(base))) > _LONG and foreseen < budget.left:
            progress.note(
                f"Counting will take about {format_duration(round(foreseen))}. Smaller values show as much: see --at."
            )
        self._again = runs.run(base)
        for name in project.parameters:
            self._vary(name)
        # A run can show a loop where earlier ones saw no trip, so the trees are final only now.
        self.tree = self._tree(self.first)
        self.parameters: dict[Tally, set[str]] = defaultdict(set)
        for change in self._changes:
            for loop in self._moved(change):
                self.parameters[loop].add(change.name)
        found = [fork for change in self._changes for fork in self._forks(change)]
        deciding = set[str]().union(*self.parameters.values(), *(fork.parameters for fork in found))
        found += [
            fork for change in self._changes if change.name not in deciding for fork in self._gates(change)
        ]
        self.forks = list(
            {(fork.file, fork.line, fork.parameters): fork for fork in reversed(found)}.values()
        )
        self.adding = self._pairs()
        """For each loop, the pairs of its parameters whose effects on it add."""

    @property
    def varied(self) -> set[str]:
        return {change.name for change in self._changes}

    @property
    def ranks_parameter(self) -> str | None:
        for change in self._changes:
            if len(self._done(change.before).ranks) != len(self._done(change.after).ranks):
                return change.name
        return None

    def _run(self, setting: Setting) -> CountedRun | None:
        if _key(setting) not in self._made:
            shown = ", ".join(
                f"{name}={value}" for name, value in setting.items() if value != self._base[name]
            )
            self._progress.step(f"counting loops with {shown}")
            try:
                self._budget.check()
                self._made[_key(setting)] = self._runs.run(setting)
            except ProgramError as error:
                self._made[_key(setting)] = None
                self.notes.append(f"With {shown}: {str(error).partition('. It printed')[0]}.")
            except OutOfTime:
                self._made[_key(setting)] = None
                self.notes.append(f"The budget left no time to count with {shown}.")
        return self._made[_key(setting)]

    def _has_time_to_spare(self, runs_of_first: float) -> bool:
        """For a run that only confirms, beside those that each parameter needs."""
        return _SPARE * len(self._base) * runs_of_first * self.first.seconds < self._budget.left

    def _done(self, setting: Setting) -> CountedRun:
        run = self._made[_key(setting)]
        assert run
        return run

    def _root(self, run: CountedRun) -> Context:
        if run not in self._roots:
            self._roots[run] = joined(run.ranks)
            place_workers(self._roots[run], run.code)
        return self._roots[run]

    def _tree(self, run: CountedRun) -> Tally:
        if run not in self._trees or self._trees[run][0] != run.code.jumps_known:
            self._trees[run] = run.code.jumps_known, tally(self._root(run), run.code)
        return self._trees[run][1]

    def _try(self, name: str, value: str) -> bool:
        """Whether this value moves a loop."""
        pair = contrast(self._project, self._base, name, value)
        if not (pair and all(map(self._run, pair))):
            return False
        if (change := _Change(name, *pair)) not in self._changes:
            self._changes.append(change)
        return any(self._moved(change))

    def _try_largest(self, name: str) -> None:
        """A branch to another kernel may lie anywhere in the range."""
        settings = [self._base, *(change.after for change in self._changes if change.name == name)]
        reaches = [largest(self._project, name, setting[name]) for setting in settings]
        if not (reach := min(filter(None, reaches), key=lambda each: each[1], default=None)):
            return
        jumps = max(self._jumps(self._done(setting)) for setting in settings)
        if jumps * reach[1] ** _STEEPEST <= _AFFORDABLE and self._has_time_to_spare(reach[1] ** _STEEPEST):
            self._try(name, reach[0])
        elif all(setting[name] != reach[0] for setting in settings):
            self.notes.append(
                f"{name}={reach[0]} would take too long to count, so a branch near it would not show."
            )

    def _jumps(self, run: CountedRun) -> int:
        return sum(jump.count for context in self._root(run).walk() for jump in context.jumps.values())

    def _vary(self, name: str) -> None:
        first, further = other_values(self._project, name, self._base[name])
        moved: list[bool] = []
        for value in first:
            if not any(moved) or self._has_time_to_spare(_SPARE):
                moved.append(self._try(name, value))
        if any(moved) or any(self._try(name, value) for value in further):
            self._try_largest(name)
        if name in self.varied:
            return
        for value in (*first, *further):
            setting = tied(self._project, self._base, name, value)
            if setting and not contrast(self._project, self._base, name, value) and self._run(setting):
                self._changes.append(_Change(name, self._base, setting))
                self.notes.append(
                    f"The constraints tie {name} to another parameter, so it has the loops of both."
                )
                return

    def _moved(self, change: _Change) -> Iterator[Tally]:
        """The loops of the first run whose trips the change moved."""
        runs = (self.first, self._again, self._done(change.before), self._done(change.after))
        trees = list(map(self._tree, runs))
        noise = {
            loop: differences.change(loop, again)
            for loop, again in overlaid(*trees[:2])
            if not differences.is_same(loop, again)
        }
        for loop, before, after in overlaid(trees[0], *trees[2:]):
            if differences.differs(before, after, noise.get(loop)):
                yield loop

    def _forks(self, change: _Change) -> Iterator[ObservedBranch]:
        before, after = self._done(change.before), self._done(change.after)
        if before.code is after.code:
            values = change.before[change.name], change.after[change.name]
            for fork in forks(self._root(before), self._root(after), before.code):
                yield replace(fork, parameters=frozenset([change.name]), between=values)

    def _gates(self, change: _Change) -> Iterator[ObservedBranch]:
        before, after = self._done(change.before), self._done(change.after)
        if before.code is after.code:
            noisy = gates(self._root(self.first), self._root(self._again), self.first.code)
            places = {(fork.file, fork.line) for fork in noisy}
            for fork in gates(self._root(before), self._root(after), before.code):
                if (fork.file, fork.line) not in places:
                    yield replace(fork, parameters=frozenset([change.name]))

    def _pairs(self) -> dict[Tally, set[frozenset[str]]]:
        """Only pairs that meet in one loop need a run: between loops, the tree tells sums from products."""
        alone: dict[str, Setting] = {}
        for change in reversed(self._changes):
            if change.before == self._base and (change.name not in alone or any(self._moved(change))):
                alone[change.name] = change.after
        weights: Counter[tuple[str, str]] = Counter()
        for loop, names in self.parameters.items():
            for pair in combinations(sorted(names & alone.keys()), 2):
                weights[pair] += loop.trips
        adding: dict[Tally, set[frozenset[str]]] = defaultdict(set)
        for (one, other), _ in weights.most_common(_MOST_PAIRS):
            setting = {**alone[one], other: alone[other][other]}
            if (
                self._project.allows(setting)
                and self._has_time_to_spare(_SPARE)
                and (both := self._run(setting))
            ):
                trees = map(self._tree, (self._done(alone[one]), self._done(alone[other]), both))
                for loops in overlaid(self.tree, *trees):
                    if differences.adds(*loops):
                        adding[loops[0]].add(frozenset((one, other)))
        return adding
