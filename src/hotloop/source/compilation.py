"""How a file is compiled, which decides what its text means."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Compilation:
    source: Path
    """Absolute, with links resolved."""
    folder: Path
    """The compiler's working directory."""
    compiler: str
    options: tuple[str, ...]
    """The call's arguments without inputs, `-c`, `-o` and dependency-file options."""
    system_includes: tuple[str, ...] = ()
    """The folders that this compiler searches by itself, in order."""
    openmp: int | None = None
    """The value of `_OPENMP`, or None in a build without OpenMP."""
    standard: int | None = None
    """The value of `__STDC_VERSION__` or `__cplusplus`, which tells the compiler's default dialect."""
