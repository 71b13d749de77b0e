"""The counted runs of one project."""

from collections.abc import Mapping
from dataclasses import dataclass

from hotloop.lab.bench import Bench
from hotloop.lab.loopcounts.contexts import Context
from hotloop.lab.loopcounts.counter import count
from hotloop.lab.recipe import Recipe
from hotloop.modelling.taint.counts.code import Code
from hotloop.modelling.taint.counts.count_trees import joined
from hotloop.modelling.taint.counts.source_loops import SourceLoops


@dataclass(frozen=True, eq=False)
class CountedRun:
    ranks: tuple[Context, ...]
    """The root of each, with all its threads."""
    code: Code
    read: frozenset[str]
    seconds: float


class CountedRuns:
    def __init__(self, bench: Bench, recipe: Recipe, written: SourceLoops) -> None:
        """`recipe` is a counting one."""
        self._bench = bench
        self._recipe = recipe
        self._written = written
        self._codes: dict[tuple[str, ...], Code] = {}

    def run(self, values: Mapping[str, str]) -> CountedRun:
        """Raises ProgramError if the build or the run fails."""
        counts = count(self._bench, self._recipe, values)
        code = self._codes.setdefault(counts.code, Code([counts.root, self._bench.root], self._written))
        numbers = sorted({process.rank for process in counts.processes})
        ranks = tuple(
            joined(thread for each in counts.processes if each.rank == number for thread in each.threads)
            for number in numbers
        )
        code.learn(joined(ranks))
        return CountedRun(ranks, code, counts.read, counts.seconds)
