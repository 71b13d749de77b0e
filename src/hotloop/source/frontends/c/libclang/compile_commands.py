"""Reads compile_commands.json, as CMake, Meson and Bear write it."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.options import C_SUFFIXES, CXX_SUFFIXES, OPENMP_4_5

_LAUNCHERS = frozenset({"ccache", "sccache", "distcc"})
_DROPPED = frozenset({"-c", "-MD", "-MMD", "-MP", "--"})
_DROPPED_WITH_VALUE = ("-o", "-MF", "-MT", "-MQ")


def read_database(path: Path) -> tuple[Compilation, ...]:
    """Its calls that compile C or C++."""
    try:
        entries = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: this is not JSON: it is not in UTF-8") from error
    if not isinstance(entries, list):
        raise InputError(f"{path}: a compilation database is a list of compiler calls")
    calls = [_compilation(entry, path, number) for number, entry in enumerate(entries, start=1)]
    return tuple(call for call in calls if call.source.suffix in C_SUFFIXES | CXX_SUFFIXES)


def _compilation(entry: object, path: Path, number: int) -> Compilation:
    match entry:
        case {"directory": str(directory), "file": str(file), "arguments": [*given]}:
            words = [str(word) for word in given]
        case {"directory": str(directory), "file": str(file), "command": str(command)}:
            try:
                words = shlex.split(command)
            except ValueError as error:
                raise InputError(f"{path}: the command of entry {number} cannot be split: {error}") from error
        case _:
            raise InputError(
                f"{path}: entry {number} needs 'directory', 'file', and 'command' or 'arguments'"
            )
    if words and Path(words[0]).name in _LAUNCHERS:
        words = words[1:]
    if not words:
        raise InputError(f"{path}: entry {number} names no compiler")
    folder = (path.parent / directory).resolve()
    source = (folder / file).resolve()
    options = tuple(_options(words[1:], folder, source))
    has_openmp = any(
        word.partition("=")[0] in ("-fopenmp", "-qopenmp", "-fiopenmp", "-mp") for word in options
    )
    return Compilation(source, folder, words[0], options, openmp=OPENMP_4_5 if has_openmp else None)


def _options(arguments: Sequence[str], folder: Path, source: Path) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif word not in _DROPPED and (word.startswith("-") or (folder / word).resolve() != source):
            yield word
