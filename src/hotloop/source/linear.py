"""Loop bounds as sums of pieces of text, so that new bounds keep the macros and names of the old."""

from __future__ import annotations

import re
from dataclasses import dataclass

_TOKEN = re.compile(r"->|::|\d[\w.]*|\w+|\s+|.")
_BINDS_LOOSELY = set("<>=?&|^,!")


@dataclass(frozen=True)
class Linear:
    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0

    @staticmethod
    def parse(text: str) -> Linear:
        """Split at the outermost + and -. Everything else stays as it is written."""
        pieces: list[tuple[int, str]] = [(1, "")]
        depth = 0
        for token in _TOKEN.findall(text.strip()):
            depth += (token in "([") - (token in ")]")
            sign, piece = pieces[-1]
            if depth == 0 and token in _BINDS_LOOSELY:
                return Linear(((f"({text.strip()})", 1),))
            if depth == 0 and token in "+-" and not piece.strip():
                pieces[-1] = -sign if token == "-" else sign, ""
            elif depth == 0 and token in "+-" and piece.rstrip()[-1] not in "*/%":
                pieces.append((-1 if token == "-" else 1, ""))
            else:
                pieces[-1] = sign, piece + token
        total = Linear()
        for sign, piece in pieces:
            word = piece.strip()
            plain = re.fullmatch(r"0|[1-9]\d*", word)
            total += Linear((), sign * int(word)) if plain else Linear(((word, sign),))
        return total

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        sums = dict(self.terms)
        for word, factor in other.terms:
            sums[word] = sums.get(word, 0) + factor
        return Linear(tuple(term for term in sums.items() if term[1]), self.constant + other.constant)

    def __neg__(self) -> Linear:
        return Linear(tuple((word, -factor) for word, factor in self.terms), -self.constant)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    def factor_of(self, word: str) -> int:
        return dict(self.terms).get(word, 0)

    def with_value(self, word: str, value: Linear) -> Linear:
        """For a word whose factor is 1."""
        return self - Linear(((word, 1),)) + value

    def text(self, gap: str = " ") -> str:
        """`gap` goes on both sides of each operator."""
        pieces = [(f < 0, word if abs(f) == 1 else f"{abs(f)}{gap}*{gap}({word})") for word, f in self.terms]
        if self.constant or not pieces:
            pieces.append((self.constant < 0, str(abs(self.constant))))
        if pieces[0][0]:
            pieces.sort(key=lambda piece: piece[0])
        first = "-" * pieces[0][0] + pieces[0][1]
        return first + "".join(f"{gap}{'-' if minus else '+'}{gap}{word}" for minus, word in pieces[1:])


@dataclass(frozen=True)
class Range:
    """`index` goes up from the greatest of `lower` to the least of `upper`, both included."""

    index: str
    lower: tuple[Linear, ...]
    upper: tuple[Linear, ...]

    @property
    def trips(self) -> int | None:
        """Known only where the text itself shows it, whatever the macros and variables in it hold."""
        if len(self.lower) == len(self.upper) == 1 and not (width := self.upper[0] - self.lower[0]).terms:
            return width.constant + 1
        return None
