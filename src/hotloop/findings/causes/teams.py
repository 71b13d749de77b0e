"""Time that a team of threads loses: to uneven work, to barriers, to its own start, and to serial code."""

import re
from collections.abc import Iterator

from hotloop.findings.attribution import Attribution, Clues, costliest, grouped, percent
from hotloop.findings.costs import Cost, Costs, Team
from hotloop.findings.loops import HotLoop
from hotloop.findings.outline import SourceLoop
from hotloop.results.profiling.findings import Cause

_UNEVEN, _SURE = 1.15, 2
_START = re.compile(r"GOMP_parallel|__kmpc_(fork_call|for_static|global_thread)")


def team_losses(clues: Clues) -> Iterator[Attribution]:
    for team in clues.timeline.teams:
        yield from filter(None, (_uneven(clues, team), *_waits(clues, team)))


def _uneven(clues: Clues, team: Team) -> Attribution | None:
    def shared_loop(cost: Cost) -> SourceLoop | None:
        return next(
            (it for line in cost.path.lines for it in clues.outline.loops_at(line) if it.directive), None
        )

    uneven = {cost: share for cost, share in team.uneven.items() if cost.path.lines}
    mean = sum(team.work) / len(team.work)
    if not uneven or max(team.work) < max(_UNEVEN * mean, mean + _SURE * team.noise):
        return None
    loops = grouped(uneven, shared_loop)
    loop = costliest(loops) if sum(map(len, loops.values())) > len(uneven) / 2 else None
    # Work that is handed out as threads come free goes to whichever has a core.
    if clues.timeline.is_crowded and (not loop or re.search("dynamic|guided|task", loop.directive.lower())):
        return None
    place = loop.place if loop else clues.hottest_line(uneven)
    return Attribution(
        Cause.THREADS,
        "uneven",
        place,
        uneven,
        f"The threads in `{place.function}` get uneven work, so some wait for the others.",
        "Use `schedule(dynamic)` or `schedule(static, 1)` if iterations differ in cost. If there are few, share "
        "out a longer loop or `collapse`. Take work out of `single` and `master`.",
        (
            f"The busiest of {len(team.work)} threads works for {max(team.work):.3g} s, "
            f"and the idlest for {min(team.work):.3g} s.",
        ),
        frozenset({"schedule", "collapse"}),
    )


def _waits(clues: Clues, team: Team) -> Iterator[Attribution]:
    def is_start(cost: Cost) -> bool | None:
        return any(map(_START.match, cost.path.below[:2])) if cost.path.lines else None

    work = sum(team.work) / len(team.work) / clues.timeline.seconds
    for starts, costs in grouped(team.waits, is_start).items():
        place = clues.hottest_line(costs)
        evidence = (
            f"Beyond what uneven totals explain, the first thread spends {percent(costs)} of the run in the "
            f"OpenMP runtime here. The region's work takes {percent(work)}.",
        )
        if not starts:
            kind, message = "barrier", f"The threads in `{place.function}` wait at barriers."
            advice = "Add `nowait` where the next loop does not need this one's results, or fuse the loops."
        elif sum(costs.values()) > 0.2 * work:
            kind, message = (
                "small",
                f"A parallel region in `{place.function}` is small beside the cost of its team.",
            )
            advice = (
                "Move the directive to an outer loop, or merge neighbouring regions. Run small cases serially, "
                "with an `if` clause."
            )
        else:
            kind, message = (
                "join",
                f"The threads in `{place.function}` wait for each other at the region's end.",
            )
            advice = "Merge it with its neighbours, or try another `schedule`. Bind the threads to cores."
        remedies = frozenset({"nowait", "merge", "parallelize", "fuse"})
        yield Attribution(Cause.THREADS, kind, place, costs, message, advice, evidence, remedies)


def serial_part(loop: HotLoop) -> Costs:
    """What the team would take off a loop that one thread runs alone."""
    shares = ((it, share * it.idle_threads / (it.idle_threads + 1)) for it, share in loop.costs.items())
    return {cost: share for cost, share in shares if share}


def serial_loop(clues: Clues, loop: HotLoop) -> Attribution | None:
    if loop.source.is_routine or not (costs := serial_part(loop)):
        return None
    serial = {cost: share for cost, share in clues.timeline.costs.items() if cost.idle_threads}
    threads = 1 + max(cost.idle_threads for cost in costs)
    return Attribution(
        Cause.THREADS,
        "serial",
        loop.source.place,
        costs,
        f"The {loop.name} runs on one thread while the others idle.",
        "Share it, or a loop around it, among the threads. If its passes depend on each other, that takes "
        "another order of work, such as colours or wavefronts.",
        (
            f"It takes {percent(loop.share)} of the run, of which {threads} threads could save {percent(costs)}.",
            f"In all, {percent(serial)} of the run is outside parallel regions.",
        ),
        frozenset({"parallelize"}),
    )
