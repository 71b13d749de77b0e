"""The steps of `tune`, in order."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from hotloop.errors import InputError
from hotloop.lab.bench import Bench
from hotloop.lab.checking import FirstRun
from hotloop.lab.course import Course, first_run
from hotloop.lab.executors.crew import Crew
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.method import out_of_reach
from hotloop.lab.workspace.workspace import state_folder
from hotloop.tuning.confirmation import Confirmation, Confirmer
from hotloop.tuning.costs import Costs
from hotloop.tuning.domain import Choice, Domain, Point
from hotloop.tuning.modernizing import modernized
from hotloop.tuning.offers import Offers, gather
from hotloop.tuning.opening import Opened
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.racing import Racer
from hotloop.tuning.regions.rounds import search_by_region
from hotloop.tuning.searches.protocol import Search
from hotloop.tuning.searches.registry import SEARCHES
from hotloop.tuning.searching import run_search
from hotloop.tuning.trials import Trials

_BATCH = 5
_SHORTENING_SHARE, _MODERNIZING_SHARE = 0.1, 0.3
_FEWEST_VARIANTS = 20

Advise = Callable[[Offers], Domain]
"""The offers' domain, with the promises that the search is to start from."""


@dataclass
class Findings:
    """How far `tune` came. Whatever is None was not reached, or found nothing."""

    costs: Costs | None = None
    course: Course | None = None
    offers: Offers | None = None
    trials: Trials | None = None
    search: Search | None = None
    search_ended: bool = False
    candidates: list[Point] = field(default_factory=list)
    confirmation: Confirmation | None = None
    rejections: list[str] = field(default_factory=list)
    is_modernized: bool = False
    out_of_time: bool = False


def find(bench: Bench, options: TuneOptions, progress: Progress, crew: Crew, advise: Advise) -> Findings:
    findings = Findings()
    try:
        _find(bench, options, progress, crew, advise, findings)
    except OutOfTime:
        findings.out_of_time = True
    return findings


def _plan(bench: Bench, first: FirstRun, full_run: float, options: TuneOptions, findings: Findings) -> Costs:
    """Raises OutOfTime at once if the budget cannot cover a search."""
    rebuilds = options.spaces != {"runtime"}
    findings.costs = costs = Costs(bench.original.build.seconds, first.done.usage.seconds, full_run, rebuilds)
    if options.budget is None and options.trials is None:
        bench.budget.seconds = costs.usual
    if bench.budget.left < costs.least and not bench.budget.is_inherited:
        raise OutOfTime
    return costs


def _find(
    bench: Bench, options: TuneOptions, progress: Progress, crew: Crew, advise: Advise, findings: Findings
) -> None:
    project, budget = bench.project, bench.budget
    progress.step("running the original")
    first = first_run(bench, project.run, project.where("run"))
    bench.run_seconds = first.done.usage.seconds
    if options.fitness == "cpu" and (launcher := out_of_reach(first.done.activity)):
        raise InputError(f"--fitness cpu cannot count the time of what {launcher} starts: use --fitness wall")
    costs = _plan(bench, first, bench.run_seconds, options, findings)
    if not project.confirm_run:
        progress.note(costs.sentence(budget.seconds, budget.left, options.trials))

    progress.step("learning what its output must look like")
    findings.course = full_course = course = Course(bench, first, accept_spread=options.accept_spread)
    other_courses = []
    for number, command in enumerate(project.also_check):
        other = first_run(bench, command, project.where(f"also_check.{number}"))
        other_courses.append(Course(bench, other, accept_spread=options.accept_spread, timed=False))
    if project.confirm_run:
        progress.step("running the original at full size")
        if options.budget is None:
            budget.seconds = math.inf
        full = first_run(bench, project.confirm_run, project.where("confirm_run"))
        costs = _plan(bench, first, full.done.usage.seconds, options, findings)
        progress.note(costs.sentence(budget.seconds, budget.left, options.trials))
        full_course = Course(bench, full, accept_spread=options.accept_spread)
        other_courses.append(course)
    findings.costs = costs = replace(costs, run=course.seconds, full_run=full_course.seconds)

    findings.offers = offers = gather(bench, options, progress)
    union = offers.union
    journal = state_folder(project.folder) / "journal.jsonl"
    findings.trials = trials = Trials(
        Racer(bench, course, options), crew, union, journal, fresh=options.fresh
    )
    if trials.reused:
        progress.note(f"Going on from {len(trials.reused)} trials in the journal.")
    if not union.domain.dimensions:
        findings.search_ended = True
        return

    def to_confirm(point: Point, shared: float = budget.seconds) -> float:
        builds = (
            2 * costs.build + 3 * costs.run if union.realise(point).compiler.profile_guided else costs.build
        )
        checks = sum(other.seconds for other in other_courses)
        checks += offers.source.seconds_to_test(point) if offers.source else 0
        clean_build = max(builds, bench.seconds_to_build(union.realise(point)))
        return costs.confirmation(shared, trials.speedup(point), clean_build) + 1.2 * checks

    newer = offers.source.space.modernizing if offers.source and options.modernize else []
    to_modernize = min(_MODERNIZING_SHARE * budget.left, 3 * to_confirm(())) if newer else 0.0

    def smaller(choice: Choice) -> list[Choice]:
        return offers.source.space.smaller(choice) if offers.source else []

    def to_finish(point: Point) -> float:
        if trials.distinct < _FEWEST_VARIANTS:  # a search that short is worth more than a thorough ending
            return to_confirm(point, 0) + to_modernize
        shortening = min(
            3 * costs.trial * sum(len(smaller(it)) for it in point), _SHORTENING_SHARE * budget.seconds
        )
        pruning = costs.pruning(budget.seconds, len(point), 0.7 * costs.build, trials.distinct)
        return to_confirm(point) + pruning + shortening + to_modernize

    expected = min(
        options.trials or 1e6, trials.count + 0.7 * min(budget.left, 1e9) * trials.jobs / costs.trial
    )
    build_runs = costs.build / (costs.run * trials.repetitions) if math.isfinite(budget.seconds) else 0.0
    settings = replace(options.settings, trials=max(int(expected), 1), build_runs=build_runs)
    domain = advise(offers)
    findings.search = search = SEARCHES[options.search](domain, settings)
    if options.search == "auto" and not trials.reused:  # the other searches stay as their papers have them
        search = Opened(search, domain.opening)
    batch = min(_BATCH, course.lanes - 1)
    if options.regions and options.search == "auto":
        search_by_region(
            search,
            offers,
            domain,
            trials,
            budget,
            progress,
            batch=batch,
            most=options.trials,
            reserve=to_finish,
        )
    findings.search_ended = run_search(
        search, trials, budget, progress, batch=batch, most=options.trials, reserve=to_finish
    )
    crew.dismiss()
    findings.candidates = search.ranked()

    def unsupported(point: Point) -> Point:
        return offers.source.unsupported(point, union.realise(point).knobs) if offers.source else ()

    threshold = options.settings.threshold
    confirmer = Confirmer(
        bench,
        union,
        course,
        full_course,
        other_courses,
        progress,
        threshold,
        to_confirm,
        unsupported,
        smaller,
    )
    findings.rejections = confirmer.rejections
    with budget.holding_back(to_modernize):
        findings.confirmation = confirmer.confirm(findings.candidates, trials.speedup)
    findings.out_of_time = bool(offers.source and offers.source.ran_out_of_time)
    if newer and (renewed := modernized(confirmer, findings.confirmation, newer)):
        findings.confirmation, findings.is_modernized = renewed, True
