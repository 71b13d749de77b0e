"""Splits a line of output into tokens (numbers, durations and dates) and the shape that is left."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

_MONTH = (
    rb"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    rb"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = rb"(?:\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? +)"
_ZONE = rb"(?: ?[ap]m\b)?(?:z\b| ?[-+]\d\d:?\d\d\b| (?-i:UTC|[A-Z]{1,3}[SDEM]T)\b)?"
_CLOCK = rb"\d{1,2}:[ \d]?\d:[ \d]?\d(?:[.,]\d+)?(?!\d)" + _ZONE
_DAY = (
    rb"(?:\d{4}[-/.:_][ \d]?\d[-/.:_][ \d]?\d|\d\d?[-/][ \d]?\d[-/](?:\d{4}|\d\d)|\d\d?\.\d\d?\.\d{4}"
    rb"|\d\d?[- ]*"
    + _MONTH
    + rb"[-, ]*(?:\d{4}|\d\d(?!:))|(?<![a-z])"
    + _MONTH
    + rb"[- ]+\d\d?(?:,? +\d{4})?)(?!\d)"
)
_HOUR = rb"(?:" + _CLOCK + rb"|\d\d?:\d\d(?!\d)" + _ZONE + rb"|(?<=[-_t])\d\d[-_.]?\d\d[-_.]?\d\d(?!\d))"
_DATE = (
    _WEEKDAY + rb"?" + _DAY + rb"(?:(?:[-_t]|,? +(?:at +)?)" + _HOUR + rb"(?: \d{4}\b(?!\.\d))?)?"
    rb"|\d{8}[-_t]\d{6}(?!\d)|" + _CLOCK + rb"|\d+:\d\d(?:\.\d+)?(?![\d.])"
)
_DECIMAL = rb"(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+|(?<=\d{4})(?<!\D\d{4})[-+]\d{3}(?![\d.]))?"
NUMBER = re.compile(
    rb"0x[0-9a-f]+(?:\.[0-9a-f]*)?(?:p[-+]?\d+)?|(?:(?<![a-z_])[-+])?" + _DECIMAL
    + rb"|[-+]?(?<![a-z])(?:nan|inf(?:inity)?)(?![a-z])|\*{2,}",
    re.IGNORECASE,
)  # fmt: skip
_SECONDS_IN = {
    name.encode(): seconds
    for names, seconds in (
        ("ns nsec nanosecond nanoseconds", 1e-9),
        ("us µs μs usec usecs microsecond microseconds", 1e-6),
        ("ms msec msecs millisecond milliseconds", 1e-3),
        ("s sec secs second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hr hrs hour hours", 3600.0),
    )
    for name in names.split()
}
_UNIT = rb"(?:" + b"|".join(sorted(_SECONDS_IN, key=lambda name: -len(name))) + rb")(?![a-z/_]| *[:=])"
# A unit is part of its token, since programs switch from `950 ms` to `1.2 s` to `1m 3s`.
_DURATION = rb"(?:\d+ ?(?:h|hrs?|hours?|m|mins?|minutes?),? *(?=\d))*(?:" + NUMBER.pattern + rb") *" + _UNIT
_AMOUNT = rb"(?:" + NUMBER.pattern + rb") *[kmgt]?(?:i?b(?:ytes)?(?:/s(?:ec)?)?|flop/?s)(?![a-z0-9])"
DATE = re.compile(_DATE, re.IGNORECASE)
_TOKEN = re.compile(b"|".join((_DATE, _DURATION, _AMOUNT, NUMBER.pattern)), re.IGNORECASE)
_DURATION_PART = re.compile(rb"(" + _DECIMAL + rb") *(" + _UNIT + rb")", re.IGNORECASE)
_LEADING = re.compile(rb"\d+ ?(?:h|hrs?|hours?|m|mins?|minutes?)(?=,? *\d)", re.IGNORECASE)
_TRAILING = re.compile(rb":[ \d]?\d:[ \d]?\d(?:\.\d+)?((?:,\d+)?(?: ?[-+]\d\d:?\d\d)?)$")
_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_FILLER = b" \t."
SLOT = b"\0"


@dataclass(frozen=True, eq=False)
class Layout:
    """What all lines that differ only in their digits have in common."""

    shape: bytes
    """The line without spaces and dots, with SLOT for each token."""
    spans: tuple[tuple[int, int], ...]
    tokens: Callable[[bytes], tuple[bytes, ...]]


@lru_cache(maxsize=1 << 16)
def _layout(zeroed: bytes) -> Layout:
    spans = tuple(found.span() for found in _TOKEN.finditer(zeroed))
    edges = [0, *(edge for span in spans for edge in span), len(zeroed)]
    shape = SLOT.join(zeroed[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    slices = [slice(*span) for span in spans]
    tokens = itemgetter(*slices) if len(slices) > 1 else lambda line: tuple(line[part] for part in slices)
    return Layout(shape.translate(None, _FILLER), spans, tokens)


def layout(line: bytes) -> Layout:
    return _layout(line.translate(_ZEROED))


def tokens(line: bytes) -> tuple[bytes, ...]:
    return layout(line).tokens(line)


def number(token: bytes) -> float:
    """The number that a token starts with, in C's or Fortran's notation. NaN if there is none."""
    with suppress(ValueError):
        return float(token)
    found = NUMBER.match(token)
    text = found[0].lower().decode() if found else ""
    try:
        if text.startswith("0x"):
            return float.fromhex(text)
        return float(re.sub(r"(?<=\d)(?=[-+])|d", "e", text))
    except (ValueError, OverflowError):
        return math.nan


def unit(token: bytes) -> bytes:
    """What follows the number in a token."""
    found = NUMBER.match(token)
    return token[found.end() :].strip() if found else token


def seconds(token: bytes) -> float | None:
    """The length of a duration that carries its unit, or of `H:M:S`."""
    if re.fullmatch(rb"\d+(: ?\d+){1,2}(\.\d+)?", token):
        return sum(float(part) * 60.0**power for power, part in enumerate(reversed(token.split(b":"))))
    parts = _DURATION_PART.findall(token)
    return sum(number(amount) * _SECONDS_IN[name.lower()] for amount, name in parts) if parts else None


def last_place(token: bytes) -> float:
    """What 1 in the last digit of the token's number is worth."""
    found = re.match(rb"[-+]?\d*\.?(\d*)(?:[eEdD]?([-+]\d{1,3})|[eEdD](\d{1,3}))?", token)
    return 10.0 ** min(int(found[2] or found[3] or 0) - len(found[1]), 300) if found else 0.0


