"""`screen`: which of a program's options decide its run time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.executors.registry import execute, placed
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.workspace.trees import File
from hotloop.modelling.formats.columns import ColumnChoice
from hotloop.modelling.formats.reader import read_measurements
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.screening.past_runs import screen_past
from hotloop.modelling.screening.relevance import LEAST_RUNS
from hotloop.modelling.screening.screener import Screener, small_levels
from hotloop.project.durations import format_duration, parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.screening import Screening, fingerprints, save_screening, screened_out

_NOT_INPUTS = (".log", ".out", ".err", ".md", ".html", ".jsonl")


def screen(
    source: str | Path = ".",
    *,
    runs: int | None = None,
    budget: str | float | None = None,
    seed: int = 0,
    fresh: bool = False,
    parameters: Sequence[str] = (),
    values: Sequence[str] = (),
    build: str | None = None,
    run: str | None = None,
    executor: str = "local",
    workdir: str | Path | None = None,
    progress: Progress = SILENT,
) -> Screening:
    """Screens a project's parameters and knobs by running it, or the columns of a table of past runs.

    `runs` limits the random sample, and `fresh` reuses none from the journal. `parameters` and `values` name a
    table's columns. A project's result is stored for `plan` and `tune`.
    """
    path = Path(source)
    if not path.is_dir() and path.suffix.lower() not in (".yaml", ".yml"):
        return screen_past(str(path), read_measurements(path, ColumnChoice(tuple(parameters), tuple(values))))
    if parameters or values:
        raise InputError(f"{path}: --parameters and --values name columns of a table, and this is a project")
    if runs is not None and runs < LEAST_RUNS:
        raise InputError(f"--runs: at least {LEAST_RUNS} are needed")
    project = placed(load_project(path, build=build, run=run), jobs=1, workdir=workdir)
    if not small_levels(project):
        raise InputError(
            f"{project.where('knobs')}: there is nothing to screen. Give `parameters` or `knobs` two values or more."
        )
    seconds = None if budget is None else parse_duration(budget)
    return execute(executor, project, partial(_screen, project, runs, seed, fresh), seconds, progress)


def _screen(project: Project, runs: int | None, seed: int, fresh: bool, driver: Driver) -> Screening:
    """Every run is compared with every other, so under Slurm one job makes them all."""
    progress = driver.progress
    progress.step("building")
    try:
        with open_bench(project, driver.budget) as bench:
            files = fingerprints(project, _inputs(bench))
            runner = Runner(bench, progress, fresh=fresh and not driver.takes_over)

            def measure(points: Sequence[Point], times: int) -> list[RunRecord]:
                return runner.measure(points, repetitions=times, doing="screening")

            found = Screener(project, measure, seed, driver.budget, runner.known(None).values).run(runs)
    except OutOfTime:
        raise InputError(
            f"--budget: {format_duration(driver.budget.seconds)} ended before the {LEAST_RUNS} runs that a screening "
            "needs. Finished runs are kept, and the same command goes on from them."
        ) from None
    found = replace(found, reused=max(found.runs - len(runner.made), 0))
    save_screening(project, found, files)
    return replace(found, notes=(_consequence(found, screened_out(project)),))


def _inputs(bench: Bench) -> list[str]:
    """The files that the result may rest on, from the project's root. What matters of hotloop.yaml is stored apart."""
    pristine = bench.workspace.pristine
    names = (name for name, entry in pristine.tree.items() if isinstance(entry, File) and not entry.is_elf)
    return [name.partition("/")[2] for name in names if not name.endswith(("/hotloop.yaml", *_NOT_INPUTS))]


def _consequence(found: Screening, left_alone: frozenset[str]) -> str:
    if not left_alone:
        return "`plan` and `tune` will go on varying every option."
    tied = [name for name in found.irrelevant if name not in left_alone]
    but = f", but for {', '.join(tied)}, which constraints tie to relevant ones" if tied else ""
    return (
        f"Until the project changes, `plan` and `tune` leave the irrelevant options at their defaults{but}."
    )
