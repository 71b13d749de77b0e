"""The original's text with what may differ in it, and the comparison of another run's text with that."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne

from hotloop.lab.check import labels, stamps
from hotloop.lab.check.alignment import align, differing, out_of_order
from hotloop.lab.check.echoes import Echo, echoed
from hotloop.lab.check.snapshot import Text
from hotloop.lab.check.sources import title
from hotloop.lab.check.spread import Tolerance
from hotloop.lab.check.tokens import layout, shown, tokens

Mask = Mapping[int, str]
"""The tokens of one line that are not compared, by position, each with what it is."""

_HOST = re.compile(rb"(\b(?:host ?_?name|node ?_?name)\s*[:=]\s*)[A-Za-z][\w.-]*", re.IGNORECASE)
_MEMORY_UNIT = re.compile(rb"(?<![a-z])([kmg]i?b|[kmg]?bytes)\b", re.IGNORECASE)


def without_host(line: bytes) -> bytes:
    return _HOST.sub(rb"\1", line)


def unasked_reason(line: bytes, slot: int, now: float) -> str | None:
    """What a token is if it may differ in a variant though it never does between runs of the original."""
    if stamps.is_stamp(tokens(line)[slot], line, now):
        return "date"
    if _MEMORY_UNIT.search(line) and labels.own_label(line, slot).says(labels.PEAK_MEMORY):
        return "memory use"
    return None


@dataclass(frozen=True)
class Occasional:
    """Lines that are printed by the clock. Any may be absent, but one seen before must say the same."""

    slots: tuple[int, ...] = ()
    known: Mapping[bytes, bytes] = field(default_factory=dict)
    """The lines seen, by their first token, which is usually the step."""

    def contradicted(self, line: bytes) -> bytes | None:
        found = tokens(line)
        known = self.known.get(found[0]) if found else None
        return known if known and any(tokens(known)[slot] != found[slot] for slot in self.slots) else None


@dataclass(frozen=True)
class Template:
    text: Text
    taken: float
    masks: Mapping[int, Mask] = field(default_factory=dict)
    occasional: Mapping[bytes, Occasional] = field(default_factory=dict)
    unordered: frozenset[bytes] = frozenset()
    spreads: Mapping[tuple[bytes, int], Tolerance] = field(default_factory=dict)
    """By the line's shape and the token's position."""
    luck: Tolerance | None = None

    def _excuses(self, line: bytes, other: bytes, slot: int) -> bool:
        first, second = tokens(line)[slot], tokens(other)[slot]
        tolerance = self.spreads.get((layout(line).shape, slot), self.luck)
        if tolerance and tolerance.admits(first, second):
            return True
        return bool(unasked_reason(line, slot, self.taken) and unasked_reason(other, slot, time.time()))

    def _agrees(self, line: bytes, other: bytes, mask: Mask | None) -> bool:
        ours, theirs = layout(line), layout(other)
        if ours.shape == theirs.shape:
            changed = set(compress(count(), map(ne, ours.tokens(line), theirs.tokens(other))))
            unmasked = changed if mask is None else changed - mask.keys()
            if not unmasked or all(self._excuses(line, other, slot) for slot in unmasked):
                return bool(changed) or mask is not None  # padding changes only along with a token
        return _HOST.search(line) is not None and without_host(line) == without_host(other)

    def _accepts(self, index: int, other: bytes, echoes: list[Echo]) -> bool:
        line, mask = self.text.lines[index], self.masks.get(index)
        if self._agrees(line, other, mask):
            return True
        slots = len(layout(line).spans)
        forms = echoed(line, echoes)
        return any(
            self._agrees(form, other, mask or {} if len(tokens(form)) == slots else {}) for form in forms
        )

    def _contrast(self, index: int, other: Text, other_index: int) -> str:
        wanted, got = self.text.printed(index), other.printed(other_index)
        at = next(compress(count(), map(ne, wanted, got)), min(len(wanted), len(got)))
        if shown(wanted, at) == shown(got, at):
            near = slice(max(0, at - 30), at + 30)
            ours, theirs = (repr(line[near])[1:] for line in (wanted, got))
            return f"{other.place(other_index)} has {theirs} where the original has {ours}"
        return (
            f"{other.place(other_index)} is '{shown(got, at)}' where the original has '{shown(wanted, at)}'"
        )

    def _absent(self, index: int) -> str:
        line = shown(self.text.printed(index))
        return f"{title(self.text.source)} lacks the original's line {self.text.line_number(index)}, '{line}'"

    def _surplus(self, other: Text, index: int) -> str:
        return f"{other.place(index)} is '{shown(other.printed(index))}', which the original does not have"

    def _judge_in_order(self, other: Text, echoes: list[Echo]) -> str | None:
        lines, others = self.text.lines, other.lines
        for index in differing(lines, others):
            if not self._accepts(index, others[index], echoes):
                return self._contrast(index, other, index)
        if len(lines) == len(others):
            return None
        return self._absent(len(others)) if len(lines) > len(others) else self._surplus(other, len(lines))

    def _is_free(self, shape: bytes) -> bool:
        return shape in self.unordered or (
            b"\0" in shape and bool(labels.WORKER.search(labels.spoken(shape)))
        )

    def _judge_by_shape(self, other: Text, echoes: list[Echo]) -> str | None:
        lines, others = self.text.lines, other.lines
        found = align(lines, others, self.occasional)
        for index, partner in found.pairs:
            if not self._accepts(index, others[partner], echoes):
                return self._contrast(index, other, partner)
        extra = []
        for index in found.extra:
            if (occasional := self.occasional.get(layout(others[index]).shape)) is None:
                extra.append(index)
            elif known := occasional.contradicted(others[index]):
                line = shown(other.printed(index))
                return f"{other.place(index)} is '{line}' where the original has '{shown(known)}'"
        missing = [index for index in found.missing if layout(lines[index]).shape not in self.occasional]
        for index, partner in zip(missing, extra, strict=False):
            if not self._accepts(index, others[partner], echoes):
                return self._contrast(index, other, partner)
        if len(missing) != len(extra):
            return (
                self._absent(missing[len(extra)])
                if missing[len(extra) :]
                else self._surplus(other, extra[len(missing)])
            )
        return self._judge_order(
            other, found.moved, [*(lines[at] for at in missing), *(others[at] for at in extra)]
        )

    def _judge_order(
        self, other: Text, moved: Mapping[bytes, tuple[int, int]], reworded: list[bytes]
    ) -> str | None:
        lines, others = self.text.lines, other.lines
        free = {shape for shape in moved if self._is_free(shape)}
        if len(free) == len(moved):
            return None
        aside = free | set(self.occasional) | {layout(line).shape for line in reworded}
        shuffled = (
            place
            for shape, place in moved.items()
            if shape not in free and layout(lines[place[0]]).shape == layout(others[place[1]]).shape
        )
        place = next(shuffled, None) or out_of_order(lines, others, aside)
        return self._contrast(place[0], other, place[1]) if place else None

    def judge(self, other: Text, echoes: list[Echo]) -> str | None:
        if other.compared == self.text.compared:
            return None
        complaint = self._judge_in_order(other, echoes)
        if complaint and (self.occasional or self.unordered):
            return self._judge_by_shape(other, echoes)
        # Threads and ranks print in any order, even if they kept to one while the original was studied.
        if complaint and labels.WORKER.search(complaint.lower()) and not self._judge_by_shape(other, echoes):
            return None
        return complaint
