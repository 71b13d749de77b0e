"""Turns threads' processor time into shares of the run's length.

Serial code counts in full, and a team's work once. The rest of a team's time is lost to uneven work or to waiting.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from hotloop.lab.profiling.call_paths import SampledCode, SampledPath
from hotloop.lab.profiling.samples import Arrival, SampledThread, Stack

_TEAM_WAIT = re.compile(
    r"GOMP_(parallel\w*|barrier\w*|(loop|sections)_end\w*|single_copy\w+|task(wait|group_end))$"
    r"|__kmpc_(fork_call|for_static_\w+|global_thread_num|barrier|copyprivate|reduce\w*|omp_taskwait)$"
)
_MPI = re.compile(r"[pP]?(MPI|mpi)_(?!(?i:init|finalize|wtime|file_))[A-Za-z]")
_CROWDED = 0.1
_LEAST_SPIN_KEPT = 0.03
"""Only very small regions spin so much on a busy machine that this part of it still shows."""


@dataclass(frozen=True, eq=False)
class Cost:
    path: SampledPath
    arrival: Arrival = Arrival.RUNNING
    tenths: frozenset[int] = frozenset()
    """In which tenths of its thread's time it was sampled."""
    idle_threads: int = 0
    """How many threads of its process's OpenMP team have nothing to do meanwhile."""


Costs = dict[Cost, float]
"""With their shares of the run."""


@dataclass(frozen=True)
class Team:
    """One OpenMP region in one process."""

    work: Sequence[float]
    """Each thread's seconds."""
    noise: float
    """The standard error of a difference between two of those, from sampling."""
    uneven: Costs
    """What the busiest thread does beyond the mean, by where it does so."""
    waits: Costs
    """What the first thread waits beyond that."""


@dataclass
class Timeline:
    costs: Costs = field(default_factory=dict)
    """Without those of the teams."""
    teams: list[Team] = field(default_factory=list)
    mpi_by_rank: dict[int, float] = field(default_factory=dict)
    """The share of each rank's time that is in MPI."""
    seconds: float = 0.0
    """What a share of 1 is: the sum over processes."""
    awake: float = 0.0
    """The seconds for which threads ran or were ready to, added up."""
    off_core: float = 0.0
    """The share of their time for which threads could have run, but had no core."""

    @property
    def is_crowded(self) -> bool:
        return self.off_core > _CROWDED

    @property
    def all_costs(self) -> Costs:
        return self.costs | {
            cost: share for it in self.teams for cost, share in (it.uneven | it.waits).items()
        }


def mpi_call(path: SampledPath) -> str | None:
    return next(filter(_MPI.match, path.below), None)


def timeline_of(threads: Sequence[SampledThread], code: SampledCode) -> Timeline:
    path_of = cache(code.path_of)
    processes: dict[int, list[tuple[SampledThread, Costs]]] = defaultdict(list)
    for thread in sorted(threads, key=lambda thread: not thread.is_first):
        processes[thread.process].append((thread, _seconds_of(thread, path_of)))
    # The shell and the MPI launcher run beside the program, not in its time.
    own = [it for it in processes.values() if any(cost.path.lines for _, costs in it for cost in costs)]
    timeline = Timeline()
    _leave_out_stalled_ranks([process[0] for process in own if process[0][0].rank is not None], timeline)
    for process in own:
        _add_process(process, timeline)
    timeline.seconds = sum(timeline.all_costs.values())
    for costs in (timeline.costs, *(it for team in timeline.teams for it in (team.uneven, team.waits))):
        costs.update(_scaled(costs, 1 / timeline.seconds) if costs else {})
    busy = sum(thread.by_stack().total() for process in own for thread, _ in process)
    delay = sum(thread.delay for process in own for thread, _ in process)
    timeline.awake = (busy + delay) / 1e9
    timeline.off_core = delay / (busy + delay or 1)
    return timeline


