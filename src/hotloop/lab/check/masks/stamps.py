"""Words that are no result: a host's name, a `git describe`, or under a tolerance a hash of bits."""

import re
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

from hotloop.lab.check.calibration.conditions import FAKE_HOST
from hotloop.lab.check.capture.tokens import DATE, NUMBER, layout
from hotloop.lab.check.masks.timings import Reason

_WORD = re.compile(DATE.pattern + rb"|[\s,;:=()]|[^\s,;:=()]+", re.IGNORECASE)
_DIGEST = re.compile(rb"(?<![\w.])(?:0x)?(?=\d*[a-f])[0-9a-f]{8,}(?![\w.+-])", re.IGNORECASE)
_MACHINE_MADE = re.compile(rb"(?<![\d.])(?:1\d{9}(?![\d.])|(?=\d*[a-f])[0-9a-f]{7,})")


@dataclass(frozen=True)
class Stamp:
    """A part of one line of the original's, which may be anything."""

    line: bytes
    pattern: re.Pattern[bytes]
    """Fits all of the line, with a group for each such part."""
    reason: Reason

    def undone(self, other: bytes) -> bytes:
        """Another run's line with the original's words put back."""
        ours = self.pattern.fullmatch(self.line)
        return self._filled(other, ours.groups()) if ours else other

    def marked(self, line: bytes) -> bytes:
        return self._filled(line, (f"<{self.reason}>".encode(),) * self.pattern.groups)

    def _filled(self, line: bytes, words: tuple[bytes, ...]) -> bytes:
        found = self.pattern.fullmatch(line)
        for (start, end), word in reversed(list(zip(found.regs[1:], words, strict=True))) if found else ():
            line = line[:start] + word + line[end:]
        return line


def _like(text: bytes) -> bytes:
    """A pattern for this text with any tokens and any padding."""
    edges = [0, *(edge for span in layout(text).spans for edge in span), len(text)]
    between = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return rb"\S.*?".join(rb"\s*".join(map(re.escape, re.split(rb"\s+", part))) for part in between)


def host_stamp(line: bytes, elsewhere: bytes) -> Stamp | None:
    """If a run on the fake host printed this line, with that name in it."""
    parts = elsewhere.split(FAKE_HOST.encode())
    if not 1 < len(parts) < 5 or len(elsewhere) > 400:
        return None
    pattern = re.compile(rb"([\w.-]+)".join(map(_like, parts)))
    return Stamp(line, pattern, Reason.HOST) if pattern.fullmatch(line) else None


def digest_stamp(line: bytes, rounded: bytes) -> Stamp | None:
    """If the line holds a hexadecimal digest that is another when the program rounds otherwise: a hash of bits."""
    parts = _DIGEST.split(line)
    if not 1 < len(parts) < 5 or len(line) > 400:
        return None
    pattern = re.compile(rb"(?<![\w.])([0-9A-Fa-fx]{6,})".join(map(_like, parts)))
    ours, theirs = pattern.fullmatch(line), pattern.fullmatch(rounded)
    is_changed = ours and theirs and all(map(ne, ours.groups(), theirs.groups()))
    return Stamp(line, pattern, Reason.NOISE) if is_changed else None


def _shared(first: list[bytes], second: list[bytes]) -> int:
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def _is_number(word: bytes) -> bool:
    return NUMBER.fullmatch(word) is not None and not may_be_stamp(word)


def may_be_stamp(text: bytes) -> bool:
    """Whether it holds a date, a Unix time or a digest."""
    return bool(DATE.search(text) or _MACHINE_MADE.search(text))


def build_stamp(line: bytes, rebuilt: bytes) -> Stamp | None:
    """The words that differ in a build of the same code. None if one of them is a number, and so may be a result."""
    ours, theirs = _WORD.findall(line), _WORD.findall(rebuilt)
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    sides = [words[start : len(words) - end] for words in (ours, theirs)]
    if any(_is_number(word) for word in set(sides[0]) ^ set(sides[1])):
        return None
    before, after = b"".join(ours[:start]), b"".join(ours[len(ours) - end :])
    return Stamp(line, re.compile(re.escape(before) + rb"(.*)" + re.escape(after), re.DOTALL), Reason.BUILD)
