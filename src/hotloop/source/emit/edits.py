"""Edits as data, and the one place that applies them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Replaces bytes [start, end) of the original."""

    start: int
    end: int
    text: bytes

    def collides(self, other: "Edit") -> bool:
        return self != other and self.start < other.end and other.start < self.end


def edit(start: int, end: int, text: str) -> Edit:
    """The emitter reads files as Latin-1, which keeps every byte and every offset whatever the encoding."""
    return Edit(start, end, text.encode("latin-1"))


def apply_edits(text: bytes, edits: Iterable[Edit]) -> bytes:
    """Equal edits count once. Insertions at one place keep their order."""
    pieces, done = [], 0
    for it in sorted(dict.fromkeys(edits), key=lambda it: (it.start, it.end)):
        if it.start < done:
            raise ValueError(f"edits overlap at byte {it.start}")
        pieces += [text[done : it.start], it.text]
        done = it.end
    return b"".join([*pieces, text[done:]])
