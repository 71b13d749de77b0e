"""`hotloop train`: teach kernel prediction with the user's own classifications and profiles."""

from dataclasses import dataclass
from pathlib import Path

from hotloop.api.survey import survey
from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.results.profiling.profile import load_profile
from hotloop.results.storage.documents import require_own
from hotloop.results.survey.classifications import classified
from hotloop.results.survey.records import SurveyedProject
from hotloop.surveying.prediction.model import project_model_path, save_model
from hotloop.surveying.prediction.retraining import Method, own_table, retrain


@dataclass(frozen=True)
class Training:
    models: tuple[Path, ...]
    """The files written, or with `reset` removed."""
    classified: int = 0
    """Nests that the user's classifications labelled."""
    measured: int = 0
    """Further nests that a profile labelled."""
    agreed_before: int = 0
    """Of both, how many the shipped model labels alike."""
    agreed_after: int = 0
    """And how many the new one does. It was trained on them, so this is no test of it."""


def train(
    *folders: str | Path, method: Method = "logistic", reset: bool = False, progress: Progress = SILENT
) -> Training:
    """Fit one model to the labels of all these projects, and leave it in each for its later surveys.

    `svc` is the C-SVC of CCA/EBT, which needs no labels of the user's. `reset` goes back to the shipped model.
    """
    if method not in ("logistic", "svc"):
        raise InputError(f"the method must be logistic or svc, not {method!r}")
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"{folder}: this is not a folder; give the folders of projects")
    roots = list(dict.fromkeys(Path(folder).resolve() for folder in folders or ["."]))
    paths = tuple(map(project_model_path, roots))
    if reset:
        present = tuple(path for path in paths if path.exists())
        for path in present:
            require_own(path)
            path.unlink()
        return Training(present)
    projects = survey(*roots, progress=progress).projects
    progress.step("training")
    tables = (own_table(project, _verdicts(project), load_profile(project.root)) for project in projects)
    own = [table for table in tables if table is not None]
    if not own and method == "logistic":
        raise InputError(
            f"{', '.join(map(str, folders)) or '.'}: no loop nest is labelled here, so there is nothing to learn. "
            "Classify some in `hotloop view`, or run `hotloop profile`."
        )
    done = retrain(own, method)
    for path in paths:
        save_model(path, done.model)
    return Training(paths, done.classified, done.measured, done.agreed_before, done.agreed_after)


def _verdicts(project: SurveyedProject) -> dict[str, bool]:
    found = classified(project).by_loop
    return {loop: each.label == "kernel" for loop, each in found.items() if each.label != "unsure"}
