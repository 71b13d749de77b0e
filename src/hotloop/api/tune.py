"""`tune`: search for a faster variant of a project, and confirm it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.api.model import model
from hotloop.lab.bench import open_bench
from hotloop.lab.executors.crew import Driver
from hotloop.lab.executors.registry import execute, placed
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.learning.learner import Learner
from hotloop.modelling.stand_in import sized
from hotloop.modelling.target import target_of
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.reporting.tuning_page import write_tuning_page
from hotloop.results.evidence.store import Store, data_folder
from hotloop.results.models import Point
from hotloop.results.profile import save_profile
from hotloop.results.tuning import Tuning, new_result_folder, save_tuning
from hotloop.tuning.conclusion import conclude, too_short
from hotloop.tuning.delivery.assembly import delivered
from hotloop.tuning.options import SPACES, TuneOptions
from hotloop.tuning.racing import open_racer
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.tuner import find


def tune(
    folder: str | Path = ".",
    *,
    at: str | Point | None = None,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    budget: str | float | None = None,
    trials: int | None = None,
    space: str | Iterable[str] = SPACES,
    search: str = "auto",
    seed: int = 0,
    repetitions: int | None = None,
    statistic: str = "mean",
    fitness: str = "wall",
    threshold: float = 0.01,
    shuffle: bool = False,
    population: int = 20,
    generations: int = 10,
    crossover: float = 0.75,
    mutation: float = 0.2,
    elite: float = 0.2,
    tournament: int = 2,
    rtol: float | None = None,
    accept_spread: bool = False,
    trust_tests: bool = False,
    proven_only: bool = False,
    allow_parallel: bool = False,
    modernize: bool = False,
    allow_threads: bool = False,
    portable: bool = False,
    finite_math: bool = False,
    other_compilers: bool = False,
    fresh: bool = False,
    evidence: bool = True,
    regions: bool = True,
    executor: str = "local",
    jobs: int | None = None,
    workdir: str | Path | None = None,
    progress: Progress = SILENT,
) -> Tuning:
    """Each keyword is the option of `hotloop tune` of the same name.

    Writes only under `.hotloop/` and, with `evidence`, in the user's data folder.
    """
    names = space.split(",") if isinstance(space, str) else space
    options = TuneOptions(
        budget=None if budget is None else parse_duration(budget),
        trials=trials,
        spaces=frozenset(name.strip().lower() for name in names),
        search=search.lower(),
        settings=SearchSettings(
            seed=seed,
            threshold=threshold,
            shuffle=shuffle,
            population=population,
            generations=generations,
            crossover=crossover,
            mutation=mutation,
            elite=elite,
            tournament=tournament,
        ),
        repetitions=repetitions,
        statistic=statistic,
        fitness=fitness,
        accept_spread=accept_spread,
        trust_tests=trust_tests,
        proven_only=proven_only,
        allow_parallel=allow_parallel,
        modernize=modernize,
        allow_threads=allow_threads,
        portable=portable,
        finite_math=finite_math,
        other_compilers=other_compilers,
        fresh=fresh,
        regions=regions,
    )
    project = placed(
        load_project(folder, build=build, run=run, program=program, rtol=rtol), jobs=jobs, workdir=workdir
    )
    notes = []
    if at:
        found = model(
            folder,
            at=at,
            build=build,
            run=run,
            executor=executor,
            jobs=jobs,
            workdir=workdir,
            progress=progress,
        )
        project, note = sized(project, target_of(project, at), found)
        progress.note(note)
        notes.append(note)
    store = Store(data_folder()) if evidence else None
    return execute(
        executor, project, partial(_tune, project, options, store, notes), options.budget, progress
    )


def _tune(
    project: Project, options: TuneOptions, store: Store | None, notes: list[str], driver: Driver
) -> Tuning:
    """Under Slurm, all of this happens on a compute node."""
    clock, progress = driver.budget, driver.progress
    driver.crew.enlist(partial(open_racer, project, options))
    progress.step("building the original")
    learner, trials = Learner(project.folder, store, progress.note), None
    try:
        with open_bench(project, clock) as bench:
            findings = find(bench, options, progress, driver.crew, partial(learner.domain_of, bench))
            trials = findings.trials
            results = new_result_folder(project.folder)
            tuning = delivered(bench, conclude(bench, findings, results), results, progress)
            if findings.offers and findings.offers.profile.samples:
                save_profile(project, findings.offers.profile, bench.source)
    except OutOfTime:
        results = new_result_folder(project.folder)
        tuning = too_short(
            project, clock, "The budget ended during the original's build.", 40 * clock.seconds
        )

    seconds = replace(
        tuning.seconds,
        budget=clock.seconds if math.isfinite(clock.seconds) else None,
        total=clock.spent,
        building=clock.spent_on["building"],
        running=clock.spent_on["running"],
    )
    tuning = replace(tuning, search=options.search, seconds=seconds, report=str(results / "report.html"))
    tuning = replace(tuning, notes=(*notes, *tuning.notes))
    save_tuning(results, tuning)
    write_tuning_page(results / "report.html", tuning, project.folder.name)
    learner.learn(results, trials)
    return tuning
