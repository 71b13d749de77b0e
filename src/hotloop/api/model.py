"""`model`: how long a run will take at a size never run, and where the time will go."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.executors.registry import execute, placed
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling.budget_shares import derive_budget
from hotloop.modelling.campaign import Campaign
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.formats.writer import write_measurements
from hotloop.modelling.measurement.distributed import open_runner
from hotloop.modelling.measurement.export import measurements_of
from hotloop.modelling.modeller import forecast
from hotloop.modelling.planning.planner import PlanOptions
from hotloop.modelling.preparation import planned
from hotloop.modelling.taint.counts.iterations import LoopCounter
from hotloop.modelling.target import target_of
from hotloop.project.durations import format_duration, parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.reporting.html.models_page import write_models_page
from hotloop.reporting.terminal import forecast_text
from hotloop.results.modelling.forecast import Forecast, save_forecast
from hotloop.results.modelling.models import Point
from hotloop.results.modelling.plan import Plan
from hotloop.results.tuning.result import new_result_folder


def model(
    folder: str | Path = ".",
    *,
    at: str | Point | None = None,
    budget: str | float | None = None,
    build: str | None = None,
    run: str | None = None,
    design: str = "planned",
    repetitions: int | None = None,
    points: int | None = None,
    seed: int = 0,
    method: str = "auto",
    trips: bool = False,
    export: str | Path | None = None,
    fresh: bool = False,
    executor: str = "local",
    jobs: int | None = None,
    workdir: str | Path | None = None,
    progress: Progress = SILENT,
) -> Forecast:
    """Each keyword is the option of `hotloop model` of the same name.

    Analyses, plans, measures, fits and tests. Writes only under `.hotloop/`, and to `export`.
    """
    options = PlanOptions(design.lower(), repetitions, points, seed)
    if export and Path(export).suffix.lower() not in (".jsonl", ".txt"):
        raise InputError(
            f"--export: end {export} in .jsonl for JSON Lines, or in .txt for Extra-P's text format"
        )
    seconds = None if budget is None else parse_duration(budget)
    project = placed(load_project(folder, build=build, run=run), jobs=jobs, workdir=workdir)
    exported = Path(export).absolute() if export else None
    work = partial(_model, project, options, target_of(project, at), method, trips, exported, fresh, seconds)
    return execute(executor, project, work, seconds, progress)


def _model(
    project: Project,
    options: PlanOptions,
    target: dict[str, str],
    method: str,
    trips: bool,
    export: Path | None,
    fresh: bool,
    seconds: float | None,
    driver: Driver,
) -> Forecast:
    """Under Slurm, all of this happens on a compute node."""
    driver.workers.enlist(partial(open_runner, project))
    fresh = fresh and not driver.takes_over
    try:
        with planned(project, options, method, fresh, driver) as (runner, experiment, plan):
            if seconds is None:
                derive_budget(runner, experiment, is_prescribed=options.is_prescribed)
            campaign = Campaign(runner, experiment, target)
            store = partial(_stored, project, plan, driver.budget.seconds)
            try:
                campaign.measure(
                    is_prescribed=options.is_prescribed, may_add_runs=options.design == "planned"
                )
                has_ranks = bool(experiment.taint and experiment.taint.ranks_parameter)
                count = LoopCounter(runner.bench).iterations if trips or has_ranks else None
                found, fits = forecast(campaign, count)
            except Exception:
                raise
            except BaseException:  # a signal
                if campaign.has_runs:
                    found = store(*forecast(campaign, may_run=False))
                    driver.progress.note(f"Stopped. {forecast_text.answer(found)[0]} Report: {found.report}")
                raise
    except OutOfTime:
        raise InputError(
            f"--budget: {format_duration(driver.budget.seconds)} ended before the program was built and timed. "
            "Give it more time, or list smaller values. Finished runs are kept, and the same command goes on from them."
        ) from None
    if export:
        write_measurements(export, measurements_of(campaign.analysis.table))
    return store(found, fits)


def _stored(project: Project, plan: Plan, budget: float, found: Forecast, fits: list[Fit]) -> Forecast:
    report = new_result_folder(project.folder) / "report.html"
    found = replace(found, plan=plan, budget=budget, report=str(report))
    save_forecast(report.parent, found)
    facts = [("Findings", list(forecast_text.findings(found))), ("Measuring", forecast_text.measuring(found))]
    title = f"model · {project.folder.name}"
    write_models_page(report, found, fits, facts, title=title, answer=forecast_text.answer(found), keep=True)
    return found
