"""What can become of a variant."""

from enum import StrEnum


class Outcome(StrEnum):
    NOT_BUILT = "not-built"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    WRONG = "wrong"
    SAME_BINARY = "same-binary"
    TIMED = "timed"
