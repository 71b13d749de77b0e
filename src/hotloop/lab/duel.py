"""Times any two commands against each other, where the user stands and with no check of their output."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.clock import shim
from hotloop.lab.guard import fence
from hotloop.lab.keeper.process import Launch, State, Usage, run
from hotloop.lab.timing import method
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.race import Heat, Method, careful_slice, hold, was_disturbed
from hotloop.lab.timing.statistics import Pair


def _failed(usage: Usage) -> bool:
    return usage.state is not State.ENDED or usage.status != 0


def _require_success(launches: Sequence[Launch], usages: Sequence[Usage]) -> None:
    for launch, usage in zip(launches, usages, strict=True):
        if _failed(usage):
            ending = (
                f"exited with status {usage.status}" if usage.state is State.ENDED else "printed without end"
            )
            raise ProgramError(f"`{launch.command}` {ending}. Its last lines were:\n{launch.last_lines()}")


class Duel:
    """Opening it runs each command once, which also warms the file cache."""

    def __init__(self, commands: tuple[str, str], folder: Path, scratch: Path, budget: Budget) -> None:
        self._budget = budget
        self._launches = [
            Launch(command, folder, scratch / str(number)) for number, command in enumerate(commands)
        ]
        firsts = [self._watch(launch) for launch in self._launches]
        self.seconds = [usage.seconds for usage, _ in firsts]
        self.choice = self._choose(firsts)

    def _watch(self, launch: Launch) -> tuple[Usage, fence.Activity]:
        log = launch.streams / "log"
        traced = replace(launch, env=fence.logging(log, trace=True), preload=[fence.library()])
        usage = run(traced, min(self._budget.left, 1e9), watch=True)
        if usage.state is State.PAUSED:
            raise OutOfTime
        _require_success([launch], [usage])
        return usage, fence.read_activity(log)

    def _choose(self, firsts: list[tuple[Usage, fence.Activity]]) -> method.Choice:
        for usage, activity in firsts:
            if reason := method.obstacle(usage, activity):
                return method.plain_because(reason)
        (_, one), (_, other) = firsts
        shared = (one.written & (other.written | other.read)) | (other.written & one.read)
        if files := sorted(path for path in shared if not path.startswith(("/dev/", "/proc/"))):
            return method.plain_because(f"both commands use {files[0]}, and one writes it")
        if max(self.seconds) < careful_slice(0):
            return method.plain_because("the runs are shorter than one slice of a race")
        if any(map(_failed, self._hold(Method.RACE, 0))):
            return method.plain_because("the two commands cannot run at once")
        return method.RACE

    def _hold(self, by: Method, number: int) -> list[Usage]:
        preload = [shim.library()] if by is Method.RACE else []
        launches = [replace(launch, preload=preload) for launch in self._launches]
        heat = Heat(by, careful_slice(min(self.seconds)), self.seconds, number % 2)
        return hold(launches, heat, self._budget)

    def time_pair(self, by: Method, number: int) -> Pair:
        usages = self._hold(by, number)
        if by is Method.RACE and was_disturbed(usages):
            usages = self._hold(by, number)
        _require_success(self._launches, usages)
        self.seconds = [
            math.sqrt(before * usage.seconds) for before, usage in zip(self.seconds, usages, strict=True)
        ]
        return Pair(usages[0].seconds, usages[1].seconds)
