"""Runs a compiler, or a program of a few lines that it built, to ask it one question."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ToolOutput:
    ok: bool
    out: str
    err: str


def ask(command: Sequence[str | Path], folder: Path | None = None, timeout: float = 60) -> ToolOutput:
    """A command that cannot start, or that overruns, answers no."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "LC_ALL": "C"},  # the answers are parsed
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return ToolOutput(False, "", str(error))
    return ToolOutput(done.returncode == 0, done.stdout, done.stderr)
