"""Tries commands until one runs for long enough to time and briefly enough to search with."""

import math
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import psutil

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, Extras, Run
from hotloop.lab.keeper.process import Process, State
from hotloop.lab.progress import Progress
from hotloop.lab.provenance import require_guardable
from hotloop.starting.commands import Command, Commands
from hotloop.starting.programs import Program

SHORTEST, LONGEST = 0.3, 6.0
"""The seconds of a run that suits a search."""
_LIMIT = 10.0
_BUSY = 4
"""How many times longer a run may take on a busy machine, where it gets little processor time."""
_LOOK = 0.25
_MOST_PROGRAMS = 6
_MOST_SECONDS = 300
_MOST_TRIES = 20
_MOST_OVERRUNS = 3
_MOST_RESIZINGS = 32
_NO_WORK, _ENDLESS = 0.02, 100.0
_USAGE = re.compile(
    r"^\W*(usage|syntax)\b|\busage\s*:[^\d\n]*<[a-z#]|\b(could ?n.t|can ?n.t|unable to) (open|read|find)",
    re.I | re.M,
)
_FAILED = re.compile(r"(?<!\d )\b(FAILED|UNSUCCESSFUL)\b(?!\W*0)")
_NO_SIZE = re.compile(r"-+(t|j|np|.*(thread|seed|proc|rank|verbos).*)")


@dataclass(frozen=True)
class Attempt:
    command: Command
    seconds: float
    """Infinite if it had not ended at the limit."""
    failure: str | None = None
    last_lines: str = ""
    read: frozenset[PurePosixPath] = frozenset()
    """The files that it read and did not write, if it had not ended."""
    keeps_input: bool = False
    """The file that was shortened holds no result: the program itself left it alone."""

    @property
    def worked(self) -> bool:
        """It did some work, whatever became of it."""
        return self.seconds > SHORTEST / 5

    @property
    def suits(self) -> bool:
        return not self.failure and SHORTEST <= self.seconds <= LONGEST

    @property
    def misfit(self) -> tuple[bool, float]:
        """Smaller is better. A run that does some work but overran is better than one that does none."""
        return bool(self.failure), abs(math.log(min(max(self.seconds, _NO_WORK), _ENDLESS) / 1.5))


def _is_usable(attempt: Attempt) -> bool:
    """Good enough that a less likely program is not worth trying."""
    return not attempt.failure and attempt.worked and math.isfinite(attempt.seconds)


