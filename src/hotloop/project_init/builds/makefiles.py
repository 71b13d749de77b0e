"""Reads the variables of a makefile as text, without running it."""

import os
import re
from pathlib import PurePosixPath

from hotloop.project_init.builds.plan import BuildPlan
from hotloop.project_init.folder import SourceFolder

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"^ *(?:export +)?(\w+)[ \t]*(\+|[:?]*)=[ \t]*([^#\n]*)", re.MULTILINE)


def makefile_text(folder: SourceFolder, file: PurePosixPath) -> str:
    """With the files that it includes by a plain name."""

    def included(found: re.Match[str]) -> str:
        return folder.text(PurePosixPath(os.path.normpath(file.parent / found[1])))

    return re.sub(r"(?m)^[-s]?include +([\w./-]+) *$", included, folder.text(file))


def makefile_of(folder: SourceFolder, plan: BuildPlan) -> str:
    """The text of the one that this build reads. Empty if there is none."""
    named = re.findall(r"-f (\S+)", plan.build)
    file = next(filter(folder.has, (plan.folder / name for name in (*named, *MAKEFILES))), None)
    return makefile_text(folder, file) if file and plan.system == "Make" else ""


def target_for(text: str, program: str) -> str:
    """A hand-written rule need not have the name of the file that it writes."""
    writes = rf"(?m)^([\w.+/-]+) *:(?!=).*\n(?:\t.*\n)*?\t.* -o *(?:\./)?{re.escape(program)}(?!\S)"
    return rule[1] if (rule := re.search(writes, text)) else program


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
