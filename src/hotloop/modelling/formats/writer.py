"""Writes measurements for Extra-P, as JSON Lines or in its text format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.system.atomic_write import write_whole
from hotloop.modelling.fitting.measurements import Measurements
from hotloop.results.modelling.models import Setting, describe


def write_measurements(path: Path, measurements: Measurements) -> None:
    """The format follows the name: .jsonl or .txt."""
    writer = {".jsonl": _json_lines, ".txt": _text}.get(path.suffix.lower())
    if not writer:
        raise InputError(
            f"{path}: end the name in .jsonl for JSON Lines, or in .txt for Extra-P's text format"
        )
    content = "".join(f"{line}\n" for line in writer(measurements)).encode(errors="replace")
    try:
        write_whole(path, content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _plain(value: Setting) -> Setting | int:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _json_lines(measurements: Measurements) -> Iterator[str]:
    for series in measurements.series:
        for sample in series.samples:
            point = {name: _plain(sample.point[name]) for name in measurements.parameters}
            for value in sample.values:
                yield json.dumps(
                    {"params": point, "callpath": series.region, "metric": series.metric, "value": value}
                )


def _word(text: object) -> str:
    return re.sub(r"[\s()#,]+", "_", str(text)).strip("_") or "_"


def _text(measurements: Measurements) -> Iterator[str]:
    names = measurements.parameters
    tables = [
        {tuple(sample.point[name] for name in names): sample.values for sample in series.samples}
        for series in measurements.series
    ]
    points = list(dict.fromkeys(point for table in tables for point in table))
    yield from (f"PARAMETER {_word(name)}" for name in names)
    yield ""
    yield from (f"POINTS ( {' '.join(_word(_plain(value)) for value in point)} )" for point in points)
    for series, table in zip(measurements.series, tables, strict=True):
        yield ""
        yield f"REGION {' '.join(series.region.split())}"
        yield f"METRIC {' '.join(series.metric.split())}"
        for point in points:
            if point not in table:
                raise InputError(
                    f"the text format needs every region at every point, and {series.region} was not measured at "
                    f"{describe(dict(zip(names, point, strict=True)))}; write a .jsonl file instead"
                )
            yield f"DATA {' '.join(map(repr, table[point]))}"
