"""Reads measurements from a file or folder of any known format, told apart by content."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import MeasuredValue, Measurements, gather
from hotloop.modelling.formats.columns import ColumnChoice
from hotloop.modelling.formats.cube import read_cubes
from hotloop.modelling.formats.extrap_json import read_json
from hotloop.modelling.formats.extrap_text import read_text
from hotloop.modelling.formats.names import metric_name, plain_name
from hotloop.modelling.formats.tables import read_table
from hotloop.project.text_files import as_text
from hotloop.results.modelling.models import Point

MOST_BYTES = 64 * 2**20
MOST_VALUES = 1_000_000
MOST_PARAMETERS = 200
_LARGEST = 1e100

_KEYWORD = re.compile(r"^[ \t]*(PARAMETERS?|POINTS|DATA)[ \t]", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r"(?:[ \t]*(?:(?:#|//).*)?\n)*+[ \t]*(?:\{|\[\s*[\[{\]])")
_PASTED = re.compile(r"^```\w*$|\x1b\[[\d;]*m", re.MULTILINE)
"""Code fences and colours, which come with text from a page or a terminal."""
_ROW_OF_VALUES = re.compile(r"^[^#\n\d]*+\d", re.MULTILINE)
"""Counting these takes a moment, where reading a table that is too long would take many seconds."""
_GUESSED = ColumnChoice()


def read_measurements(path: Path, wanted: ColumnChoice = _GUESSED) -> Measurements:
    """`wanted` names the columns of a table."""
    warnings: list[str] = []
    notes: list[str] = []
    readings: Iterable[MeasuredValue]
    if path.is_dir() or path.suffix.lower() == ".cubex":
        readings = read_cubes(path, warnings)
    elif _JSON.match(text := _text(path)):
        readings = read_json(str(path), text)
    elif len({word.upper()[:4] for word in _KEYWORD.findall(text)}) > 1:
        readings = read_text(str(path), text)
    else:
        _require_few_values(path, len(_ROW_OF_VALUES.findall(text)))
        readings, wanted = read_table(str(path), text, wanted, warnings, notes), _GUESSED
    if wanted != _GUESSED:
        raise InputError(f"{path}: --parameters and --values name columns of a table, and this is not one")
    found = gather(_checked(path, readings), warnings)
    if not found.series:
        raise InputError(found.warnings[0] if found.warnings else f"{path}: there are no measurements in it")
    return replace(found, notes=tuple(notes))


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {MOST_BYTES >> 20} MiB; split it by region or metric"
        )
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: this is a workbook or an archive; save the measurements as CSV or JSON")
    text = as_text(data)
    if "\0" in text:
        raise InputError(f"{path}: not a text file")
    text = text.replace("\ufeff", "").rstrip("\x1a")
    return unicodedata.normalize("NFC", _PASTED.sub("", text))


def _plainly_named(readings: Iterable[MeasuredValue]) -> Iterator[MeasuredValue]:
    given: Point | None = None
    point: Point = {}
    for reading in readings:
        if reading.point is not given:  # readings that share a point go on sharing it
            given = reading.point
            point = {
                plain_name(key): plain_name(it) if isinstance(it, str) else it for key, it in given.items()
            }
        yield MeasuredValue(
            point, plain_name(reading.region), metric_name(reading.metric), reading.value, reading.place
        )


def _require_few_values(path: Path, count: int) -> None:
    if count > MOST_VALUES:
        raise InputError(
            f"{path}: more than the limit of {MOST_VALUES:,} values; split it by region or metric"
        )


def _checked(path: Path, readings: Iterable[MeasuredValue]) -> list[MeasuredValue]:
    raw = list(islice(readings, MOST_VALUES + 1))
    _require_few_values(path, len(raw))
    found = list(_plainly_named(raw))
    for reading in found:
        names, first = reading.point.keys(), found[0]
        if not 0 < len(names) <= MOST_PARAMETERS:
            raise InputError(
                f"{reading.place}: {len(names)} parameters, but there must be 1 to {MOST_PARAMETERS}"
            )
        if names != first.point.keys():
            raise InputError(
                f"{reading.place}: the parameters here are {', '.join(names)}, but at {first.place} they are "
                f"{', '.join(first.point)}. Every measurement must give them all."
            )
        if _LARGEST < abs(reading.value) < float("inf"):
            raise InputError(f"{reading.place}: {reading.value:g} is too large to be a measurement")
    return found
