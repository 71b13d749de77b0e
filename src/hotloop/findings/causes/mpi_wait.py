"""Time in MPI's calls, by rank."""

from collections.abc import Iterator

from hotloop.findings.attribution import Attribution, Clues, grouped, listed, percent
from hotloop.findings.costs import Costs, mpi_call
from hotloop.results.profiling.findings import Cause

_UNEVEN = 0.15
_RANKS_SHOWN = 8


def mpi_waits(clues: Clues, costs: Costs) -> Iterator[Attribution]:
    ranks = clues.timeline.mpi_by_rank
    order = sorted(ranks, key=ranks.__getitem__)
    half = _RANKS_SHOWN // 2
    shown = sorted(order if len(order) <= _RANKS_SHOWN else order[:half] + order[-half:])
    by_rank = ", ".join(f"rank {rank} {percent(ranks[rank])}" for rank in shown)
    if order and ranks[order[-1]] - ranks[order[0]] > _UNEVEN:
        advice = f"Rank {order[0]} waits least, so it has the most work. Share the work more evenly."
    else:
        advice = (
            "Send fewer and larger messages, combine reductions, drop barriers, and overlap messages with work "
            "by `MPI_Isend` and `MPI_Irecv`."
        )
    in_mpi = {cost: share for cost, share in costs.items() if cost.path.lines and mpi_call(cost.path)}
    for routine, own in grouped(in_mpi, lambda cost: clues.outline.routine_name(cost.path.lines[0])).items():
        calls = grouped(own, lambda cost: mpi_call(cost.path))
        names = listed(sorted(calls, key=lambda name: -sum(calls[name].values())))
        evidence = [f"{percent(own)} of the ranks' time was sampled in {names}."]
        evidence += [f"The share of each rank's time in MPI: {by_rank}."] if ranks else []
        message = f"`{routine}` waits for other ranks."
        yield Attribution(
            Cause.MPI_WAIT, "waiting", clues.hottest_line(own), own, message, advice, tuple(evidence)
        )
