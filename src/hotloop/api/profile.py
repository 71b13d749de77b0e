"""`profile`: where a project's run spends its time."""

from pathlib import Path

from hotloop.lab.bench import open_bench
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.provenance import require_guardable
from hotloop.lab.sampling import WITH_LINES, profile_of
from hotloop.project.loading import load_project
from hotloop.results.profile import save_profile


def profile(
    folder: str | Path = ".",
    *,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    progress: Progress = SILENT,
) -> Profile:
    """Builds a private copy with `-g` and samples one run. Files are named from the project's folder."""
    project = load_project(folder, build=build, run=run, program=program)
    progress.step("building with debugging information")
    with open_bench(project, first=WITH_LINES) as bench:
        require_guardable(bench, project.run, project.where("run"))
        progress.step("sampling a run")
        return save_profile(project, profile_of(bench, bench.original), bench.source)
