"""The preloaded library that hides pauses from a program's clocks, or makes them jump."""

from pathlib import Path

from hotloop.lab import native

PAUSED = "HOTLOOP_PAUSED"
"""Names a file of one native int64: the nanoseconds for which the program has been stopped so far."""

JUMP = "HOTLOOP_JUMP"
"""Set to 1 for clocks that stand still, and jump at each reading."""


def library() -> Path:
    return native.library(Path(__file__).with_name("clocks.c"))
