"""Edits a Meson project: the flags follow its `project()`. A meson.build has no way to name a wrapper."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from hotloop.lab.compiler_calls.wrapper import NATIVE
from hotloop.tuning.delivery.edits import PURPOSE, BuildEdits, EditRequest

_TOKEN = re.compile(r"'''.*?'''|'(?:\\.|[^'\\])*'|#[^\n]*|\w+|[()\n]", re.S)


def _after_own_arguments(text: str) -> int | None:
    """Where a line can follow `project()` and the project's own arguments, which must precede every target."""
    depth, name, place = 0, "", None
    for token in _TOKEN.finditer(text):
        if token[0] in ("(", ")", "if", "endif", "foreach", "endforeach"):
            depth += 1 if token[0] in ("(", "if", "foreach") else -1
        elif token[0] in ("project", "add_project_arguments", "add_project_link_arguments"):
            name = token[0]
        elif token[0] == "\n" and name and not depth:
            name, place = "", token.end()
    return place


def _quoted(flag: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", flag) + "'"


def _lines(request: EditRequest) -> Iterator[str]:
    flags = f"{request.prefix.lower()}_flags"
    native = f"{request.prefix.lower()}_native"
    yield from ("", f"# {PURPOSE}")
    if request.native:
        yield from (f"# {NATIVE}", f"{native} = [{', '.join(map(_quoted, request.native))}]")
    spelled = request.spelled(f"get_variable('{native}', [])", _quoted)
    yield f"{flags} = [{', '.join(spelled)}]"
    for function in ("add_project_arguments", "add_project_link_arguments"):
        yield f"{function}({flags}, language: ['c', 'cpp', 'fortran'])"


def edit_meson(request: EditRequest) -> BuildEdits:
    edits = BuildEdits()
    for folder in () if request.wrapped else {call.folder for call in request.bench.original.build.calls}:
        if (info := folder / "meson-info" / "meson-info.json").is_file():
            path = Path(json.loads(info.read_bytes())["directories"]["source"], "meson.build").resolve()
            if (text := request.text(path)) and (place := _after_own_arguments(text)):
                edits |= BuildEdits(frozenset({(path, place, "".join(f"{it}\n" for it in _lines(request)))}))
    return edits
