"""A whole program: every reading of every file, with how it is compiled."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hotloop.source.compilation import Compilation
from hotloop.source.ir.loops import Language, Routine, SourceFile

_WORD = re.compile(rb"\w+")


@dataclass(frozen=True, eq=False)
class Reading:
    source: SourceFile
    compilation: Compilation | None = None
    """None for a file that is read without a build, which is taken to have OpenMP."""

    @property
    def options(self) -> tuple[str, ...]:
        return self.compilation.options if self.compilation else ()


@dataclass(frozen=True)
class UnreadSources:
    """What is known of the rest of a build. The fields are a program's."""

    files: Mapping[str, bytes] = field(default_factory=dict)
    includers: Mapping[str, Sequence[Compilation]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Program:
    """Immutable: a transform returns another, which shares all that it did not change."""

    readings: tuple[Reading, ...]
    unread_files: Mapping[str, bytes] = field(default_factory=dict)
    """The text of the build's other source files, by name. They hold no hot routine."""
    parsed: Program | None = None
    """The program as it was read, if this one is the result of a transform."""
    includers: Mapping[str, Sequence[Compilation]] = field(default_factory=dict)
    """By header, all the C and C++ compiler calls of the build that include it, read or not."""

    @property
    def original(self) -> Program:
        return self.parsed or self

    @property
    def unread(self) -> tuple[bytes, ...]:
        return tuple(self.unread_files.values())

    def file(self, name: str, language: Language) -> SourceFile:
        """As it was read. One that was not read has no routines, and is taken to be in this language."""
        read = (it.source for it in self.original.readings if it.source.file == name)
        return next(read, None) or SourceFile(name, language, self.unread_files[name], ())

    @cached_property
    def files(self) -> Mapping[str, bytes]:
        """The text of every source file, by name."""
        if self.parsed:
            return self.parsed.files
        return {**self.unread_files, **{it.source.file: it.source.text for it in self.readings}}

    def with_routine(self, reading: int, number: int, routine: Routine) -> Program:
        old = self.readings[reading]
        routines = (*old.source.routines[:number], routine, *old.source.routines[number + 1 :])
        new = replace(old, source=replace(old.source, routines=routines))
        readings = (*self.readings[:reading], new, *self.readings[reading + 1 :])
        return replace(self, readings=readings, parsed=self.original)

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
