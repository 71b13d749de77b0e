"""Records as JSON. Every stored document names its format and version."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from hotloop.errors import InputError
from hotloop.lab.system.atomic_write import write_whole

Record = TypeVar("Record")


def as_json(record: object) -> Any:
    """A dataclass as plain dictionaries, lists, strings and numbers."""
    return TypeAdapter(type(record)).dump_python(record, mode="json")


def check_version(path: Path, header: object, name: str, version: int) -> None:
    if not isinstance(header, dict) or header.get("format") != f"hotloop-{name}":
        raise InputError(f"{path}: this is not a hotloop {name} file")
    found = header.get("version")
    if not isinstance(found, int):
        raise InputError(
            f"{path}: `version` must be a whole number with no quotes or point, such as {version}"
        )
    if found > version:
        raise InputError(
            f"{path}: format version {found} is not one that this hotloop reads; upgrade hotloop"
        )


def is_document(path: Path) -> bool:
    """Whether it begins by naming one of hotloop's formats, as every record and journal does."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return re.search(rb'"format": ?"hotloop-', stream.read(4096)) is not None


def require_own(path: Path) -> None:
    """Call before changing a record. `.hotloop` may be a link to a folder with the user's own files."""
    is_elsewhere = any(folder.name == ".hotloop" and folder.is_symlink() for folder in path.parents)
    if is_elsewhere and path.exists() and path.stat().st_size and not is_document(path):
        raise InputError(
            f"{path.resolve()} was not written by hotloop, so it is left alone. "
            "Move it, or link .hotloop to an empty folder."
        )


def save(path: Path, name: str, version: int, record: object) -> None:
    require_own(path)
    document = {"format": f"hotloop-{name}", "version": version, **as_json(record)}
    write_whole(path, json.dumps(document, indent=1).encode() + b"\n")


def load(path: Path, name: str, version: int, kind: type[Record]) -> Record:
    try:
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not a text file") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: nested too deeply, or holds a number of thousands of digits") from None
    check_version(path, document, name, version)
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
