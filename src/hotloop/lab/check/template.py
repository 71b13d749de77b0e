"""The original's text, with what may differ in it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hotloop.lab.check.bits import PrintedNumbers
from hotloop.lab.check.occasional import Occasional
from hotloop.lab.check.rounding import Place, is_noise
from hotloop.lab.check.snapshot import Text
from hotloop.lab.check.spread import Tolerance
from hotloop.lab.check.stamps import Stamp
from hotloop.lab.check.study import Mask
from hotloop.lab.check.tokens import (
    has_fraction,
    last_place,
    layout,
    number,
    tokens,
)


@dataclass(frozen=True)
class Template:
    text: Text
    masks: Mapping[int, Mask] = field(default_factory=dict)
    stamps: Mapping[int, Stamp] = field(default_factory=dict)
    occasional: Mapping[bytes, Occasional] = field(default_factory=dict)
    unordered: frozenset[bytes] = frozenset()
    spreads: Mapping[tuple[bytes, int], Tolerance] = field(default_factory=dict)
    """By the line's shape and the token's position."""
    luck: Tolerance | None = None
    movements: Mapping[Place, float] = field(default_factory=dict)

    def compared_tokens(self, index: int) -> Iterator[tuple[int, bytes]]:
        line, mask = self.text.lines[index], self.masks.get(index, {})
        if layout(line).shape not in self.occasional and index not in self.stamps:
            yield from ((slot, token) for slot, token in enumerate(tokens(line)) if slot not in mask)

    def is_noise(self, place: Place, token: bytes) -> bool:
        return is_noise(abs(number(token)), self.movements.get(place, 0.0))

    def numbers(self, with_noise: bool) -> PrintedNumbers:
        found, is_noisy = self._numbers
        kept = slice(None) if with_noise else ~is_noisy
        return PrintedNumbers(found.values[kept], found.reaches[kept], found.indexes[kept])

    @cached_property
    def _numbers(self) -> tuple[PrintedNumbers, np.typing.NDArray[np.bool_]]:
        rows = [
            # `%g` prints 1.0000001 as `1`.
            (
                number(token),
                last_place(token) if has_fraction(token) else 1e-4,
                index,
                self.is_noise((index, slot), token),
            )
            for index, line in enumerate(self.text.lines)
            for slot, token in self.compared_tokens(index)
            if (layout(line).shape, slot) not in self.spreads
        ]
        values, places, indexes, is_noisy = np.array(rows, np.float64).reshape(-1, 4).T
        return PrintedNumbers(values, 0.5001 * places, indexes.astype(np.intp)), is_noisy > 0

    @cached_property
    def column_sizes(self) -> Mapping[tuple[bytes, int], float]:
        """The largest magnitude at each position of each shape of line."""
        sizes: dict[tuple[bytes, int], float] = {}
        for line in self.text.lines:
            for slot, token in enumerate(tokens(line)):
                if sizes.get(column := (layout(line).shape, slot), 0.0) < abs(number(token)) < math.inf:
                    sizes[column] = abs(number(token))
        return sizes