def _resized(command: Command, *, grow: bool) -> Command:
    """Small numbers may be exponents, so they move by little."""

    def moved(word: str, before: str) -> str:
        option, equals, value = word.rpartition("=")
        if (
            not re.fullmatch(r"[1-9]\d{0,11}", value)
            or int(value) < 4
            or _NO_SIZE.fullmatch(option or before)
        ):
            return word
        size = int(value)
        step = size if size >= 64 and len(numbers) == 1 else max(size // 4, 1)
        return f"{option}{equals}{size + step if grow else size - max(size // (2 if size >= 64 else 4), 1)}"

    words = command.arguments
    numbers = [word for word in words if re.fullmatch(r"(.*=)?\d\d+", word)]
    origin = f"{command.origin.removesuffix(', resized')}, resized"
    arguments = tuple(map(moved, words, ("", *words)))
    return command if arguments == words else replace(command, arguments=arguments, origin=origin)


def _work_so_far() -> float:
    """The processor time of the running programs that this process has started."""
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


def _cautious_run(bench: Bench, command: str) -> Run:
    """A guess may be the project's largest input, so it is also ended once half the free memory has gone."""
    require_guardable(bench, command, "the run")
    launch = bench.prepare(1, bench.original, command, Extras(trace=True))
    floor = psutil.virtual_memory().available / 2
    with Process(launch) as process:
        while (usage := process.advance(_LOOK)).state is State.PAUSED:
            is_late = usage.seconds > _BUSY * _LIMIT or (usage.seconds > _LIMIT and _work_so_far() > LONGEST)
            if is_late or psutil.virtual_memory().available < floor:
                break
    return bench.finish(1, launch, usage)


def _inputs_of(done: Run) -> frozenset[PurePosixPath]:
    read, written = ({*map(os.path.realpath, paths)} for paths in (done.activity.read, done.activity.written))
    return frozenset(PurePosixPath(os.path.relpath(path, done.lane.folder)) for path in read - written)


class Attempts:
    def __init__(self, bench: Bench, commands: Commands, progress: Progress) -> None:
        self._bench = bench
        self._commands = commands
        self._progress = progress
        self._deadline = bench.budget.spent + _MOST_SECONDS
        self._made: dict[str, Attempt] = {}
        self._outputs: dict[str, str] = {}

    def _attempt(self, command: Command) -> Attempt:
        if command.text in self._made:
            return self._made[command.text]
        self._progress.step(f"trying {command.text}")
        try:
            done = _cautious_run(self._bench, command.text)
        except InputError as error:
            return self._made.setdefault(command.text, Attempt(command, 0, str(error)))
        self._outputs[command.text] = output = done.launch.last_lines(200)
        if done.usage.state is State.PAUSED:
            attempt = Attempt(command, math.inf, read=_inputs_of(done))
        else:
            # Many programs print their usage, or say that they found no input, and still exit with 0.
            complains = done.usage.cpu_seconds < 0.1 and _USAGE.search(output)
            failure = done.failure or ("asks for arguments or input" if complains else None)
            failure = failure or ("says that it failed" if _FAILED.search(output[-1000:]) else None)
            # On a busy machine the wall time says little of the work, and with threads the processor time does.
            seconds = min(done.usage.seconds, done.usage.cpu_seconds)
            short = command.shortening
            keeps_input = bool(short and short.alone_changed(self._bench.project.folder, done.lane.folder))
            attempt = Attempt(command, seconds, failure, done.launch.last_lines(12), keeps_input=keeps_input)
        return self._made.setdefault(command.text, attempt)

    @property
    def _is_patient(self) -> bool:
        overruns = sum(attempt.seconds > LONGEST for attempt in self._made.values())
        return overruns < _MOST_OVERRUNS and self._bench.budget.spent < self._deadline

    def _resize(self, attempt: Attempt) -> Attempt:
        grow = attempt.seconds < SHORTEST
        for _ in range(_MOST_RESIZINGS):
            command = _resized(attempt.command, grow=grow)
            if (
                attempt.failure
                or attempt.suits
                or command == attempt.command
                or grow != (attempt.seconds < SHORTEST)
            ):
                break
            if not self._is_patient:
                break
            earlier, attempt = attempt, self._attempt(command)
            if grow and not attempt.failure and attempt.seconds < max(earlier.seconds, _NO_WORK) * 1.1:
                self._made.pop(command.text)  # the number may be no size at all
        return attempt

    def _next_after(self, attempt: Attempt) -> Iterator[Command]:
        command = attempt.command
        if command.arguments or command.input:
            if not attempt.failure and attempt.seconds < SHORTEST:
                yield from self._commands.with_other_inputs(command)
            return
        if attempt.failure or attempt.seconds < _NO_WORK:
            yield from self._commands.answering(command, self._outputs.get(command.text, ""))
        if not attempt.failure:
            with suppress(InputError):  # it ignored --help, and wrote outside its copy
                yield from self._commands.sized(command)

    def _try_program(self, program: Program) -> bool:
        """Whether a command was found that suits."""
        documented = list(dict.fromkeys(self._commands.documented(program)))[: _MOST_TRIES // 3]
        waiting = deque([*documented, *self._commands.bare(program)])
        tried: list[Attempt] = []
        while waiting and len(tried) < _MOST_TRIES and self._is_patient:
            command = waiting.popleft()
            is_slow = any(
                other.seconds > LONGEST and other.command.arguments == command.arguments for other in tried
            )
            if command.text in self._made or (is_slow and not command.input):
                continue
            tried.append(attempt := self._attempt(command))
            is_due = attempt.seconds > LONGEST or command not in documented
            if attempt.suits or (is_due and self._resize(attempt).suits):
                return True
            waiting.extend(self._next_after(attempt))
        short = (attempt for attempt in tried if not attempt.failure and attempt.seconds < SHORTEST)
        return any(self._resize(attempt).suits for attempt in short)

    def _shorten(self, slow: Attempt) -> None:
        for command in self._commands.shortened(slow.command, slow.read):
            if self._bench.budget.spent > self._deadline or self._attempt(command).seconds <= LONGEST:
                break

    def best_first(self, programs: Sequence[Program]) -> list[Attempt]:
        for program in programs[:_MOST_PROGRAMS]:
            if self._try_program(program) or any(map(_is_usable, self._made.values())):
                break
        slow = [attempt for attempt in self._made.values() if math.isinf(attempt.seconds)]
        if slow and not any(map(_is_usable, self._made.values())):
            self._shorten(slow[0])
        made = list(self._made.values())
        if any(not attempt.failure for attempt in made):
            return sorted(made, key=lambda attempt: attempt.misfit)
        # Some programs report their answer by their status. Failing that, the plainest failure says the most.
        worked = sorted((attempt for attempt in made if attempt.worked), key=lambda attempt: attempt.misfit)
        return worked or sorted(
            made, key=lambda attempt: (programs.index(attempt.command.program), bool(attempt.command.origin))
        )
