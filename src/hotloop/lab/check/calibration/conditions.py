"""The conditions under which the original is run, to learn which parts of its output follow them."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal

SCALE = 7
"""The second run of a pair sees every duration of the first, so many times as long."""
STRETCH = 6
"""A paused run takes so many times as long as it works."""
FAKE_HOST = "zqxhost"


@dataclass(frozen=True)
class FakeClock:
    """It stands still, and jumps at each reading. The two runs of one `pattern` make a pair."""

    pattern: int
    scale: int
    step: float | None = None
    """The mean jump in seconds before scaling, in a pair that is to be no slower than real time. Otherwise jumps
    take seconds, so that even a timing of `0.00` shows."""

    @property
    def number(self) -> int:
        return 2 * self.pattern + (self.scale > 1)

    @property
    def core(self) -> int:
        return 41 + self.number

    @property
    def ballast(self) -> int:
        """Mebibytes."""
        return 32 * self.scale


@dataclass(frozen=True)
class Conditions:
    clock: FakeClock | None = None
    elsewhere: bool = False
    """With the fake clock's core and ballast, and on FAKE_HOST."""
    paused: bool = False
    """Stopped again and again, which every real clock sees."""
    rounding: Literal["up", "down"] | None = None

    @property
    def is_slow(self) -> bool:
        """Its clock runs far faster than a real one, so all seems to take very long."""
        return self.clock is not None and self.clock.step is None


PLAIN = Conditions()


class Suspect(Flag):
    """What, other than a wrong result, might have made a variant's output differ."""

    NOTHING = 0
    SPEED = auto()
    """The program says other things when it is fast."""
    HIDDEN_CLOCK = auto()
    BUILD = auto()
    ROUNDING = auto()
