"""What an editor of build files is asked to do, and the edits that it gives back."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.lab.compiler_calls.settings import CompilerSettings, ties_to_processor

PURPOSE = "Compiler settings that were measured to make this program faster."
_MPI_WRAPPERS = r"mpi(?:i?(?:cc|cxx|fort|cpc|cx|cpx|fx)|c\+\+|CC|f77|f90|f08)(?:\.\w+)?|h5p?[cf]c|cc|CC|ftn"


@dataclass(frozen=True)
class BuildEdits:
    """Paths are those of the copy that builds."""

    insertions: frozenset[tuple[Path, int, str]] = frozenset()
    """A file of the user's, a position in its text, and what goes there."""
    added: Mapping[Path, str] = field(default_factory=dict)
    script: Path | None = None
    """To be run in place of the user's command."""

    def __or__(self, other: "BuildEdits") -> "BuildEdits":
        return BuildEdits(
            self.insertions | other.insertions, {**self.added, **other.added}, self.script or other.script
        )

    def __bool__(self) -> bool:
        return bool(self.insertions or self.script)


def inserted(text: str, insertions: Iterable[tuple[int, str]]) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    for position, words in sorted(insertions, key=lambda it: (it[0], "\n" in it[1]), reverse=True):
        text = text[:position] + words.replace("\n", ending) + text[position:]
    return text


@dataclass(frozen=True)
class EditRequest:
    bench: Bench
    """Its copy holds the original's build."""
    settings: CompilerSettings
    command: str
    """All that builds the program, with the result's knobs."""
    name: str
    """Of the project's new folder. The names of variables and targets begin with it."""
    wrapped: bool
    """Whether the build is to call the wrapper, or to take the flags themselves."""

    @property
    def folder(self) -> Path:
        return self.bench.workspace.sandbox(0).folder / self.name

    @property
    def wrapper(self) -> Path:
        return self.folder / "compiler-wrapper"

    @property
    def train(self) -> Path | None:
        return self.folder / "train" if self.settings.profile_guided else None

    @property
    def prefix(self) -> str:
        return self.name.upper().replace("-", "_")

    @property
    def native(self) -> tuple[str, ...]:
        return tuple(filter(ties_to_processor, self.settings.flags))

    def spelled(self, native: str, quote: Callable[[str], str]) -> list[str]:
        """The flags, with a reference in place of those that tie the program to this processor."""
        first = self.native[:1]
        kept = (flag for flag in self.settings.flags if flag in first or flag not in self.native)
        return [native if flag in first else quote(flag) for flag in kept]

    @cached_property
    def compiler(self) -> re.Pattern[str]:
        """Finds the name of one of the build's compilers, or of a script that usually stands for one."""
        names = {re.escape(os.path.basename(call.compiler)) for call in self.bench.original.build.calls}
        return re.compile(rf"(?<![\w.+])(?:{'|'.join(sorted(names))}|{_MPI_WRAPPERS})(?![\w./+=-])")

    def text(self, path: Path) -> str | None:
        """None unless it is a file of the user's, which no step of the build writes."""
        content = self.bench.source(os.path.relpath(path, self.bench.root))
        return None if content is None else os.fsdecode(content)

    def appending(self, path: Path, lines: Iterable[str]) -> BuildEdits:
        if (text := self.text(path := path.resolve())) is None:
            return BuildEdits()
        gap = "\n" if text.endswith("\n") else "\n\n"
        return BuildEdits(frozenset({(path, len(text), gap + "".join(f"{line}\n" for line in lines))}))
