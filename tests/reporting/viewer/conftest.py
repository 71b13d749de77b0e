import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pytest

from hotloop import survey
from hotloop.lab.progress import SILENT
from hotloop.lab.roofline import Roofline
from hotloop.reporting.viewer.routes import application
from hotloop.reporting.viewer.server import Viewer, listen
from hotloop.reporting.viewer.tuned import tuning_to_show
from hotloop.reporting.viewer.viewed_project import ViewedProject
from hotloop.results.profiling.findings import load_findings
from hotloop.results.profiling.profile import load_profile
from hotloop.results.survey.model_annotations import modelled
from hotloop.results.survey.taint_annotations import tainted
from hotloop.surveying.classes import REMEDIES
from tests.reporting.viewer.sample import copy_basin

# Fixed, so that these tests do not depend on the trained model.
KERNELS = {"advance": ("stencil", 0.9), "multiply": ("indirect", 0.8), "relax": ("streaming", 0.7)}


def with_known_kernels(project):
    profile = load_profile(project.root)

    def judged(loop):
        name, score = KERNELS.get(loop.function, (None, 0.1)) if loop.depth == 1 else (None, 0.1)
        share = profile and profile.within(loop.file, loop.line, loop.end_line)
        return replace(loop, kernel=bool(name), kernel_class=name, score=score, share=share)

    files = tuple(replace(file, loops=tuple(map(judged, file.loops))) for file in project.files)
    return replace(project, files=files, profiled=profile is not None)


@pytest.fixture
def basin(tmp_path):
    return copy_basin(tmp_path)


@pytest.fixture
def serve():
    """Starts a viewer of some folders on loopback."""

    def start(*folders, roofline=Roofline(2e10, 4e10, "a test")):  # noqa: B008
        projects = map(with_known_kernels, survey(*folders, jobs=1, cache=False).projects)
        viewed_projects = [
            ViewedProject(
                project,
                time.time(),
                tuning_to_show(project, SILENT),
                tainted=tainted(project),
                modelled=modelled(project),
                findings=load_findings(project.root),
            )
            for project in projects
        ]
        return viewers.enter_context(
            Viewer(listen(0), partial(application, viewed_projects, REMEDIES, roofline))
        )

    with ExitStack() as viewers:
        yield start
