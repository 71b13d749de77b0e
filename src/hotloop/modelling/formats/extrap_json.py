"""Extra-P's JSON formats: the current schema, the older one with ids, JSON Lines, and TaLPas."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import TIME, MeasuredValue, choice_name, setting
from hotloop.results.modelling.models import TOTAL, Point, Setting

Kind = TypeVar("Kind")

_KINDS = {dict: "an object", list: "a list", str: "text", float: "a number"}
_STRING_OR_SEMICOLON = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|;')
_BETWEEN = re.compile(r"(?:[\s,]|(?:#|//).*)*+")
_DECODER = json.JSONDecoder(parse_int=float)


def read_json(name: str, text: str) -> Iterator[MeasuredValue]:
    for line, document in _documents(name, text):
        place = f"{name}:{line}"
        if isinstance(document, list):
            for number, entry in enumerate(document, 1):
                yield from _entry(f"{name}: entry {number}", entry)
        elif "measurements" not in (fields := _fields(place, document)):
            yield from _entry(place, document)
        else:
            yield from (_with_ids if "callpaths" in fields else _nested)(name, fields)


def _documents(name: str, text: str) -> Iterator[tuple[int, object]]:
    """Each JSON value in the text, with its line."""
    if re.search(r';\s*"', text):
        # TaLPas parts an object's members with semicolons.
        text = _STRING_OR_SEMICOLON.sub(lambda found: found[1] or ",", text)
    line, counted, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}:{error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise InputError(f"{name}:{line}: nested too deeply to be measurements") from None
        yield line, document


def _as(kind: type[Kind], place: str, what: str, value: object) -> Kind:
    if not isinstance(value, kind):
        raise InputError(f"{place}: {what} must be {_KINDS[kind]}")
    return value


def _fields(place: str, value: object) -> dict[str, Any]:
    return {key.strip().lower(): member for key, member in _as(dict, place, "each entry", value).items()}


def _member(kind: type[Kind], place: str, fields: dict[str, Any], *keys: str) -> Kind:
    """The first of `keys` that is there."""
    for key in keys:
        if key in fields:
            return _as(kind, place, repr(key), fields[key])
    raise InputError(f"{place}: {keys[0]!r} is missing")


def _name(place: str, what: str, value: object) -> str:
    text = choice_name(value) if isinstance(value, float) else _as(str, place, what, value)
    return text.encode(errors="replace").decode().strip()


def _setting(place: str, name: str, value: object) -> Setting:
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, str):
        return setting(_name(place, name, value))
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise InputError(f"{place}: the parameter {name} must be a number or the name of a choice")


def _values(place: str, value: object) -> Iterator[float]:
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, bool | list | dict):
            raise InputError(f"{place}: a value must be a number, or a list of numbers")
        number = setting(each) if isinstance(each, str | float) else ""
        yield math.nan if isinstance(number, str) else number


def _entry(place: str, entry: object) -> Iterator[MeasuredValue]:
    fields = _fields(place, entry)
    given = _member(dict, place, fields, "params", "parameters")
    point = {_name(place, "a name", name): _setting(place, name, value) for name, value in given.items()}
    region, metric = fields.get("callpath", fields.get("region")), fields.get("metric")
    names = _name(place, "'callpath'", region or TOTAL), _name(place, "'metric'", metric or TIME)
    for value in _values(place, _member(object, place, fields, "value", "values")):
        yield MeasuredValue(point, *names, value, place)


def _nested(name: str, fields: dict[str, Any]) -> Iterator[MeasuredValue]:
    names = [_name(name, "each of 'parameters'", each) for each in _member(list, name, fields, "parameters")]
    if len(set(names)) < len(names):
        raise InputError(f"{name}: 'parameters' names one twice")
    for region, metrics in _member(dict, name, fields, "measurements").items():
        for metric, entries in _as(dict, name, f"measurements.{region}", metrics).items():
            path = f"measurements.{region}.{metric}"
            labels = _name(name, path, region), _name(name, path, metric)
            for number, entry in enumerate(_as(list, name, path, entries)):
                place = f"{name}: {path}[{number}]"
                members = _fields(place, entry)
                given = _member(object, place, members, "point")
                settings = given if isinstance(given, list) else [given]
                if len(settings) != len(names):
                    raise InputError(f"{place}: 'point' needs one value for each of {', '.join(names)}")
                point = {key: _setting(place, key, each) for key, each in zip(names, settings, strict=True)}
                for value in _values(place, _member(object, place, members, "values", "value")):
                    yield MeasuredValue(point, *labels, value, place)


def _listed(name: str, fields: dict[str, Any], key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, entry in enumerate(_member(list, name, fields, key)):
        place = f"{name}: {key}[{number}]"
        yield place, _fields(place, entry)


def _id(place: str, fields: dict[str, Any], key: str) -> Setting:
    return _setting(place, key, _member(object, place, fields, key))


def _look_up(known: dict[Setting, Kind], place: str, fields: dict[str, Any], key: str) -> Kind:
    if (wanted := _id(place, fields, key)) not in known:
        raise InputError(f"{place}: nothing has the {key} {choice_name(wanted)}")
    return known[wanted]


def _with_ids(name: str, fields: dict[str, Any]) -> Iterator[MeasuredValue]:
    parameters, regions, metrics = (
        {
            _id(place, entry, "id"): _name(place, "'name'", entry.get("name"))
            for place, entry in _listed(name, fields, key)
        }
        for key in ("parameters", "callpaths", "metrics")
    )
    points: dict[Setting, Point] = {
        _id(place, entry, "id"): {
            _look_up(parameters, at, pair, "parameter_id"): _id(at, pair, "parameter_value")
            for at, pair in _listed(place, entry, "parameter_value_pairs")
        }
        for place, entry in _listed(name, fields, "coordinates")
    }
    for place, entry in _listed(name, fields, "measurements"):
        point = _look_up(points, place, entry, "coordinate_id")
        labels = _look_up(regions, place, entry, "callpath_id"), _look_up(metrics, place, entry, "metric_id")
        for value in _values(place, _member(object, place, entry, "value")):
            yield MeasuredValue(point, *labels, value, place)
