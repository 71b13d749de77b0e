"""The time that a command may take, and where it went."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

_STARTED = time.monotonic()
"""`hotloop/__init__.py` imports this module at once. The kernel's date for the process will not do: after `exec`,
as at the end of a batch script, it is that of the shell."""
_is_start_up_due = False


class OutOfTime(Exception):
    """The budget ended during a step, whose result is therefore unknown."""


class Budget:
    def __init__(self, seconds: float | None = None, spent: float = 0.0) -> None:
        self.most = math.inf
        """A limit from outside, such as the end of an allocation, that holds whatever `seconds` is set to."""
        self.seconds = math.inf if seconds is None else seconds
        self.spent_on: dict[str, float] = defaultdict(float)
        self._began = time.monotonic() - spent
        self._held_back = 0.0

    @property
    def seconds(self) -> float:
        return min(self._seconds, self.most)

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self._seconds = seconds

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self.seconds - self._held_back - self.spent

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    @contextmanager
    def holding_back(self, seconds: float) -> Iterator[None]:
        """Within the block, time runs out this much earlier."""
        self._held_back += seconds
        try:
            yield
        finally:
            self._held_back -= seconds

    def at_most(self, seconds: float) -> AbstractContextManager[None]:
        """Within the block, time runs out after this long at the latest, unless there is no limit at all."""
        return self.holding_back(max(self.left - seconds, 0) if math.isfinite(self.left) else 0)

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """The same, even if there is no other limit."""
        before, self.most = self.most, min(self.most, self.spent + self._held_back + seconds)
        try:
            yield
        finally:
            self.most = before

    @contextmanager
    def charging(self, activity: str) -> Iterator[None]:
        began = self.spent
        try:
            yield
        finally:
            self.spent_on[activity] += self.spent - began


def charge_start_up() -> None:
    """The command line calls this, so that its budget covers the imports. A script may have loaded hotloop long ago."""
    global _is_start_up_due
    _is_start_up_due = True


def command_budget(seconds: float | None) -> Budget:
    """The budget of a whole command. Of several in one process, only the first pays for the start-up."""
    global _is_start_up_due
    is_due, _is_start_up_due = _is_start_up_due, False
    return Budget(seconds, time.monotonic() - _STARTED if is_due else 0.0)
