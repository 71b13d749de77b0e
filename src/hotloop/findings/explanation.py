"""From a sampled run to its findings."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

from hotloop.errors import MissingToolError, ProgramError
from hotloop.findings import assembly
from hotloop.findings.attribution import Clues, percent
from hotloop.findings.catalogue import examine
from hotloop.findings.causes import build
from hotloop.findings.costs import Timeline, timeline_of
from hotloop.findings.loops import LoopMap
from hotloop.findings.outline import SourceOutline
from hotloop.findings.replay import replays_of
from hotloop.findings.special_members import charged_to_callers
from hotloop.lab.bench import Bench
from hotloop.lab.builds.compiled_sources import CompiledSources, read_sources
from hotloop.lab.profiling.disassembly import can_disassemble
from hotloop.lab.profiling.names import plain_name
from hotloop.lab.profiling.profiler import SampledRun, remarks_in, sample, trace
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.roofline import cached_roofline, measure_roofline
from hotloop.lab.supervisor.process import FOREVER
from hotloop.results.profiling.findings import Finding, StreamingLoop, save_findings
from hotloop.results.tuning.changes import Change
from hotloop.source.ir.expressions import Span

Offered = Callable[[CompiledSources, Collection[tuple[str, int]]], Sequence[Change]]
"""The source changes that `tune` would try around some lines, with files named from the project's folder."""

_FEWEST_SAMPLES, _SAMPLES_PER_FINDING = 100, 15
_LEAST_SHARE = 0.01
_LEAST_FILE = 0.008
_LEAST_BUDGET, _PART_OF_BUDGET = 10.0, 0.05
_MOSTLY, _START_SECONDS = 0.6, 0.2


@dataclass(frozen=True)
class ExplainedRun:
    findings: tuple[Finding, ...] = ()
    at_bound: tuple[StreamingLoop, ...] = ()
    notes: tuple[str, ...] = ()
    call_stacks: tuple[tuple[tuple[str, ...], float], ...] = ()
    """Routines from the outermost, with their share of the run."""
    vectorised: float = 0.0
    """The share of loops that run vector code, and have no finding."""
    remedies: Mapping[Finding, assembly.Remedies] = field(default_factory=dict)

    def mendable(self, named: Callable[[str], str], kind: str, file: str, spans: Sequence[Span]) -> float:
        """The share of the findings that a change of this kind to these lines addresses."""
        lines = {(named(file), line) for it in spans for line in range(it.line, it.end_line + 1)}
        addressed = (it for it, own in self.remedies.items() if kind in own.kinds and lines & own.lines)
        return sum(it.share for it in addressed)

    def left_by(self, changes: Sequence[Change], flags: Collection[str]) -> tuple[Finding, ...]:
        """The findings that a tuning with these changes and flags has not addressed."""
        left = (it for it in self.findings if not self.remedies[it].are_among(changes, flags))
        return tuple(replace(finding, fixable=False) for finding in left)


def explain_with_build(bench: Bench, run: SampledRun, offered: Offered, progress: Progress) -> ExplainedRun:
    """Where the build itself is slow, the other findings are those that remain once that is mended."""
    slow = build.slow_options(bench, run.profile) if run.profile.samples >= _FEWEST_SAMPLES else None
    if not slow:
        return explain(bench, run, offered, progress=progress)
    progress.step(f"building {slow.change}")
    try:
        cost = build.measure(bench, slow)
        mended = sample(bench, cost.variant)
    except ProgramError as error:
        found = explain(bench, run, offered, progress=progress)
        note = f"{slow.summary} Its cost is unknown, since {slow.change}, {error}"
        return replace(found, notes=(note, *found.notes))
    found = explain(bench, mended, offered, scale=1 - cost.share, progress=progress)
    findings = sorted((build.finding(bench, cost, run.profile), *found.findings), key=lambda it: -it.share)
    note = f"The other findings and the flame graph are of the program built {slow.change}."
    return replace(found, findings=tuple(findings), notes=(note, *found.notes))


def explain_in_passing(
    bench: Bench, run: SampledRun, read: CompiledSources | None, progress: Progress
) -> ExplainedRun:
    """For a command whose budget is for other work: it takes a small part of that, or is left out."""
    if bench.budget.left < _LEAST_BUDGET:
        return ExplainedRun()
    return explain(bench, run, limit=_PART_OF_BUDGET * bench.budget.left, read=read, progress=progress)


def store_findings(bench: Bench, findings: tuple[Finding, ...]) -> None:
    folder, root = bench.project.folder, bench.project.root
    save_findings(folder, findings, lambda name: bench.source(os.path.relpath(folder / name, root)))