def _seconds_of(thread: SampledThread, path_of: Callable[[Stack], SampledPath]) -> Costs:
    seconds: dict[tuple[Stack, Arrival], float] = defaultdict(float)
    tenths: dict[tuple[Stack, Arrival], set[int]] = defaultdict(set)
    elapsed, whole = 0, sum(nanoseconds for _, _, nanoseconds in thread.samples)
    for stack, arrival, nanoseconds in thread.samples:
        seconds[stack, arrival] += nanoseconds / 1e9
        tenths[stack, arrival].add(10 * elapsed // whole)
        elapsed += nanoseconds
    return {Cost(path_of(key[0]), key[1], frozenset(tenths[key])): value for key, value in seconds.items()}


def _scaled(costs: Costs, factor: float) -> Costs:
    return {cost: value * factor for cost, value in costs.items()}


def _leave_out_stalled_ranks(ranks: Sequence[tuple[SampledThread, Costs]], timeline: Timeline) -> None:
    """Waiting for a rank that had no core is the machine's doing. Waiting for one with more work is not."""
    in_mpi = [{cost: seconds for cost, seconds in costs.items() if mpi_call(cost.path)} for _, costs in ranks]
    work = [sum(costs.values()) - sum(mpi.values()) for (_, costs), mpi in zip(ranks, in_mpi, strict=True)]
    for (thread, costs), mpi, own_work in zip(ranks, in_mpi, work, strict=True):
        waited = sum(mpi.values())
        stalled = max((other.delay / 1e9 for other, _ in ranks if other is not thread), default=0.0)
        kept = max(min(waited, max(work) - own_work), waited - stalled)
        costs.update(_scaled(mpi, kept / waited) if waited else {})
        timeline.mpi_by_rank[thread.rank or 0] = kept / (own_work + kept or 1)


def _is_waiting(path: SampledPath) -> bool:
    return path.in_openmp and (not (path.lines or path.region) or any(map(_TEAM_WAIT.match, path.below[:2])))


def _add_process(process: Sequence[tuple[SampledThread, Costs]], timeline: Timeline) -> None:
    (_, first), *others = process
    workers = [it for it in others if any(cost.path.region or _is_waiting(cost.path) for cost in it[1])]
    for _, costs in (it for it in others if it not in workers):
        timeline.costs.update(costs)
    regions: dict[object, object] = {
        cost.path.team_start: cost.path.region for cost in first if cost.path.region
    }
    callers = {cost.path.region: cost.path.callers for cost in sorted(first, key=first.__getitem__)}
    work: dict[object, list[Costs]] = defaultdict(lambda: [{} for _ in range(1 + len(workers))])
    waits: dict[object, Costs] = defaultdict(dict)
    for number, costs in enumerate((first, *(costs for _, costs in workers))):
        for cost, seconds in costs.items():
            path = cost.path
            if _is_waiting(path):
                if number == 0:
                    waits[path.region or regions.get(path.team_start, path.team_start)][cost] = seconds
            elif not path.region:
                timeline.costs[replace(cost, idle_threads=0 if number else len(workers))] = seconds
            else:
                lines = path.lines if path.callers else path.lines + callers.get(path.region, ())
                work[path.region][number][replace(cost, path=replace(path, lines=lines))] = seconds

    period = sum(first.values()) / max(len(process[0][0].samples), 1)
    spun = sum(s for costs in waits.values() for cost, s in costs.items() if cost.arrival is Arrival.RUNNING)
    stalled = max((thread.delay / 1e9 for thread, _ in workers), default=0.0)
    spin_kept = max(1 - stalled / spun, _LEAST_SPIN_KEPT) if spun else 1.0
    for region in {*work, *waits}:
        for costs in work[region]:
            timeline.costs.update(_scaled(costs, 1 / len(work[region])))
        waited = {
            cost: seconds * (spin_kept if cost.arrival is Arrival.RUNNING else 1)
            for cost, seconds in waits[region].items()
        }
        timeline.teams.append(_team(work[region], waited, period))


def _team(work: Sequence[Costs], waits: Costs, period: float) -> Team:
    totals = [sum(costs.values()) for costs in work]
    waited = sum(waits.values())
    unexplained = max(waited - (max(totals) - totals[0]), 0.0)
    excess = dict(_excess(work[totals.index(max(totals))], work))
    uneven = max(totals) - sum(totals) / len(totals)
    return Team(
        totals,
        (2 * max(totals) * period) ** 0.5,
        _scaled(excess, uneven / sum(excess.values())) if excess else {},
        _scaled(waits, unexplained / waited) if waited else {},
    )


def _excess(busiest: Costs, work: Sequence[Costs]) -> Iterator[tuple[Cost, float]]:
    beyond: dict[object, float] = defaultdict(float)
    for costs in work:
        for cost, seconds in costs.items():
            beyond[cost.path.lines[:1]] += seconds * ((costs is busiest) - 1 / len(work))
    paths = {cost.path.lines[:1]: cost.path for cost in busiest}
    return ((Cost(replace(path, below=())), beyond[line]) for line, path in paths.items() if beyond[line] > 0)
