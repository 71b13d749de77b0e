"""Compares another run's text with the original's."""

import math
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

from hotloop.lab.check.calibration.conditions import Suspect
from hotloop.lab.check.capture.pattern_sources import title
from hotloop.lab.check.capture.snapshot import OutputText
from hotloop.lab.check.capture.tokens import (
    has_fraction,
    last_place,
    layout,
    number,
    shown,
    significant_digits,
    tokens,
    unit,
)
from hotloop.lab.check.compare.alignment import align, differing, out_of_order
from hotloop.lab.check.compare.knob_echoes import Echo, echoed
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.masks.occasional_lines import Occasional
from hotloop.lab.check.masks.rounding import LARGEST_NOISE, NOISE_MARGIN, Margin, Place
from hotloop.lab.check.masks.stamps import may_be_stamp
from hotloop.lab.check.masks.study import Mask

_STRADDLING = 1000
"""A last digit may flip if it is worth at most so many tolerances. A coarser one would do so too rarely."""


def _keeps(token: bytes, start: bytes, end: bytes) -> bool:
    return token.startswith(start) and token.endswith(end)


@dataclass(frozen=True)
class Mismatch:
    message: str
    suspects: Suspect = Suspect.NOTHING


@dataclass(frozen=True)
class TextComparison:
    template: Template
    other: OutputText
    echoes: list[Echo]
    margin: Margin | None

    def _is_within(self, margin: Margin, place: Place, first: bytes, second: bytes) -> bool:
        size, gap = abs(number(first)), abs(number(first) - number(second))
        if (
            not (has_fraction(first) or has_fraction(second))
            or unit(first) != unit(second)
            or not gap < math.inf
        ):
            return False
        moved = self.template.movements.tokens.get(place, 0.0)
        if self.template.movements.is_noise(place, size):
            return gap <= NOISE_MARGIN * max(size, moved)
        if gap > margin.rtol * size and moved:
            # Near a zero of a field, or late in a list of residuals, a number has the error of larger ones.
            column = layout(self.template.text.lines[place[0]]).shape, place[1]
            size = max(size, min(moved / margin.rtol, self.template.column_sizes.get(column, 0.0)))
        digit = min(last_place(first), last_place(second))
        certain = max(0.0, gap - 1.001 * digit) if moved or digit <= _STRADDLING * margin.rtol * size else gap
        if certain > margin.rtol * size:
            return False
        margin.in_text = max(margin.in_text, gap / size if size else 0.0)
        margin.certain = max(margin.certain, certain / size if size else 0.0)
        return True

    def _strays(
        self, index: int, line: bytes, other: bytes, mask: Container[int]
    ) -> Iterator[tuple[bytes, bytes]]:
        """The tokens that differ by more than is allowed, in two lines of one shape."""
        template, ours, theirs = self.template, tokens(line), tokens(other)
        for slot in compress(count(), map(ne, ours, theirs)):
            pair, spread = (ours[slot], theirs[slot]), template.spreads.get((layout(line).shape, slot))
            if not (
                (slot in mask and _keeps(pair[1], *template.steady.get((index, slot), (b"", b""))))
                or (self.margin and self._is_within(self.margin, (index, slot), *pair))
                or ((tolerance := spread or template.luck) and tolerance.admits(*pair))
            ):
                yield pair

    def _agrees(self, index: int, line: bytes, other: bytes, mask: Mask | None) -> bool:
        if layout(line).shape != layout(other).shape or any(self._strays(index, line, other, mask or {})):
            return False
        return mask is not None or tokens(line) != tokens(other)  # padding changes only along with a token

    def _accepts(self, index: int, other: bytes) -> bool:
        line, mask = self.template.text.lines[index], self.template.masks.get(index)
        if stamp := self.template.stamps.get(index) or (self.margin and self.template.digests.get(index)):
            other, mask = stamp.undone(other), mask or {}
        if self._agrees(index, line, other, mask):
            return True
        slots = len(layout(line).spans)
        return any(
            self._agrees(index, form, other, mask or {} if len(tokens(form)) == slots else {})
            for form in echoed(line, self.echoes)
        )

    def _suspects(self, index: int, other: bytes) -> Suspect:
        line = self.template.text.lines[index]
        suspects = Suspect.BUILD | Suspect.ROUNDING if may_be_stamp(line) else Suspect.NOTHING
        if layout(line).shape != layout(other).shape:
            return suspects | Suspect.BUILD | Suspect.SPEED
        strays = list(self._strays(index, line, other, self.template.masks.get(index, {})))
        if all(significant_digits(first) <= 3 for first, _ in strays):
            suspects |= Suspect.HIDDEN_CLOCK
        if all(
            (has_fraction(one) or has_fraction(two))
            and abs(number(one) - number(two)) < max(LARGEST_NOISE, 2 * last_place(one))
            for one, two in strays
        ):
            suspects |= Suspect.ROUNDING
        return suspects

    def _contrast(self, index: int, other_index: int) -> Mismatch:
        wanted, got = self.template.text.printed(index), self.other.printed(other_index)
        at = next(compress(count(), map(ne, wanted, got)), min(len(wanted), len(got)))
        contrast = f"is '{shown(got, at)}' where the original has '{shown(wanted, at)}'"
        if shown(wanted, at) == shown(got, at):
            ours, theirs = (repr(line[max(0, at - 30) : at + 30])[1:] for line in (wanted, got))
            contrast = f"has {theirs} where the original has {ours}"
        suspects = self._suspects(index, self.other.lines[other_index])
        return Mismatch(f"{self.other.place(other_index)} {contrast}", suspects)

    def _absent(self, index: int) -> Mismatch:
        text = self.template.text
        line = f"line {text.line_number(index)}, '{shown(text.printed(index))}'"
        return Mismatch(f"{title(text.source)} lacks the original's {line}", Suspect.SPEED)

    def _surplus(self, index: int) -> Mismatch:
        message = f"{self.other.place(index)} is '{shown(self.other.printed(index))}', which the original does not have"
        return Mismatch(message, Suspect.BUILD | Suspect.SPEED)

    def _in_order(self) -> Mismatch | None:
        lines, others = self.template.text.lines, self.other.lines
        for index in differing(lines, others):
            if not self._accepts(index, others[index]):
                return self._contrast(index, index)
        if len(lines) == len(others):
            return None
        return self._absent(len(others)) if len(lines) > len(others) else self._surplus(len(lines))

    def _by_shape(self) -> Mismatch | None:
        lines, others, occasional = self.template.text.lines, self.other.lines, self.template.occasional
        found = align(lines, others, occasional)
        for index, partner in found.pairs:
            if not self._accepts(index, others[partner]):
                return self._contrast(index, partner)
        extra = []
        for index in found.extra:
            if (rule := occasional.get(layout(others[index]).shape)) is None:
                extra.append(index)
            elif (known := rule.contradicted(others[index])) and not self._is_close(
                rule, known, others[index]
            ):
                line = shown(self.other.printed(index))
                return Mismatch(
                    f"{self.other.place(index)} is '{line}' where the original has '{shown(known)}'"
                )
        for shape, rule in occasional.items():
            if rule.last is not None and rule.key is not None:
                ending = next((line for line in reversed(others) if layout(line).shape == shape), None)
                if ending is None or tokens(ending)[rule.key] != tokens(lines[rule.last])[rule.key]:
                    return self._absent(rule.last)
        missing = [index for index in found.missing if layout(lines[index]).shape not in occasional]
        for index, partner in zip(missing, extra, strict=False):
            if not self._accepts(index, others[partner]):
                return self._contrast(index, partner)
        if len(missing) != len(extra):
            return (
                self._absent(missing[len(extra)])
                if missing[len(extra) :]
                else self._surplus(extra[len(missing)])
            )
        return self._order(found.moved, [*(lines[at] for at in missing), *(others[at] for at in extra)])

    def _is_close(self, rule: Occasional, known: bytes, line: bytes) -> bool:
        mask = set(range(len(tokens(line)))).difference(rule.slots)
        return not any(self._strays(-1, known, line, mask))

    def _order(self, moved: Mapping[bytes, tuple[int, int]], reworded: list[bytes]) -> Mismatch | None:
        lines, others = self.template.text.lines, self.other.lines
        free = moved.keys() & (self.template.unordered | self.template.workers)
        if len(free) == len(moved):
            return None
        aside = free | set(self.template.occasional) | {layout(line).shape for line in reworded}
        shuffled = (
            place
            for shape, place in moved.items()
            if shape not in free and layout(lines[place[0]]).shape == layout(others[place[1]]).shape
        )
        place = next(shuffled, None) or out_of_order(lines, others, aside)
        return self._contrast(*place) if place else None

    def difference(self) -> Mismatch | None:
        if self.other.compared == self.template.text.compared or not (found := self._in_order()):
            return None
        if self.template.occasional or self.template.unordered:
            return self._by_shape()
        return None if self.template.workers and not self._by_shape() else found
