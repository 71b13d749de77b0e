"""Pairs the files of two runs, whose names may hold a date, a process id or a knob's value."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.lab.check.capture.pattern_sources import decoded, encoded
from hotloop.lab.check.capture.snapshot import Snapshot
from hotloop.lab.check.capture.tokens import layout, tokens
from hotloop.lab.check.compare.knob_echoes import Echo, echoed
from hotloop.lab.check.masks import dates


@dataclass(frozen=True)
class Pairing:
    partners: dict[str, str]
    missing: list[str]
    extra: list[str]


def _parted(name: str) -> bytes:
    """In a name a dot parts two numbers, and is no decimal point."""
    return encoded(name).replace(b".", b"_")


def _is_pid(token: bytes, run: Snapshot) -> bool:
    digits = token.lstrip(b"-")
    return digits.isdigit() and int(digits) in run.record.pids


def _is_dated(token: bytes, run: Snapshot) -> bool:
    return dates.is_now(token.lstrip(b"-"), run.record.ended, run.record.seconds)


def _is_renamed(name: str, other_name: str, original: Snapshot, other: Snapshot) -> bool:
    one, two = _parted(name), _parted(other_name)
    if layout(one).shape != layout(two).shape:
        return False
    is_dated = False
    for first, second in zip(tokens(one), tokens(two), strict=True):
        # The hours, minutes and seconds may follow a date as tokens of their own.
        is_dated = _is_dated(first, original) or (is_dated and len(first.lstrip(b"-")) in (2, 4, 6))
        if first != second and not is_dated and not (_is_pid(first, original) and _is_pid(second, other)):
            return False
    return True


def is_dated(name: str, run: Snapshot) -> bool:
    return any(_is_dated(token, run) for token in tokens(_parted(name)))


def pair_names(original: Snapshot, other: Snapshot, echoes: Sequence[Echo] = ()) -> Pairing:
    # Dated files pair in order, since one run's second file may be named as another's first.
    partners = {
        name: name for name in original.contents if name in other.contents and not is_dated(name, original)
    }
    extra = [name for name in other.contents if name not in partners]
    missing = []
    for name in (name for name in original.contents if name not in partners):
        forms = [name, *map(decoded, echoed(encoded(name), list(echoes), is_name=True))]
        fitting = (found for found in extra for form in forms if _is_renamed(form, found, original, other))
        if (partner := next(fitting, None)) is None:
            missing.append(name)
        else:
            partners[name] = partner
            extra.remove(partner)
    return Pairing(partners, missing, extra)


def as_glob(name: str) -> str:
    """A name with a star for each number."""
    raw = encoded(name)
    for start, end in reversed(layout(_parted(name)).spans):
        raw = raw[:start] + b"*" + raw[end:]
    return decoded(raw)
