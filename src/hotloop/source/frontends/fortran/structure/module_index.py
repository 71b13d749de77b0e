"""Which file holds each module and each included name, with no build to ask."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_MODULE = re.compile(rb"module[ \t]*(?:\([ \t]*(\w+)[^)\n]*\)[ \t]*|[ \t])(\w+)[ \t]*(?=[!;\r\n]|$| {8})")
_STATEMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(?:sub)?")

Lookup = tuple[str, str, str, str | None]
"""The kind of name, the name, the file that asked, and the file that answered."""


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


class Nearest:
    """Picks, among files that define the same name, those nearest to a file in the tree of folders."""

    def __init__(self, files: Iterable[str]) -> None:
        self._within: dict[str, list[str]] = {}
        self._below: dict[str, list[str]] = {}
        for file in sorted(files, key=lambda file: (file.count("/"), file)):
            self._within.setdefault(file.rpartition("/")[0], []).append(file)
            for folder in _folders(file):
                self._below.setdefault(folder, []).append(file)

    def to(self, file: str) -> list[str]:
        """The least deep first."""
        found = (self._within.get(folder) or self._below.get(folder) for folder in _folders(file))
        return next(filter(None, found), [])


def _folders(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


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
        """`kind` is `module`, `include`, or `header` for C, where a name's folders and case must fit."""
        if kind == "module" and asker in self.modules.get(name, ()):
            return asker
        question = (kind, name, posixpath.dirname(asker))
        if question not in self._answers:
            candidates = self.modules.get(name, []) if kind == "module" else self._named(kind, name, asker)
            self._answers[question] = next(iter(Nearest(candidates).to(asker)), None)
        return self._answers[question]

    def _named(self, kind: str, name: str, asker: str) -> list[str]:
        name = name.replace("\\", "/")
        files = self.names.get(posixpath.basename(name).lower(), [])
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(asker), name))
        if beside in files:
            return [beside]
        fitting = [file for file in files if f"/{file}".endswith(f"/{name}")]
        return fitting if fitting or kind == "header" else files
