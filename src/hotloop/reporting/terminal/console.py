"""The terminal: a console that never reads users' text as markup, and progress on standard error."""

import math
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hotloop.lab.progress import Progress
from hotloop.project.durations import format_duration

_LOG_WIDTH = 120
_SECONDS_BETWEEN_LOG_LINES = 5
_LONGEST_SILENCE = 60
_NOTICEABLE_SECONDS = 3


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    width = None if stream.isatty() else _LOG_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_table(
    out: Console, headings: tuple[str, ...], rows: Sequence[Sequence[str]], numeric: int = 0
) -> None:
    """The first `numeric` columns are set flush right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number < numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    out.print(table, soft_wrap=False)


class _Status(Progress):
    """One line that keeps changing on a terminal, and a line now and then in a log."""

    def __init__(self, out: Console) -> None:
        self._out = out
        self._step = ""
        self._standing = ""
        self._deadline = math.inf
        self._began = self._step_began = time.monotonic()
        self._logged_at = -math.inf
        self.live: Live | None = None

    def __rich__(self) -> Text:
        left = max(self._deadline - time.monotonic(), 0)
        lasted = time.monotonic() - self._step_began
        parts = [
            f"{format_duration(round(left))} left" if left < math.inf else "",
            self._standing,
            self._step + (f" ({format_duration(round(lasted))})" if lasted > _NOTICEABLE_SECONDS else ""),
        ]
        return Text(" · ".join(filter(None, parts)), no_wrap=True, overflow="ellipsis")

    def step(self, text: str) -> None:
        is_new = text.split()[:1] != self._step.split()[:1]
        self._step, self._step_began = text, time.monotonic()
        if not self._out.is_interactive:
            self.log(after=0 if is_new else _SECONDS_BETWEEN_LOG_LINES)

    def log(self, *, after: float) -> None:
        """Write a line, unless the last one is less than `after` seconds old."""
        now = time.monotonic()
        if self._step and now >= self._logged_at + after:
            self._logged_at = now
            minutes, seconds = divmod(int(now - self._began), 60)
            self._out.print(f"[{minutes}:{seconds:02}] {self.__rich__().plain}")

    def note(self, text: str) -> None:
        self._out.print(text)

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self.live:
            self.live.stop()
        yield
        if self.live:
            self.live.start()

    def standing(self, *, seconds_left: float, trials: int, best: float | None) -> None:
        self._deadline = time.monotonic() + seconds_left
        self._standing = (f"{best:.2f}× so far · " if best else "") + f"{trials} trial{'s' * (trials != 1)}"


@contextmanager
def _signs_of_life(status: _Status) -> Iterator[None]:
    """In a log, a step that lasts is repeated now and then, so that it cannot be taken for a hang."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(_LONGEST_SILENCE / 4):
            status.log(after=_LONGEST_SILENCE)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def live_progress() -> Iterator[Progress]:
    out = console(stderr=True)
    status = _Status(out)
    if not out.is_interactive:
        with _signs_of_life(status):
            yield status
        return
    # Seldom, since drawing takes the processor from what is being timed.
    with Live(status, console=out, refresh_per_second=2, transient=True, redirect_stdout=False) as live:
        status.live = live
        yield status
