"""Loop trips by function and rank, as a measure of work that has no noise."""

from collections import Counter
from collections.abc import Mapping

from hotloop.lab.bench import Bench
from hotloop.lab.loopcounts.counter import counting_recipe
from hotloop.modelling.taint.counts.count_trees import tally
from hotloop.modelling.taint.counts.runs import CountedRuns
from hotloop.modelling.taint.counts.source_loops import SourceLoops
from hotloop.modelling.taint.function_names import function_names
from hotloop.modelling.taint.observation import LoopSite


class LoopCounter:
    def __init__(self, bench: Bench) -> None:
        """Any bench serves: the counting build is made as one of its variants."""
        self._project = bench.project
        self._runs = CountedRuns(bench, counting_recipe({}), SourceLoops())

    def iterations(self, values: Mapping[str, str]) -> list[dict[str, int]]:
        """For each rank, the trips of each function's own loops over all threads, by its name in a taint result."""
        run = self._runs.run(values)
        names = function_names(run.code.routines(), self._project.from_folder)
        ranks = []
        for root in run.ranks:
            trips: Counter[str] = Counter()
            for each in tally(root, run.code).walk():
                if isinstance(each.site, LoopSite):
                    trips[names[each.site.routine]] += each.trips
            ranks.append(dict(trips))
        return ranks
