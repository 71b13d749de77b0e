"""The preloaded libraries, compiled on first use. The head of each C file names its settings."""

from pathlib import Path

from hotloop.lab.system import native

_HERE = Path(__file__).parent


def hiding_pauses() -> Path:
    return native.library(_HERE / "pauses.c")


def fake_clock() -> Path:
    return native.library(_HERE / "fake_clock.c")


def elsewhere() -> Path:
    return native.library(_HERE / "fake_host.c")


def recording_printed() -> Path:
    return native.library(_HERE / "printed_values.c", "-lm")
