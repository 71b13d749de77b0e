"""`tune`: search for a faster variant of a project, and confirm it."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.api.model import model
from hotloop.findings.explanation import store_findings
from hotloop.lab.bench import open_bench
from hotloop.lab.executors.registry import execute, placed
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.learning.learner import learn
from hotloop.modelling.stand_in import sized
from hotloop.modelling.target import target_of
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.reporting import phrases
from hotloop.reporting.html.tuning_page import write_tuning_page
from hotloop.results.evidence.store import EvidenceStore, data_folder
from hotloop.results.modelling.models import Point
from hotloop.results.profiling.profile import save_profile
from hotloop.results.storage.result_folder import ResultFolder
from hotloop.results.tuning.result import Seconds, Tuning, load_tuning, save_tuning
from hotloop.tuning.delivery.assembly import delivered
from hotloop.tuning.measurement.racer import open_racer
from hotloop.tuning.options import SPACES, TuneOptions
from hotloop.tuning.result.assembly import conclude, too_short
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.tuner import SearchState, run_search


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
        warm_start=evidence and not fresh,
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
    store = EvidenceStore(data_folder()) if evidence else None
    return execute(
        executor, project, partial(_tune, project, options, store, notes), options.budget, progress
    )


def _tune(
    project: Project, options: TuneOptions, store: EvidenceStore | None, notes: list[str], driver: Driver
) -> Tuning:
    """Under Slurm, all of this happens on a compute node."""
    clock, progress, folder = driver.budget, driver.progress, ResultFolder(project.folder)
    driver.workers.enlist(partial(open_racer, project, options))

    def timed(tuning: Tuning) -> Seconds:
        return replace(
            tuning.seconds,
            budget=clock.seconds if math.isfinite(clock.seconds) else None,
            total=clock.spent,
            building=clock.spent_on["building"],
            running=clock.spent_on["running"],
        )

    def stamped(tuning: Tuning, home: Path) -> Tuning:
        report = str(home / "report.html")
        return replace(
            tuning, search=options.search, seconds=timed(tuning), report=report, notes=(*notes, *tuning.notes)
        )

    def save(assemble: Callable[[Path, Path], Tuning]) -> Tuning:
        tuning = folder.store(lambda draft, home: stamped(assemble(draft, home), home))
        _write_page(project, tuning)
        return tuning

    def publish(state: SearchState) -> None:
        progress.note(phrases.best_so_far(save(partial(conclude, bench, state))))

    progress.step("building the original")
    try:
        with open_bench(project, clock) as bench:
            state = run_search(bench, options, progress, driver.workers, publish)
            progress.step("writing the report")
            tuning = save(partial(conclude, bench, state))
            assert folder.path
            if (finished := delivered(bench, tuning, folder.path, progress)) is not tuning:
                save_tuning(folder.path, tuning := replace(finished, seconds=timed(finished)))
                _write_page(project, tuning)
            if state.testbed:
                candidates = state.testbed.candidates
                if candidates.with_lines and candidates.profile.samples:
                    save_profile(project, candidates.profile, bench.source)
                if candidates.explained.findings:
                    store_findings(bench, tuning.findings)
                learn(bench, candidates, state.testbed.journal, folder.path, store, progress.note)
            return tuning
    except OutOfTime:
        reason = "The budget ended during the original's build."
        return save(lambda *_: too_short(project, clock, reason, 40 * clock.seconds))
    except BaseException:
        _leave_whole(project, folder, progress)
        raise


def _write_page(project: Project, tuning: Tuning) -> None:
    assert tuning.report
    write_tuning_page(Path(tuning.report), tuning, project.folder.name)


def _leave_whole(project: Project, folder: ResultFolder, progress: Progress) -> None:
    """After a signal or a failure, which is what the caller must hear of, even if the disk is full."""
    with suppress(OSError):
        folder.finish()
        if folder.path and (tuning := load_tuning(folder.path / "tuning.json")).changes:
            _write_page(project, tuning)
            progress.note(phrases.best_so_far(tuning))
