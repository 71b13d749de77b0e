"""Traces a copy that a build compiles, as f2py or a separate `cpp` step makes one, to the user's own file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from functools import cached_property
from pathlib import Path

from hotloop.lab.compiler_calls.calls import FORTRAN_SUFFIXES

_DIRECTIVE = re.compile(rb"\s*#\s*(\w*)\s*(\w*)")
_COMMENT = re.compile(rb"/\*.*?\*/|//.*?$", re.DOTALL | re.MULTILINE)
_WORD = re.compile(rb"[A-Za-z_]\w*")


@dataclass(frozen=True)
class Origin:
    """The user's file that a compiled copy was made from."""

    path: Path
    text: bytes
    copy: bytes

    def line(self, in_copy: int) -> int:
        if self.text == self.copy:
            return in_copy
        copied, own, _ = max((it for it in self._blocks if it.a < in_copy), default=(0, 0, 0))
        return own + in_copy - copied

    @cached_property
    def _blocks(self) -> list[Match]:
        copy, own = ([b"".join(line.split()) for line in it.splitlines()] for it in (self.copy, self.text))
        return SequenceMatcher(None, copy, own).get_matching_blocks()[:-1]


def trace_copies(copies: Mapping[Path, bytes], candidates: Mapping[Path, bytes]) -> dict[Path, Origin]:
    """For each copy that exactly one of the user's files accounts for, that file."""
    found = {}
    for copy, text in copies.items():
        alike = [path for path in candidates if _is_fortran(path) == _is_fortran(copy)]
        fitting = [path for path in alike if candidates[path] == text]
        if not fitting:
            named = [path for path in alike if path.stem in copy.stem or copy.stem in path.stem]
            fitting = [path for path in named or alike if _preprocesses_to(path, candidates[path], text)]
        fitting = [path for path in fitting if path.stem == copy.stem] or fitting
        if len(fitting) == 1:
            found[copy] = Origin(fitting[0], candidates[fitting[0]], text)
    return found


def _is_fortran(path: Path) -> bool:
    return path.suffix in FORTRAN_SUFFIXES


def _preprocesses_to(path: Path, original: bytes, copy: bytes) -> bool:
    """Most lines are in the copy, and a macro explains each that is not. So nothing else has edited it."""
    if not _is_fortran(path):
        original, copy = _COMMENT.sub(b"", original), _COMMENT.sub(b"", copy)
    directives = list(filter(None, map(_DIRECTIVE.match, original.splitlines())))
    macros = {it[2] for it in directives if it[1] == b"define"}
    present = {b"".join(line.split()) for line in copy.splitlines()}
    lines = list(_unconditional_lines(original))
    missing = [line for line in lines if b"".join(line.split()) not in present]
    may_have_macros = bool(directives) or path.suffix.isupper()
    return 2 * len(missing) < len(lines) and all(
        may_have_macros and any(word in macros or word.isupper() for word in _WORD.findall(line))
        for line in missing
    )


def _unconditional_lines(text: bytes) -> Iterator[bytes]:
    """Those outside any `#if`."""
    depth = 0
    for line in re.sub(rb"\\\r?\n", b"", text).splitlines():
        if directive := _DIRECTIVE.match(line):
            depth += directive[1].startswith(b"if") - (directive[1] == b"endif")
        elif not depth and line.strip() and not line.lstrip().startswith(b"!"):
            yield line
