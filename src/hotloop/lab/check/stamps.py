"""Tells a date that says when a program was built or run from one that is its result."""

import re
from datetime import UTC, datetime

from hotloop.lab.check.tokens import DATE, number, seconds, tokens

_DAY = 86400
_MONTHS = (b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec")
_TIME_OF_DAY = re.compile(rb"(\d\d?: ?\d\d?: ?\d\d?)([.,]\d+)?( ?[ap]m)?( ?[-+a-z][\w:]*)?", re.IGNORECASE)
_BUILT = re.compile(rb"\b(built|build|compiled?|compilation|linked)\b", re.IGNORECASE)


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


def is_recent(token: bytes, now: float) -> bool:
    """Whether a token is today's or yesterday's date, a time in the last half hour, or a Unix time near now."""
    if len(token) > 60:
        return False
    if clock := _TIME_OF_DAY.fullmatch(token):
        shown, turn = seconds(clock[1]) or 0, _DAY // 2 if clock[3] else _DAY
        return any(
            (at.hour * 3600 + at.minute * 60 + at.second - shown) % turn < 1800 for at in _moments(now)
        )
    if is_date(token):
        return any(_names_day(token, day) for back in (0, _DAY) for day in _moments(now - back))
    return any(abs(number(token) / scale - now) < _DAY for scale in (1, 1e3, 1e6, 1e9))


def is_stamp(token: bytes, line: bytes, now: float) -> bool:
    """Whether a token has a date's shape, and its line shows that it dates the build or the run."""
    if not is_date(token):
        return False
    if _BUILT.search(line) or is_recent(token, now):
        return True
    is_time_of_day = _TIME_OF_DAY.fullmatch(token) is not None
    return is_time_of_day and any(is_date(other) and is_recent(other, now) for other in tokens(line))


def is_this_year(token: bytes, now: float) -> bool:
    return token == str(_moments(now)[0].year).encode()
