"""Parameters from the names of runs' folders, such as `app.n64.p8.r1`.

The names are read together, since only that tells a program called `lulesh2` from a parameter `n64`.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from hotloop.errors import InputError
from hotloop.results.modelling.models import Point

NAMING = "a folder for each run, named as app.n64.p8.r1, that holds profile.cubex"
_LETTER = r"[^\W\d_]"
_SETTING = re.compile(
    rf"(?:({_LETTER}+\d+{_LETTER}*|{_LETTER}[^\W\d]*)=(-?)|({_LETTER}+(?:_{_LETTER}+)*)[-_]?)"
    r"(\d+(?:[.,]\d+)?(?:[eE][-+]?\d{1,2})?)"
)
_REPETITION = re.compile(r"(?<=[\d._-])(?:(?:rep|repetition|run|trial)[-_=]?\d+|r(\d+)$)", re.IGNORECASE)
_ONLY_SETTINGS = re.compile(rf"(?:(?:{_LETTER}|\w+=)[-\d.,]+_?)+")


def points_of(runs: Sequence[Path], warnings: list[str]) -> dict[Path, Point]:
    names = {run: _REPETITION.sub("", run.name).rstrip("._-") for run in runs}
    programs = {_program(name) for name in names.values()}
    program = programs.pop() if len(programs) == 1 else ""
    if _ONLY_SETTINGS.fullmatch(program):
        program = ""
    points, rests = {}, {}
    for run, name in names.items():
        points[run], rests[run] = _read(run, name.removeprefix(program))
        if rests[run] != rests[runs[0]]:
            raise InputError(
                f"{run} and {runs[0].name} differ in more than the values of parameters. "
                f"Give each kind of run a folder of its own, with {NAMING}"
            )
    found = (_REPETITION.search(run.name) for run in runs)
    counts = sorted({int(match[1]) for match in found if match and match[1]})
    if len(counts) > 1 and (counts[0] > 1 or counts[-1] - counts[0] >= len(counts)):
        warnings.append(
            f"{runs[0].parent}: {', '.join(f'r{count}' for count in counts)} were taken for repetitions. "
            f"If r is a parameter, write r={counts[-1]}"
        )
    return points


def _program(name: str) -> str:
    """The first part of a name, if anything follows it."""
    found = re.match(rf"(.+?)\.{_LETTER}", name) or re.match(rf"(.+?)[-_]{_LETTER}", name)
    return found[1] if found else ""


def _read(run: Path, name: str) -> tuple[Point, list[str]]:
    """With the words of the name that are no parameter."""
    point: dict[str, float] = {}
    for found in _SETTING.finditer(name):
        key = found[1] or found[3]
        if key in point:
            raise InputError(f"{run}: the name gives {key} twice")
        if unit := re.match(rf"[kKMG](?=[._-]|$)|{_LETTER}+(?=\.|$)", name[found.end() :]):
            raise InputError(f"{run}: write {found[0]}{unit[0]} with a plain number, as in n64000")
        point[key] = float((found[2] or "") + found[4].replace(",", "."))
    if not point:
        raise InputError(f"{run}: the name gives no parameter; there must be {NAMING}")
    return point, re.findall(r"[^\W_]+", _SETTING.sub(" ", name))
