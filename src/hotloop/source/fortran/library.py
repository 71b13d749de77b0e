"""Which file holds each module and each included name, with no build to ask."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

_MODULE = re.compile(rb"module[ \t]*(?:\([ \t]*(\w+)[^)\n]*\)[ \t]*|[ \t])(\w+)[ \t]*(?=[!;\r\n]|$| {8})")
_STATEMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(?:sub)?")


def modules_in(content: bytes) -> tuple[str, ...]:
    """The modules that a file seems to define, without parsing it. A submodule is `module:name`."""
    text = content.lower()
    found = []
    for match in _MODULE.finditer(text):
        window = max(0, match.start() - 200)
        start = max(window, *(text.rfind(mark, window, match.start()) + 1 for mark in (b"\n", b"\r", b";")))
        if _STATEMENT_START.fullmatch(text, start, match.start()):
            found.append(b":".join(filter(None, match.groups())).decode())
    return tuple(found)


def nearest(candidates: Sequence[str], file: str) -> list[str]:
    """The candidates that share the most folders with `file`, the least deep first."""
    if len(candidates) < 2:
        return list(candidates)
    folders = file.split("/")[:-1]

    def closeness(candidate: str) -> tuple[int, bool]:
        others = candidate.split("/")[:-1]
        shared = 0
        while shared < len(folders) and shared < len(others) and folders[shared] == others[shared]:
            shared += 1
        return shared, shared == len(others)

    ranks = [closeness(candidate) for candidate in candidates]
    best = max(ranks)
    found = (candidate for candidate, rank in zip(candidates, ranks, strict=True) if rank == best)
    return sorted(found, key=lambda candidate: (candidate.count("/"), candidate))


@dataclass
class Catalogue:
    """Files are named from the project's root. Where several fit, the nearest in the tree wins."""

    modules: dict[str, list[str]] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    """Files by their last part in lower case."""
    _answers: dict[tuple[str, str, str], str | None] = field(default_factory=dict)

    def add_files(self, files: Iterable[str]) -> None:
        for file in files:
            self.names.setdefault(posixpath.basename(file).lower(), []).append(file)

    def add_modules(self, file: str, modules: Iterable[str]) -> None:
        for module in modules:
            self.modules.setdefault(module, []).append(file)

    def find(self, kind: str, name: str, asker: str) -> str | None:
        """`kind` is `module` or `include`."""
        if kind == "module" and asker in self.modules.get(name, ()):
            return asker
        question = (kind, name, posixpath.dirname(asker))
        if question not in self._answers:
            candidates = self.modules.get(name, []) if kind == "module" else self._named(name, asker)
            self._answers[question] = next(iter(nearest(candidates, asker)), None)
        return self._answers[question]

    def _named(self, name: str, asker: str) -> list[str]:
        name = name.replace("\\", "/")
        files = self.names.get(posixpath.basename(name).lower(), [])
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(asker), name))
        if beside in files:
            return [beside]
        return [file for file in files if f"/{file}".endswith(f"/{name}")] or files
