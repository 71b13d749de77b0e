"""The files of a project that nobody has described yet."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.toolchain.identity import source_language
from hotloop.lab.workspace.trees import scan

_DEEPEST = 5
_MOST_FILES = 50_000
_MOST_TEXT = 1 << 20
_MOST_SEARCHED = 2000
OPENMP = re.compile(r"pragma\s+omp|^\s*[!c*]\$omp|omp_lib|omp\.h", re.MULTILINE | re.IGNORECASE)
_FOREIGN = re.compile(r"\..*|CMakeFiles|node_modules|third.?party|extern(al)?s?|vendor|_?deps", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(read.?me|install|usage|running|quick.?start|getting.?started|how.?to).*", re.IGNORECASE
)


@dataclass(frozen=True)
class SourceFolder:
    path: Path

    @cached_property
    def files(self) -> dict[PurePosixPath, int]:
        """Each file with its size, nearest the top first. Hidden folders and other people's code are left out."""

        def enters(entry: os.DirEntry[str]) -> bool:
            is_near = len(Path(entry.path).relative_to(self.path).parts) < _DEEPEST
            is_own = not _FOREIGN.fullmatch(entry.name) and not os.path.exists(f"{entry.path}/pyvenv.cfg")
            return is_near and is_own and os.access(entry, os.R_OK | os.X_OK)

        found: dict[PurePosixPath, int] = {}
        for name, entry in scan(self.path, enters):
            if entry.is_file() and not entry.name.startswith("."):
                found[PurePosixPath(name)] = entry.stat().st_size
            if len(found) >= _MOST_FILES:
                break
        return dict(sorted(found.items(), key=lambda item: len(item[0].parts)))

    @cached_property
    def sources(self) -> list[PurePosixPath]:
        return [file for file in self.files if source_language(file.name)]

    @cached_property
    def documents(self) -> list[PurePosixPath]:
        return [file for file in self.files if _DOCUMENT.fullmatch(file.name) and file.suffix != ".pdf"]

    @cached_property
    def names_in(self) -> dict[PurePosixPath, set[str]]:
        """The files of each folder."""
        names: dict[PurePosixPath, set[str]] = {}
        for file in self.files:
            names.setdefault(file.parent, set()).add(file.name)
        return names

    @cached_property
    def uses_openmp(self) -> bool:
        texts = (self.text(file) for file in self.files if is_source_text(file.name))
        return any(map(OPENMP.search, islice(texts, _MOST_SEARCHED)))

    def has(self, name: PurePosixPath) -> bool:
        return os.path.isfile(self.path / name)

    def text(self, name: PurePosixPath) -> str:
        """The start of a file, with continued lines joined. Empty if it is binary or cannot be read."""
        if not self.has(name):  # a pipe or a device would never end
            return ""
        try:
            with (self.path / name).open(encoding="utf-8-sig", errors="replace") as stream:
                text = stream.read(_MOST_TEXT)
        except OSError:
            return ""
        return "" if "\0" in text else re.sub(r"[ \t]*\\\n[ \t]*", " ", text)
