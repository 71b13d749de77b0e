"""`profile`: where a project's run spends its time, and why."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.findings.explanation import explain_with_build, store_findings
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.builds.compiled_sources import CompiledSources, unread_sources
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.profiling.profiler import WITH_LINES, sample
from hotloop.lab.progress import SILENT, Progress
from hotloop.project.loading import load_project
from hotloop.reporting.html.profile_page import write_profile_page
from hotloop.reporting.sarif import write_sarif
from hotloop.reporting.terminal.profile_text import summary_of
from hotloop.results.profiling.profile import ProfileReport, save_profile
from hotloop.results.tuning.changes import Change
from hotloop.tuning.options import SOURCE_SPACES
from hotloop.tuning.spaces.source_candidates import SourcePolicy, change_of, source_candidates_of


def profile(
    folder: str | Path = ".",
    *,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    sarif: str | Path | None = None,
    progress: Progress = SILENT,
) -> ProfileReport:
    """Builds a private copy with `-g`, samples one run and traces another. Files are named from `folder`."""
    project = load_project(folder, build=build, run=run, program=program)
    progress.step("building with debugging information")
    with open_bench(project, first=WITH_LINES) as bench:
        require_guardable(bench, project.run, project.where("run"))
        progress.step("sampling a run")
        sampled = sample(bench, bench.original)
        shares = save_profile(project, sampled.profile, bench.source)
        found = explain_with_build(bench, sampled, partial(_offered, bench), progress)
        store_findings(bench, found.findings)
    page = project.folder / ".hotloop" / "profile.html"
    report = ProfileReport(
        **vars(shares),
        findings=found.findings,
        at_bound=found.at_bound,
        summary=summary_of(found),
        notes=found.notes,
        report=str(page),
    )
    write_profile_page(page, report, found.call_stacks, project.folder.name)
    if sarif is not None:
        write_sarif(Path(sarif), report.findings, project.folder)
    return report


def _offered(bench: Bench, readings: CompiledSources, lines: Collection[tuple[str, int]]) -> Sequence[Change]:
    project = bench.project
    policy = SourcePolicy(frozenset(SOURCE_SPACES), reorder=project.check.states_tolerance)
    offers = source_candidates_of(
        readings.files,
        readings.compilations,
        policy,
        lambda file, span: any(
            name == file and span.line - 1 <= line <= span.end_line for name, line in lines
        ),
        unread_sources(bench, bench.original, readings),
    )
    return [replace(change_of(it), file=project.from_folder(it.file)) for it in offers.mutations]
