"""Threads that get in each other's way: locks, atomic updates, the queue of iterations and shared cache lines."""

import re
from collections import Counter, defaultdict

from hotloop.findings.attribution import Attribution, Clues, percent
from hotloop.findings.library import LibraryWork
from hotloop.findings.loops import HotLoop
from hotloop.findings.streams import CACHE_LINE, addresses_by_point, is_store
from hotloop.lab.profiling.instructions import Instruction
from hotloop.results.profiling.findings import Cause

_PRIVATE_SUMS = (
    "Let each thread work on a copy of its own, with a `reduction` clause where it adds, and combine the copies "
    "once after the loop."
)
_REMEDIES = frozenset({"reduction", "atomic"})
_LOCKING = LibraryWork(
    Cause.THREADS,
    r"GOMP_(critical|atomic|ordered)\w*|__kmpc_(end_)?(critical|atomic|ordered)\w*|omp_(un)?set_\w*lock_?"
    r"|_*pthread_(mutex|spin|rwlock)_\w*lock|std::mutex::.*",
    "entering and leaving a critical section or a lock",
    _PRIVATE_SUMS,
    _REMEDIES,
)
CONTENDING = (
    _LOCKING,
    LibraryWork(
        Cause.THREADS,
        r"GOMP_loop_\w+_(next|start)|__kmpc_dispatch_\w+",
        "fetching iterations from the OpenMP runtime",
        "Give the schedule a larger chunk, or use `schedule(static)` if the iterations cost the same.",
        frozenset({"schedule"}),
    ),
    LibraryWork(
        Cause.THREADS,
        r"GOMP_task(loop)?|__kmpc_omp_task(_alloc)?|pthread_(create|join)|std::thread::.*",
        "creating tasks or threads",
        "Make fewer and larger ones: stop dividing the work below some size, and keep threads alive.",
    ),
)
_FEWEST_STORES, _CLOSE_LOCKS = 8, 100


def lock_in_every_pass(_: Clues, loop: HotLoop) -> Attribution | None:
    """A lock waits for all that came before it, so most of its cost is sampled in the code around it."""
    locks = {
        point: count
        for point, count in loop.executed.items()
        if re.fullmatch(_LOCKING.functions, point.callee or "")
    }
    if (
        not loop.is_traced
        or not locks
        or (between := loop.executed.total() / sum(locks.values())) > _CLOSE_LOCKS
    ):
        return None
    line = max(locks, key=locks.__getitem__).lines[0]
    return Attribution(
        Cause.THREADS,
        _LOCKING.doing,
        line._replace(function=loop.source.place.function) if loop.source.holds(line) else line,
        loop.costs,
        f"The {loop.name} enters a critical section or takes a lock in every pass, so passes cannot overlap.",
        _PRIVATE_SUMS,
        (f"It takes or releases a lock once in {between:.0f} traced instructions.",),
        _REMEDIES,
    )


def _is_fence(instruction: Instruction) -> bool:
    """gcc makes one by a locked instruction on the thread's own stack."""
    on_stack = instruction.is_atomic and instruction.memory and instruction.memory.is_spill
    return bool(on_stack) or instruction.mnemonic in ("mfence", "pause")


def spin_wait(clues: Clues, loop: HotLoop) -> Attribution | None:
    costs = clues.held_up_by(loop.costs, _is_fence)
    if not loop.source.ends_on_a_test or sum(costs.values()) < 0.5 * loop.share:
        return None
    advice = "Give the threads larger pieces of work between waits, or use a barrier or task dependences."
    if clues.timeline.is_crowded:
        advice = (
            "The thread that it waits for often had no core. Profile again with a free core for each thread."
        )
    return Attribution(
        Cause.THREADS,
        "spinning",
        loop.source.place,
        loop.costs,
        f"The {loop.name} spins while it waits for another thread.",
        advice,
        (f"{percent(sum(costs.values()) / loop.share)} of its time was sampled at memory fences or pauses.",),
    )


def atomic_updates(clues: Clues, loop: HotLoop) -> Attribution | None:
    costs = clues.held_up_by(loop.costs, lambda instruction: instruction.is_atomic)
    if sum(costs.values()) < 0.2 * loop.share:
        return None
    place = clues.hottest_line(costs)
    evidence = (
        f"{percent(sum(costs.values()) / loop.share)} of the time of the {loop.name} was sampled at them."
    )
    message = f"`{place.function}` spends its time in atomic updates."
    return Attribution(
        Cause.THREADS, "atomic", place, loop.costs, message, _PRIVATE_SUMS, (evidence,), _REMEDIES
    )


def false_sharing(clues: Clues, loop: HotLoop) -> Attribution | None:
    written: dict[tuple[int, int], dict[int, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    for replay, steps in loop.steps.items():
        for point, addresses in addresses_by_point(steps).items():
            if is_store(point):
                for address in addresses:
                    written[replay.process, address // CACHE_LINE][replay.thread][address] += 1
    stores = shared = 0
    for threads in written.values():
        count = sum(counts.total() for counts in threads.values())
        repeated = [{it for it, n in counts.items() if n >= _FEWEST_STORES} for counts in threads.values()]
        is_disjoint = len(set[int]().union(*repeated)) == sum(map(len, repeated))
        stores += count
        shared += count if is_disjoint and sum(map(bool, repeated)) > 1 else 0
    if not shared or shared < 0.3 * stores:
        return None
    return Attribution(
        Cause.THREADS,
        "false sharing",
        loop.source.place,
        loop.costs,
        f"In the {loop.name}, threads keep writing to neighbouring elements of one cache line (false sharing).",
        "Accumulate in a local variable and store it once, or pad each thread's element to 64 bytes.",
        (
            f"{percent(shared / stores)} of its traced stores went to cache lines that another thread also writes.",
        ),
        frozenset({"scalar-replacement", "reduction"}),
    )