@lru_cache(maxsize=1 << 16)
def quantity(token: bytes) -> tuple[float, float]:
    """A token's value and what its last digit is worth, such that tokens in different units compare."""
    if (length := seconds(token)) is not None:
        amount, name = (_DURATION_PART.findall(token) or [(token.rpartition(b":")[2].strip(), b"s")])[-1]
        return -length if token.startswith(b"-") else length, last_place(amount) * _SECONDS_IN[name.lower()]
    scale = 1000.0 ** (b"kmgt".find(unit(token)[:1].lower() or b"?") + 1)
    return number(token) * scale, last_place(token) * scale


def steady_parts(readings: Sequence[bytes]) -> tuple[bytes, bytes]:
    """The minutes before a duration, and the fraction or zone after a date, where they are the same in all readings.
    They are then numbers of their own, as in `depth 16 m  0.08 s` or `04:19:29,160 steps`."""
    first = readings[0]
    leading, trailing = _LEADING.match(first), _TRAILING.search(first)
    start, end = leading[0] if leading else b"", trailing[1] if trailing else b""
    return (
        start if all(token.startswith(start) for token in readings) else b"",
        end if all(token.endswith(end) for token in readings) else b"",
    )


def has_fraction(token: bytes) -> bool:
    return re.match(rb"[-+]?(\d*\.|\d+[eEdD][-+]?\d)", token) is not None


def significant_digits(token: bytes) -> int:
    mantissa = re.match(rb"[-+]?([\d.]*)", token)
    return len(mantissa[1].replace(b".", b"").lstrip(b"0")) if mantissa else 0


def spoken(text: bytes) -> str:
    """Text as lower-case words: `blockSize_x` is `block size x`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", text.decode(errors="replace")).lower()


def shown(line: bytes, around: int = 0) -> str:
    """A line for a message: printable, and cut to the part `around` an offset."""
    start = max(0, around - 80) if len(line) > 160 else 0
    text = line[start : start + 160].decode(errors="replace").strip()
    text = "".join(letter if letter.isprintable() else " " if letter == "\t" else "?" for letter in text)
    return ("…" if start else "") + text + ("…" if len(line) > start + 160 else "")
