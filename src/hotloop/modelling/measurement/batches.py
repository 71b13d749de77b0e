"""Builds, runs, checks and times a batch of points on this machine."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, ProgramRun
from hotloop.lab.calltimes import instrumentation
from hotloop.lab.calltimes.call_trees import read_call_times
from hotloop.lab.calltimes.paths import CallTimes, Probes
from hotloop.lab.check.capture.collection import output_of
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.pattern_sources import searched, unmatched
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.supervisor.process import FOREVER
from hotloop.project.model import Project
from hotloop.results.modelling.run_journal import Order, RunBatch, RunRecord

_SLOWDOWN_OF_COUNTING = 20


def run_batch(bench: Bench, batch: RunBatch) -> Iterator[RunRecord]:
    """A reading for each order, as it ends. A point that fails does not stop the others."""
    recipe = instrumentation.instrumenting(bench, batch.probes) if batch.probes else ORIGINAL
    for order in batch.orders:
        try:
            yield _reading(bench, order, recipe, batch.probes)
        except ProgramError as error:
            yield RunRecord(order, failure=str(error))


def _reading(bench: Bench, order: Order, recipe: Recipe, probes: Probes | None) -> RunRecord:
    project = bench.project
    try:
        variant = bench.build(replace(recipe, knobs=order.point))
    except ProgramError as error:
        raise ProgramError(f"{project.where('build')}: {error}") from None
    trees = bench.workspace.scratch() if probes else None
    extras = instrumentation.timing(variant, probes, trees, order.stop) if probes and trees else Extras()
    patience = _SLOWDOWN_OF_COUNTING if probes and probes.counts_work else 1
    done = bench.run(variant, extras=extras, limit=patience * project.timeout if project.timeout else FOREVER)
    calls = read_call_times(trees, done.sandbox.folder) if trees else CallTimes()
    usage = done.usage
    seconds = usage.seconds if calls.is_stopped else read_timer(project, _checked(project, done))
    return RunRecord(
        order, seconds, usage.seconds, None, calls, usage.cpu_seconds, calls.peak_bytes or usage.peak_bytes
    )


def _checked(project: Project, done: ProgramRun) -> RunOutput:
    """Results differ from point to point, so of the user's check only `expect` can apply."""
    if done.crashed or (done.failure and not project.check.expect):
        raise done.error(project.where("run"))
    output = output_of(done)
    for pattern in project.check.expect:
        if not any(map(pattern.regex.search, searched(pattern, output))):
            raise ProgramError(unmatched("expect", pattern, output))
    return output
