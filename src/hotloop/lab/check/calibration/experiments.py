"""Runs a program under the conditions that the output check asks for, and collects what it left."""

import struct
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import Bench, Extras, ProgramRun, Variant
from hotloop.lab.check.calibration.conditions import FAKE_HOST, STRETCH, Conditions, FakeClock
from hotloop.lab.check.capture.collection import output_of
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.shims import libraries
from hotloop.lab.supervisor.process import Launch, Process, State, Usage, run
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.ownership import remove
from hotloop.lab.workspace.workspace import Sandbox

_PRINTED, _CLOCK_LOG = "printed", "clock"
_DAY = 86400
_MOST_PIDS = 100_000


def recording(sandbox: Sandbox, extras: Extras) -> Extras:
    """For the next run in this sandbox: also take the full values of the numbers that it prints."""
    for name in (_PRINTED, _CLOCK_LOG):
        remove(sandbox.streams / name)
    (sandbox.streams / _PRINTED).mkdir(parents=True)
    env = {**extras.env, "HOTLOOP_PRINTED": str(sandbox.streams / _PRINTED)}
    return replace(extras, env=env, preload=[*extras.preload, libraries.recording_printed()])


def clock_settings(clock: FakeClock, log: Path) -> dict[str, str]:
    """Every field of the date differs from today's, and both origins differ from run to run down to their
    fractions, so that a result which is seeded by the clock differs too."""
    fraction = (2 * clock.number + 1) % 64 * 10**9 // 64
    calendar = (int(time.time()) + (400 + 33 * clock.number) * _DAY + 3661 + 67 * clock.number) * 10**9
    steady = (
        clock.scale * 2**26 * 10**9
    )  # it scales as the durations do, for a program that prints a bare reading
    settings = (
        clock.pattern,
        clock.scale,
        round((clock.step or 0) * 1e9),
        calendar + fraction,
        steady + fraction,
    )
    return {"HOTLOOP_CLOCK": " ".join(map(str, settings)), "HOTLOOP_CLOCK_LOG": str(log)}


def _under(conditions: Conditions, sandbox: Sandbox, extras: Extras) -> Extras:
    env, preload = dict(extras.env), list(extras.preload)
    if clock := conditions.clock:
        env |= clock_settings(clock, sandbox.streams / _CLOCK_LOG)
        preload.append(libraries.fake_clock())
        if conditions.elsewhere:
            env["HOTLOOP_ELSEWHERE"] = f"{FAKE_HOST} {clock.core} {clock.ballast}"
            preload.append(libraries.elsewhere())
    if conditions.rounding:
        env["HOTLOOP_ROUNDING"] = conditions.rounding
    return replace(extras, env=env, preload=preload)


def _with_pauses(launch: Launch, usual_seconds: float, limit: float, budget: Budget) -> Usage:
    """The slices are short, so that a timer around a small part of the run meets pauses too."""
    began = time.monotonic()
    with Process(launch) as process:
        usage = process.usage
        while usage.state is State.PAUSED and usage.seconds < limit:
            budget.check()
            time.sleep(max(0.0, began + STRETCH * usage.seconds - time.monotonic()))
            usage = process.advance(min(max(usual_seconds / 200, 0.001), 0.02))
    return replace(usage, seconds=time.monotonic() - began)


def run_under(
    conditions: Conditions,
    bench: Bench,
    number: int,
    variant: Variant,
    first: ProgramRun,
    command: str,
    limit: float,
) -> ProgramRun:
    """One run in the sandbox of this number. `first` is the original's first run of the command."""
    sandbox, budget = bench.workspace.sandbox(number), bench.budget
    extras = _under(conditions, sandbox, recording(sandbox, Extras(trace=bool(first.outside))))
    launch = bench.prepare(number, variant, command, extras)
    with budget.charging("running"):
        if conditions.paused:
            usage = _with_pauses(launch, first.usage.seconds, limit, budget)
        else:
            usage = run(launch, min(limit, budget.left))
    if usage.state is State.PAUSED:
        budget.check()
    return bench.finish(number, launch, usage)


def _with_threads(pids: frozenset[int]) -> frozenset[int]:
    """A thread's id was given out between its process's and now."""
    with suppress(OSError, ValueError):
        last = int(Path("/proc/loadavg").read_text().split()[-1])
        if last - min(pids) < _MOST_PIDS:
            return pids.union(range(min(pids), last + 1))
    return pids


def recorded_output(done: ProgramRun) -> RunOutput:
    """Of a run that was `recording`."""
    output, log = output_of(done), done.sandbox.streams / _CLOCK_LOG
    processes = list(struct.iter_unpack("3q", log.read_bytes())) if log.exists() else []
    parts = (path.read_bytes() for path in (done.sandbox.streams / _PRINTED).glob("[0-9]*"))
    return replace(
        output,
        pids=_with_threads(output.pids),
        printed=b"".join(part[: len(part) // 8 * 8] for part in parts),
        has_threads=(done.sandbox.streams / _PRINTED / "threads").exists(),
        clock_readings=max((readings for _, readings, _ in processes), default=0),
        ranks=1 + max((rank for _, _, rank in processes), default=0),
    )
