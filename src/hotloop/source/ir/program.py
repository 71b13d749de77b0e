"""A whole program: every reading of every file, with how it is compiled."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

from hotloop.source.compilation import Compilation
from hotloop.source.ir.loops import Routine, SourceFile

_WORD = re.compile(rb"\w+")


@dataclass(frozen=True, eq=False)
class Reading:
    source: SourceFile
    compilation: Compilation | None = None
    """None for a file that is read without a build, which is taken to have OpenMP."""

    @property
    def options(self) -> tuple[str, ...]:
        return self.compilation.options if self.compilation else ()


@dataclass(frozen=True, eq=False)
class Program:
    """Immutable: a transform returns another, which shares all that it did not change."""

    readings: tuple[Reading, ...]
    unread: tuple[bytes, ...] = ()
    """The text of the build's other source files, which hold no place to change."""
    parsed: Program | None = None
    """The program as it was read, if this one is the result of a transform."""

    @property
    def original(self) -> Program:
        return self.parsed or self

    def with_routine(self, reading: int, number: int, routine: Routine) -> Program:
        old = self.readings[reading]
        routines = (*old.source.routines[:number], routine, *old.source.routines[number + 1 :])
        new = replace(old, source=replace(old.source, routines=routines))
        return Program(
            (*self.readings[:reading], new, *self.readings[reading + 1 :]), self.unread, self.original
        )

    @cached_property
    def texts(self) -> frozenset[bytes]:
        return (
            self.parsed.texts
            if self.parsed
            else frozenset([*(it.source.text for it in self.readings), *self.unread])
        )

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of its text in lower case, that of inactive branches too."""
        if self.parsed:
            return self.parsed.words
        return frozenset(word.decode() for text in self.texts for word in set(_WORD.findall(text.lower())))
