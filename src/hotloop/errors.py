"""Failures that a user can act on. A message says what went wrong, where, and what to do next."""


class HotloopError(Exception):
    """The base of every failure that hotloop explains rather than crashes on."""

    kind = "error"
    exit_status = 2


class InputError(HotloopError):
    """Bad usage, or a file that cannot be read as what it should be."""

    kind = "input"


class MissingToolError(HotloopError):
    """A compiler or another tool is not installed."""

    kind = "missing-tool"


class ProgramError(HotloopError):
    """The user's program failed to build, to run or to pass its check."""

    kind = "program"
    exit_status = 1