def explain(
    bench: Bench,
    run: SampledRun,
    offered: Offered = lambda _readings, _lines: (),
    *,
    scale: float = 1.0,
    limit: float = FOREVER,
    read: CompiledSources | None = None,
    progress: Progress = SILENT,
) -> ExplainedRun:
    """Costs one more run, which is stopped after `limit` seconds, and no build. `read` has the hot files, if known."""
    if run.profile.samples < _FEWEST_SAMPLES:
        return ExplainedRun(notes=("The run is too short to explain. Give it a larger input.",))
    if not run.profile.stacks:
        return ExplainedRun(notes=("No sample has a line of the project. Does the build strip its program?",))
    progress.step("tracing a run")
    traced, variant = trace(bench, run, limit), bench.build(run.recipe)
    timeline = timeline_of(traced.sampled, traced.code)
    progress.step("reading the hot code")
    readings = read or read_sources(bench, variant, _hot_files(timeline))
    outline = SourceOutline(readings.files)
    timeline.costs = charged_to_callers(timeline.costs, outline)
    remarks = defaultdict(list)
    for path, line, text in remarks_in(bench, variant):
        remarks[os.path.relpath(path, bench.root)].append((line, text))
    loops = LoopMap(outline, replays_of(traced.traced, traced.code))
    bandwidth = cache(_bandwidth)
    found = examine(Clues(timeline, outline, loops, traced.code.disassembly, remarks), bandwidth)

    least = max(_LEAST_SHARE / max(scale, _LEAST_SHARE), _SAMPLES_PER_FINDING / run.profile.samples)
    groups = assembly.merged(found.attributions, least)
    mendable = [group[0] for group in groups if group[0].remedies]
    costliest = (max(it.costs, key=it.costs.__getitem__).path.lines[:1] for it in mendable if it.costs)
    lines = {(it.file, it.line) for it in (*(it.place for it in mendable), *chain(*costliest))}
    changes = offered(readings, lines) if lines else ()
    findings = {
        assembly.finding_of(group, bench, outline, changes, scale): assembly.remedies_of(
            group[0], bench, outline
        )
        for group in groups
    }
    at_bound = (
        StreamingLoop(
            bench.project.from_folder(at.file), at.line, at.function, loop.share * scale, rate, bandwidth()
        )
        for loop, rate in sorted(found.at_bound, key=lambda it: -it[0].share)
        for at in [loop.source.place]
    )
    return ExplainedRun(
        tuple(findings),
        tuple(at_bound),
        _notes(timeline, run),
        _call_stacks(timeline, outline),
        found.vectorised * scale,
        findings,
    )


def _bandwidth() -> float:
    try:
        return (cached_roofline() or measure_roofline()).bandwidth
    except MissingToolError:
        return FOREVER


def _hot_files(timeline: Timeline) -> set[str]:
    """Those with time in their own lines or just below them."""
    shares: dict[str, float] = defaultdict(float)
    for cost, share in timeline.all_costs.items():
        for file in list(dict.fromkeys(line.file for line in cost.path.lines))[:3]:
            shares[file] += share
    return {file for file, share in shares.items() if share >= _LEAST_FILE}


def _notes(timeline: Timeline, run: SampledRun) -> tuple[str, ...]:
    notes = []
    if timeline.awake < _MOSTLY * run.seconds - _START_SECONDS:
        notes.append(
            f"The program was awake for only {timeline.awake:.2g} s of a run of {run.seconds:.2g} s. The rest "
            "is waiting, as for a disk, or other programs. Shares are of the time awake."
        )
    if not can_disassemble():
        notes.append(
            "Loops are judged by the compiler's remarks alone: tracing them takes x86-64 and objdump."
        )
    if timeline.is_crowded and (timeline.teams or timeline.mpi_by_rank):
        notes.append(
            f"The machine was busy: threads had no core for {percent(timeline.off_core)} of their time. "
            "Waiting that this explains is left out."
        )
    return tuple(notes)


def _call_stacks(timeline: Timeline, outline: SourceOutline) -> tuple[tuple[tuple[str, ...], float], ...]:
    name_of = cache(outline.routine_name)
    shares: dict[tuple[str, ...], float] = defaultdict(float)
    for cost, share in timeline.costs.items():
        below = map(plain_name, cost.path.below[:1] if cost.path.library else ())
        shares[(*dict.fromkeys(map(name_of, reversed(cost.path.lines))), *below)] += share
    for team in timeline.teams:
        for cost, share in (team.uneven | team.waits).items():
            shares[(*dict.fromkeys(map(name_of, reversed(cost.path.lines))), "[waiting for threads]")] += (
                share
            )
    return tuple(shares.items())
