"""The driver's side of a supervisor: a shell command that advances one slice of time at a time."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from types import TracebackType

from hotloop.errors import HotloopError
from hotloop.lab.system import affinity, native
from hotloop.lab.system.transient_failures import require_room

MOST_OUTPUT_BYTES = 1 << 30
FOREVER = 1e9
ANY_CORE = -1
_CLOSE_LOOK, _LIGHT_LOOK = 0.01, 0.25


@dataclass(frozen=True)
class Launch:
    command: str
    folder: Path
    streams: Path
    """A private folder for its standard output and error."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to hotloop's own environment."""
    preload: Sequence[Path] = ()
    most_output: int | None = None
    """Bytes, if fewer than any command may print."""
    most_memory: int | None = None

    @property
    def stdout(self) -> Path:
        return self.streams / "stdout"

    @property
    def stderr(self) -> Path:
        return self.streams / "stderr"

    def last_lines(self, count: int = 15) -> str:
        """The end of what it printed, indented for a message."""
        lines: list[str] = []
        for path in (self.stdout, self.stderr):
            with path.open("rb") as stream:
                stream.seek(max(0, path.stat().st_size - 16384))
                lines += stream.read().decode(errors="replace").splitlines()
        return "\n".join(f"  {line[:300]}" for line in lines[-count:]) or "  (it printed nothing)"


class State(Enum):
    PAUSED = "paused"
    """Not over. If nobody lets it go on, it has run out of time."""
    ENDED = "ended"
    FLOODED = "flooded"
    BLOATED = "bloated"
    """It took more memory than it was allowed."""


@dataclass(frozen=True)
class Usage:
    """What a command has used so far."""

    state: State = State.PAUSED
    status: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    """An upper bound: its largest process times the most processes seen at once."""
    looks: int = 0
    idle_looks: int = 0
    """Looks that found none of its threads able to run."""
    overrun: float = 0.0
    """The most by which one slice outlasted its allowance."""
    core: int = ANY_CORE
    """Where its last slice ended, if one thread did all its work."""
    largest_process_bytes: int = 0

    @property
    def failure(self) -> str | None:
        """How it ended, if not by an exit with status 0."""
        if self.state is State.ENDED:
            return f"exited with status {self.status}" if self.status else None
        if self.state is State.FLOODED:
            return "printed without end"
        if self.state is State.BLOATED:
            return "took nearly all free memory"
        return f"had not ended after {self.seconds:.1f} s"

    @property
    def waits(self) -> bool:
        """It spends a real part of its time asleep or on a device, which would go on for free in a race."""
        return self.idle_looks >= 2 and self.idle_looks > 0.08 * self.looks


class Process:
    """Leaving the `with` block, or the driver's death, ends the command and all that it started."""

    def __init__(self, launch: Launch) -> None:
        self.usage = Usage()
        self._launch = launch
        launch.streams.mkdir(parents=True, exist_ok=True)
        paused, self._ranks = launch.streams / "paused", launch.streams / "ranks"
        shutil.rmtree(self._ranks, ignore_errors=True)
        self._ranks.mkdir(exist_ok=True)
        env = {**os.environ, **launch.env, "PWD": str(launch.folder), "HOTLOOP_PAUSED": str(paused)}
        env |= {"HOTLOOP_RANKS": str(self._ranks), "HOTLOOP_FORWARD": " ".join(launch.env)}
        env["HOTLOOP_PRELOAD"] = " ".join([*map(str, launch.preload), env.pop("LD_PRELOAD", "")]).strip()
        # AddressSanitizer refuses to start behind another preloaded library unless told otherwise.
        env["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{env.get('ASAN_OPTIONS', '')}"
        supervisor = native.compiled(Path(__file__).with_name("supervisor.c"))
        settings: list[object] = [paused, launch.stdout, launch.stderr, self._ranks]
        settings += [min(launch.most_output or MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES), launch.most_memory or 0]
        affinity.unbind()
        self._supervisor = subprocess.Popen(
            [supervisor, *map(str, settings), "bash", "-o", "pipefail", "-c", launch.command],
            cwd=launch.folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )

    def advance(self, seconds: float, *, watch: bool = False, core: int = ANY_CORE) -> Usage:
        """Let it run for this long at most. `watch` looks often enough to tell whether it waits.

        While one thread does all its work, that thread starts on `core`.
        """
        assert self._supervisor.stdin and self._supervisor.stdout
        tick = _CLOSE_LOOK if watch else _LIGHT_LOOK
        with suppress(BrokenPipeError):  # its last words follow
            self._supervisor.stdin.write(b"%d %d %d\n" % (max(seconds, 0) * 1e9, tick * 1e9, core))
        answer = self._supervisor.stdout.read(4096).decode(errors="replace")
        try:
            state, elapsed, status, cpu, largest, looks, idle, ended_on, processes = answer.split()
            before = self.usage
            self.usage = Usage(
                State(state),
                int(status),
                before.seconds + int(elapsed) / 1e9,
                int(cpu) / 1e9,
                int(largest) * int(processes),
                before.looks + int(looks),
                before.idle_looks + int(idle),
                max(before.overrun, int(elapsed) / 1e9 - seconds),
                int(ended_on),
                int(largest),
            )
        except ValueError:
            require_room(self._launch.streams, answer)
            raise HotloopError(
                f"lost the process that runs your command: {answer or 'it was killed'}"
            ) from None
        if self.usage.state is State.ENDED:
            self._gather_ranks()
            require_room(self._launch.streams, self._launch.last_lines(40) if self.usage.status else "")
        return self.usage

    def _gather_ranks(self) -> None:
        """Adds what ranks after the first printed, which guard/ranks.h kept apart, in order of rank."""
        for part in sorted(self._ranks.glob("[0-9]*")):  # NFS may leave files of its own
            with part.open("rb") as source, (self._launch.streams / part.suffix[1:]).open("ab") as whole:
                shutil.copyfileobj(source, whole)
            part.unlink()

    def close(self) -> None:
        with self._supervisor:
            assert self._supervisor.stdin and self._supervisor.stdout
            self._supervisor.stdin.close()
            self._supervisor.stdout.read()  # it ends when both of the supervisor's processes have

    def __enter__(self) -> "Process":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def run(launch: Launch, limit: float = FOREVER, *, watch: bool = False) -> Usage:
    """One plain run, ended after `limit` seconds."""
    with Process(launch) as process:
        return process.advance(limit, watch=watch)
