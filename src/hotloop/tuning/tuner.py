"""The steps of `tune`, in order."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from hotloop.errors import InputError
from hotloop.lab.bench import Bench
from hotloop.lab.course import Course, first_run
from hotloop.lab.executors.crew import Crew
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.method import out_of_reach
from hotloop.project.durations import format_duration
from hotloop.results.tuning import Rounding
from hotloop.tuning import policy
from hotloop.tuning.exactness import price_of_exactness
from hotloop.tuning.loop import SearchLoop
from hotloop.tuning.modernizing import modernized
from hotloop.tuning.offers import Offers
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.project_testbed import ProjectTestbed
from hotloop.tuning.searches.protocol import Search
from hotloop.tuning.searches.registry import SEARCHES
from hotloop.tuning.testbed import Standing


@dataclass
class SearchState:
    """How far `tune` has come. Whatever is None was not reached, or found nothing."""

    course: Course | None = None
    testbed: ProjectTestbed | None = None
    search: Search | None = None
    loop: SearchLoop | None = None
    modernized: Standing | None = None
    rounding: Rounding | None = None

    @property
    def result(self) -> Standing | None:
        return self.modernized or (self.loop.standings.incumbent if self.loop else None)


def run_search(
    bench: Bench, options: TuneOptions, progress: Progress, crew: Crew, publish: Callable[[SearchState], None]
) -> SearchState:
    """`publish` is called whenever the best confirmed result has changed."""
    state = SearchState()
    with suppress(OutOfTime):
        testbed = _set_up(bench, options, progress, crew, state)
        budget, source = bench.budget, testbed.offers.source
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
                crew.dismiss()
                if newer:
                    progress.step("trying newer OpenMP")
                    state.modernized = modernized(testbed, loop.standings.incumbent, newer)
            if pricing:
                progress.step("finding what a tolerance for rounding would gain")
                state.rounding = price_of_exactness(bench, testbed.course, testbed.offers, state.result)
    return state


def _seconds_to_price_exactness(bench: Bench, testbed: ProjectTestbed) -> float:
    """Zero if it is not to be done."""
    if bench.project.check.states_tolerance or "flags" not in testbed.offers.spaces:
        return 0.0
    return policy.seconds_for_rounding(testbed.build_seconds, testbed.course.seconds, bench.budget.seconds)


def _set_up(
    bench: Bench, options: TuneOptions, progress: Progress, crew: Crew, state: SearchState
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
    state.course = course = Course(bench, first, accept_spread=options.accept_spread)
    state.testbed = testbed = ProjectTestbed(
        bench, course, Offers(bench, options, progress), options, crew, progress
    )
    if testbed.journal.reused:
        progress.note(f"Going on from {len(testbed.journal.reused)} trials in the journal.")
    return testbed
