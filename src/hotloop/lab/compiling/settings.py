"""What a variant changes in the build's compiler calls."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CompilerSettings:
    flags: tuple[str, ...] = ()
    """Added after the build's own, to every call that compiles or links."""
