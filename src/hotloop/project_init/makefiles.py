"""Reads the variables of a makefile as text, without running it."""

import os
import re
from pathlib import PurePosixPath

from hotloop.project_init.folder import SourceFolder

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"^ *(?:export +)?(\w+)[ \t]*(\+|[:?]*)=[ \t]*([^#\n]*)", re.MULTILINE)


def makefile_text(folder: SourceFolder, file: PurePosixPath) -> str:
    """With the files that it includes by a plain name."""

    def included(found: re.Match[str]) -> str:
        return folder.text(PurePosixPath(os.path.normpath(file.parent / found[1])))

    return re.sub(r"(?m)^[-s]?include +([\w./-]+) *$", included, folder.text(file))


def assignments(text: str) -> dict[str, list[str]]:
    """The values that each variable may have. Conditions are not followed, so there can be several."""
    values: dict[str, list[str]] = {}
    for name, operator, value in _ASSIGNMENT.findall(text):
        known = values.setdefault(name, [])
        if operator == "+" and known:
            known[-1] = f"{known[-1]} {value}".strip()
        else:
            known.append(value.strip())
    return values
