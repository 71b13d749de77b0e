"""Extra-P's text format: lines of PARAMETER, POINTS, REGION, METRIC and DATA."""

import math
import re
from collections.abc import Iterator

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import TIME, MeasuredValue, setting
from hotloop.results.modelling.models import TOTAL, Point

_KEYWORDS = ("PARAMETER", "POINTS", "REGION", "METRIC", "DATA")
_NO_NUMBER = frozenset(["na", "n/a", "-", "null", "none"])


def read_text(name: str, text: str) -> Iterator[MeasuredValue]:
    parameters: list[str] = []
    points: list[Point] = []
    region, metric, block = TOTAL, TIME, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        place = f"{name}:{number}"
        word, rest = (*line.strip().split(None, 1), "", "")[:2]
        keyword = word.upper()
        if not word or word.startswith("#"):
            continue
        if keyword in ("PARAMETER", "PARAMETERS"):
            parameters += rest.partition("#")[0].split()
            if points or len(set(parameters)) < len(parameters):
                raise InputError(f"{place}: name each parameter once, and before the first POINTS")
        elif keyword == "POINTS":
            points += _points(place, rest.partition("#")[0], parameters)
        elif keyword in ("REGION", "METRIC"):
            _require_whole(block, points)
            region, metric = (rest, metric) if keyword == "REGION" else (region, rest)
            block = []
        elif keyword == "DATA":
            if len(block) >= len(points):
                raise InputError(f"{place}: more DATA lines than the {len(points)} POINTS given before it")
            for value in rest.partition("#")[0].split() or ["nan"]:
                yield MeasuredValue(points[len(block)], region, metric, _value(place, value), place)
            block.append(place)
        else:
            raise InputError(f"{place}: {word[:40]!r} is not one of {', '.join(_KEYWORDS)}")
    _require_whole(block, points)


def _require_whole(block: list[str], points: list[Point]) -> None:
    """A missing line would shift every later value to the wrong point."""
    if 0 < len(block) < len(points):
        raise InputError(
            f"{block[-1]}: this region has {len(block)} DATA lines for {len(points)} POINTS; "
            "write `DATA nan` for a point that was not measured"
        )


def _points(place: str, text: str, parameters: list[str]) -> Iterator[Point]:
    if not parameters:
        raise InputError(f"{place}: POINTS comes before any PARAMETER")
    bracketed = re.compile(r"\(([^()]*)\)")
    if "(" in text and bracketed.sub("", text).strip():
        raise InputError(f"{place}: write each point in one pair of brackets, as in POINTS (2 10) (4 10)")
    for group in bracketed.findall(text) or text.split():
        values = group.split()
        if len(values) != len(parameters):
            raise InputError(
                f"{place}: the point ({group.strip()[:60]}) needs one value for each of {', '.join(parameters)}"
            )
        if odd := [value for value in values if "," in value or ")" in value]:
            raise InputError(f"{place}: {odd[0][:40]!r} is not a value; part values by spaces, and write 1.5")
        yield dict(zip(parameters, map(setting, values), strict=True))


def _value(place: str, text: str) -> float:
    try:
        return math.nan if text.lower() in _NO_NUMBER else float(text.lower().replace("d", "e"))
    except ValueError:
        raise InputError(
            f"{place}: {text[:40]!r} is not a number; part values by spaces, and write 1.5"
        ) from None
