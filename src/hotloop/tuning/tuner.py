"""The steps of `tune`, in order."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from hotloop.errors import InputError
from hotloop.lab.bench import Bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.executors.worker_pool import WorkerPool
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.method import out_of_reach
from hotloop.lab.workload import Workload
from hotloop.project.durations import format_duration
from hotloop.results.tuning.result import Rounding
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.search_loop import SearchLoop
from hotloop.tuning.engine.testbed import Standing
from hotloop.tuning.measurement.project_testbed import ProjectTestbed
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.result.exactness import price_of_exactness
from hotloop.tuning.result.modernize import modernized
from hotloop.tuning.searches.protocol import Search
from hotloop.tuning.searches.registry import SEARCHES
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces


@dataclass
class SearchState:
    """How far `tune` has come. Whatever is None was not reached, or found nothing."""

    workload: Workload | None = None
    testbed: ProjectTestbed | None = None
    search: Search | None = None
    loop: SearchLoop | None = None
    modernized: Standing | None = None
    rounding: Rounding | None = None

    @property
    def result(self) -> Standing | None:
        return self.modernized or (self.loop.standings.incumbent if self.loop else None)


def run_search(
    bench: Bench,
    options: TuneOptions,
    progress: Progress,
    workers: WorkerPool,
    publish: Callable[[SearchState], None],
) -> SearchState:
    """`publish` is called whenever the best confirmed result has changed."""
    state = SearchState()
    with suppress(OutOfTime):
        testbed = _set_up(bench, options, progress, workers, state)
        budget, source = bench.budget, testbed.candidates.source
        if options.search != "auto":
            expected = options.trials or policy.trials_within(
                budget.left, testbed.build_seconds, testbed.run_seconds
            )
            settings = replace(options.settings, trials=expected * (1 if options.trials else testbed.jobs))
            state.search = SEARCHES[options.search](testbed.domain, settings)
        state.loop = loop = SearchLoop(testbed, options, state.search, progress, lambda: publish(state))
        newer = source.space.modernizing if source and options.modernize else []
        pricing = _seconds_to_price_exactness(bench, testbed)
        with budget.holding_back(policy.seconds_to_report(budget.seconds)):
            with budget.holding_back(pricing):
                with budget.at_most((1 - policy.MODERNIZING_SHARE * bool(newer)) * budget.left):
                    loop.run()
                workers.dismiss()
                if newer:
                    progress.step("trying newer OpenMP")
                    state.modernized = modernized(testbed, loop.standings.incumbent, newer)
            if pricing:
                progress.step("finding what a tolerance for rounding would gain")
                state.rounding = price_of_exactness(bench, testbed.workload, testbed.candidates, state.result)
    return state


def _seconds_to_price_exactness(bench: Bench, testbed: ProjectTestbed) -> float:
    """Zero if it is not to be done."""
    if bench.project.check.states_tolerance or "flags" not in testbed.candidates.spaces:
        return 0.0
    return policy.seconds_for_rounding(testbed.build_seconds, testbed.workload.seconds, bench.budget.seconds)


def _set_up(
    bench: Bench, options: TuneOptions, progress: Progress, workers: WorkerPool, state: SearchState
) -> ProjectTestbed:
    project, budget = bench.project, bench.budget
    progress.step("running the original")
    first = first_run(bench, project.run, project.where("run"))
    build, bench.run_seconds = bench.original.build.seconds, first.done.usage.seconds
    if options.fitness == "cpu" and (launcher := out_of_reach(first.done.activity)):
        raise InputError(f"--fitness cpu cannot count the time of what {launcher} starts: use --fitness wall")
    if options.budget is None and options.trials is None:
        budget.seconds = policy.usual_budget(build, bench.run_seconds)
    plan = f" The search may take {format_duration(budget.seconds)}." if math.isfinite(budget.seconds) else ""
    progress.note(
        f"A build takes {build:.1f} s and a run {bench.run_seconds:.2f} s.{plan} "
        "Stopping it keeps the best result so far."
    )

    progress.step("learning what its output must look like")
    state.workload = workload = Workload(bench, first, accept_spread=options.accept_spread)
    state.testbed = testbed = ProjectTestbed(
        bench, workload, CandidateSpaces(bench, options, progress), options, workers, progress
    )
    if testbed.journal.reused:
        progress.note(f"Going on from {len(testbed.journal.reused)} trials in the journal.")
    return testbed
