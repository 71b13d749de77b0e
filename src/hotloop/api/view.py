"""`hotloop view`: a survey in the browser."""

import gc
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from hotloop.api.survey import survey
from hotloop.errors import HotloopError
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.roofline import Roofline, cached_roofline, measure_roofline
from hotloop.reporting.viewer.routes import application
from hotloop.reporting.viewer.server import Viewer, listen
from hotloop.reporting.viewer.tuned import tuning_to_show
from hotloop.reporting.viewer.viewed_project import ViewedProject, confined
from hotloop.results.profiling.findings import load_findings
from hotloop.results.survey.model_annotations import Modelled, modelled
from hotloop.results.survey.records import SurveyedProject
from hotloop.results.survey.taint_annotations import Tainted, tainted
from hotloop.surveying.classes import REMEDIES

_Shown = TypeVar("_Shown")


def view(*paths: str | Path, port: int = 0, progress: Progress = SILENT) -> Viewer:
    """Survey the folders or files, and serve the viewer at the result's `url` until it is closed."""
    listener = listen(port)  # first, so that a busy port does not waste a survey
    try:
        began = time.time()
        named = frozenset(Path(path).resolve() for path in paths if Path(path).is_file())
        viewed_projects = [
            ViewedProject(
                confined(project, named),
                began,
                tuning_to_show(project, progress),
                named,
                _stored(tainted, Tainted(), project, progress),
                _stored(modelled, Modelled(), project, progress),
                _stored(lambda shown: load_findings(shown.root), (), project, progress),
            )
            for project in survey(*paths, progress=progress).projects
        ]
        # The collector would stall requests while it walks a large survey, which holds no cycles.
        gc.freeze()
        return Viewer(listener, partial(application, viewed_projects, REMEDIES, _roofline(progress)))
    except BaseException:
        listener.close()
        raise


def _stored(
    read: Callable[[SurveyedProject], _Shown], nothing: _Shown, project: SurveyedProject, progress: Progress
) -> _Shown:
    try:
        return read(project)
    except (HotloopError, OSError) as error:
        progress.note(f"A stored result is not shown: {error}")
        return nothing


def _roofline(progress: Progress) -> Roofline | str:
    """A machine without a compiler still gets every other view, and the reason in place of the plot."""
    if known := cached_roofline():
        return known
    progress.step("measuring this machine's roofline")
    try:
        return measure_roofline()
    except (HotloopError, OSError) as error:
        return str(error)
