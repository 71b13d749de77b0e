"""The original's text, with what may differ in it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hotloop.lab.check.capture.snapshot import OutputText
from hotloop.lab.check.capture.tokens import (
    has_fraction,
    last_place,
    layout,
    number,
    spoken,
    tokens,
)
from hotloop.lab.check.compare.bits import PrintedNumbers
from hotloop.lab.check.masks.occasional_lines import Occasional
from hotloop.lab.check.masks.rounding import Movements, Place
from hotloop.lab.check.masks.spread import Tolerance
from hotloop.lab.check.masks.stamps import Stamp
from hotloop.lab.check.masks.study import Mask

_WORKER = re.compile(r"thread|rank|proc|task|worker|(?<![a-z])(?:pe|tid|image)(?![a-z])")
_MOST_SEARCHED = 100_000


def _counts_workers(column: Sequence[bytes]) -> bool:
    ids = {*column}
    return len(ids) > 1 and any(ids == {b"%d" % (first + at) for at in range(len(ids))} for first in (0, 1))


@dataclass(frozen=True)
class Template:
    text: OutputText
    masks: Mapping[int, Mask] = field(default_factory=dict)
    stamps: Mapping[int, Stamp] = field(default_factory=dict)
    occasional: Mapping[bytes, Occasional] = field(default_factory=dict)
    unordered: frozenset[bytes] = frozenset()
    has_threads: bool = False
    steady: Mapping[Place, tuple[bytes, bytes]] = field(default_factory=dict)
    """How a masked token must still start and end."""
    spreads: Mapping[tuple[bytes, int], Tolerance] = field(default_factory=dict)
    """By the line's shape and the token's position."""
    luck: Tolerance | None = None
    movements: Movements = field(default_factory=Movements)
    digests: Mapping[int, Stamp] = field(default_factory=dict)
    """These hold only under a tolerance."""

    def compared_tokens(self, index: int) -> Iterator[tuple[int, bytes]]:
        line, mask = self.text.lines[index], self.masks.get(index, {})
        if rule := self.occasional.get(layout(line).shape):
            yield from ((slot, tokens(line)[slot]) for slot in rule.slots if index == rule.last)
        elif index not in self.stamps:
            yield from ((slot, token) for slot, token in enumerate(tokens(line)) if slot not in mask)

    @cached_property
    def workers(self) -> frozenset[bytes]:
        """The shapes of lines that each thread prints with its number. They may come in any order, even if they
        kept to one while the original was studied."""
        rows = defaultdict(list)
        for line in self.text.lines[:_MOST_SEARCHED] if self.has_threads else ():
            if _WORKER.search(spoken(layout(line).shape)):
                rows[layout(line).shape].append(tokens(line))
        return frozenset(shape for shape in rows if any(map(_counts_workers, zip(*rows[shape], strict=True))))

    def _printed(self, places: Iterable[Place]) -> PrintedNumbers:
        found = [(index, tokens(self.text.lines[index])[slot]) for index, slot in places]
        # `%g` prints 1.0000001 as `1`. A count of one digit is not taken for a number that `%.0f` rounded.
        reaches = [
            0.5001 * (last_place(token) if has_fraction(token) or token[1:] else 1e-4) for _, token in found
        ]
        indexes = np.array([index for index, _ in found], np.intp)
        return PrintedNumbers(np.array([number(token) for _, token in found]), np.array(reaches), indexes)

    @cached_property
    def numbers(self) -> PrintedNumbers:
        return self._printed(
            (index, slot)
            for index, line in enumerate(self.text.lines)
            for slot, _ in self.compared_tokens(index)
            if (layout(line).shape, slot) not in self.spreads
        )

    @cached_property
    def noise_places(self) -> list[Place]:
        return [
            (index, slot)
            for index, slot in self.movements.tokens
            if self.movements.is_noise((index, slot), abs(number(tokens(self.text.lines[index])[slot])))
        ]

    @cached_property
    def noise(self) -> PrintedNumbers:
        return self._printed(self.noise_places)

    @cached_property
    def column_sizes(self) -> Mapping[tuple[bytes, int], float]:
        """The largest magnitude at each position of each shape of line."""
        sizes: dict[tuple[bytes, int], float] = {}
        for line in self.text.lines:
            for slot, token in enumerate(tokens(line)):
                if sizes.get(column := (layout(line).shape, slot), 0.0) < abs(number(token)) < math.inf:
                    sizes[column] = abs(number(token))
        return sizes
