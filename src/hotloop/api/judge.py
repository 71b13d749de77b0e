"""`judge`: whether a patch, or the uncommitted edits, keep the program right and make it faster."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.judging.patches import Proposal, from_patch, uncommitted
from hotloop.judging.steps import judge_proposal
from hotloop.lab.executors.registry import execute, placed
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.workspace.temporary import temporary_folder
from hotloop.project.document import Document, read_document
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.reporting.html.judgement_page import write_judgement_page
from hotloop.results.tuning.result import new_result_folder
from hotloop.results.verdicts.judgement import Judgement, save_judgement


def judge(
    patch: str | Path | None = None,
    *,
    folder: str | Path = ".",
    against: str | None = None,
    budget: str | float | None = None,
    rtol: float | None = None,
    accept_spread: bool = False,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    executor: str = "local",
    workdir: str | Path | None = None,
    progress: Progress = SILENT,
) -> Judgement:
    """Each keyword is the option of `hotloop judge` of the same name. A wrong change is a verdict, not an error.

    Writes only under `.hotloop/`.
    """
    if patch is not None and against:
        raise InputError("give a patch or --against, not both")
    seconds = None if budget is None else parse_duration(budget)
    load = partial(load_project, folder, build=build, run=run, program=program, rtol=rtol)
    proposal = uncommitted(load(), against) if patch is None else from_patch(load(), *_read(patch))
    project = placed(load(read=partial(_before_the_change, proposal)), workdir=workdir)
    return execute(executor, project, partial(_judge, project, proposal, accept_spread), seconds, progress)


def _read(patch: str | Path) -> tuple[bytes, str]:
    if patch == "-":
        return sys.stdin.buffer.read(), "the patch on standard input"
    if Path(patch).is_dir():
        raise InputError(
            f"{patch} is a folder, not a patch. To judge its uncommitted edits: --folder {patch}"
        )
    try:
        return Path(patch).read_bytes(), str(patch)
    except OSError as error:
        raise InputError(f"{patch}: {error.strerror}") from None


def _before_the_change(proposal: Proposal, path: Path) -> Document:
    """The project file as it was, so that a change cannot set its own terms."""
    old = next((edit.old for edit in proposal.edits if edit.path == path.resolve()), None)
    if old is None:
        return read_document(path)
    with temporary_folder() as scratch:
        (scratch / path.name).write_bytes(old)
        return read_document(scratch / path.name)


def _judge(project: Project, proposal: Proposal, accept_spread: bool, driver: Driver) -> Judgement:
    judgement = judge_proposal(project, proposal, accept_spread, driver.budget, driver.progress)
    results = new_result_folder(project.folder)
    judgement = replace(judgement, report=str(results / "report.html"))
    save_judgement(results, judgement)
    write_judgement_page(results / "report.html", judgement, project.folder.name)
    return judgement
