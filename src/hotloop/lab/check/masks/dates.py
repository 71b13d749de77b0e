"""Tells a date that says when a program ran from one that is its result."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from hotloop.lab.check.capture.tokens import DATE, number

_DAY = 86400
_SLACK = 90
_MONTHS = (b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec")
_TIME_OF_DAY = re.compile(
    rb"(\d\d?): ?(\d\d?)(?:: ?\d\d?(?:[.,]\d+)?)?( ?[ap]m)?( ?[-+a-z][\w:]*)?", re.IGNORECASE
)


def _moments(now: float) -> list[datetime]:
    return [datetime.fromtimestamp(now, zone) for zone in (None, UTC)]


def is_date(token: bytes) -> bool:
    return DATE.fullmatch(token) is not None or re.fullmatch(rb"20\d{6}(\d{4}|\d{6})?", token) is not None


def _names_day(token: bytes, day: datetime) -> bool:
    if token.startswith(day.strftime("%Y%m%d").encode()):
        return True
    fields = [int(field) for field in re.findall(rb"\d+", re.sub(rb"[ T]\d\d?:\d\d(:\d\d)?", b" ", token))]
    if _MONTHS[day.month - 1] in token.lower():
        return fields[:1] == [day.day] and all(field == day.year for field in fields[1:2] if field > 99)
    return any(
        sorted(fields[:3]) == sorted((year, day.month, day.day)) for year in (day.year, day.year % 100)
    )


def is_now(token: bytes, ended: float, seconds: float) -> bool:
    """Whether a token is the date, the time of day or the Unix time of a run of this length."""
    span = seconds + _SLACK
    if len(token) > 60:
        return False
    if clock := _TIME_OF_DAY.fullmatch(
        re.sub(rb"^(\d\d)(\d\d)\d\d\.\d{3}$", rb"\1:\2", token)
    ):  # or hhmmss.sss
        shown, turn = int(clock[1]) * 3600 + int(clock[2]) * 60, _DAY // 2 if clock[3] else _DAY
        return any((at.hour * 3600 + at.minute * 60 - shown) % turn < span for at in _moments(ended))
    if is_date(token):
        return any(_names_day(token, day) for back in (0, span) for day in _moments(ended - back))
    return any(-2 < ended - number(token) / scale < span for scale in (1, 1e3, 1e6, 1e9))


def pieces(line: Sequence[bytes], ended: float, seconds: float) -> Iterator[int]:
    """The positions of tokens that spell out the moment of a run, as in `2026 12 31 at 03 00 13`."""
    moments = [at for back in range(0, int(seconds) + _SLACK, 30) for at in _moments(ended - back)]
    fields = {field for at in moments for field in (at.month, at.day, at.hour, at.hour % 12 or 12, at.minute)}
    fields.add(time.localtime(ended).tm_gmtoff // 60)  # Fortran's date_and_time puts it before the hour
    values = [int(token) if re.fullmatch(rb"-?\d{1,4}", token) else None for token in line]
    for year in (slot for slot, value in enumerate(values) if value in {at.year for at in moments}):
        start, end = year, year + 1
        while start > max(0, year - 2) and values[start - 1] in fields:
            start -= 1
        while end < min(len(values), start + 6) and values[end] in fields:
            end += 1
        if end - start >= 5:  # seconds and milliseconds could be anything
            end += next((more for more in (0, 1) if values[end + more : end + more + 1] in ([], [None])), 2)
        if end - start >= 3:
            yield from range(start, end)
