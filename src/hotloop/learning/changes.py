"""Reads a journal's choices as changes that mean the same in any program, and that name nothing in its source."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.safeguards import without_safeguards

# Each step of a rewrite's title by how it begins. Whatever follows may name variables.
_STEPS = {
    "accumulate in place": r"accumulate in place",
    "scalarise": r"write as loops|scalarise",
    "substitute": r"substitute",
    "distribute": r"distribute",
    "interchange": r"interchange",
    "tile": r"tile",
    "jam-statements": r"unroll statements|jam-statements",
    "fuse-statements": r"fuse[ -]statements|drop ",
    "blend": r"where to merge|blend",
    "count": r"sum to count|count$",
    "small-arrays": r"small[ -]arrays",
    "keep-arrays": r"keep .* allocated|keep-arrays",
    "assumed-shape": r"assumed[ -]shape",
    "result-to-argument": r"result[ -]to[ -]argument",
    "unroll-and-jam": r"unroll-and-jam",
    "unroll": r"(pragma to )?(omp )?unroll",
    "scalar-replacement": r"scalar-replacement",
    "expand": r"expand",
    "inline": r"inline",
    "split": r"split",
    "reference": r"const reference",
    "fixed": r"fixed array",
    "scratch": r"keep scratch",
    "reserve": r"reserve",
    "flush": r"flush once",
    "skew": r"skew",
    "fuse": r"fuse",
    "restrict": r"restrict",
    "simd": r"simd",
    "collapse": r"collapse",
    "schedule": r"schedule",
    "merge": r"merge|one (parallel )?region",
    "parallelize": r"parallelize|parallel|for\b|do\b",
    "nonmonotonic": r"nonmonotonic",
    "nowait": r"nowait",
    "firstprivate": r"firstprivate",
    "atomic": r"critical to atomic|atomic$",
    "reduction": r"(\w+ to )?reduction",
}
_FIGURES = {
    "tile": r"(?<![\w.])(?:\d+|all)(?:×(?:\d+|all))*(?![\w.])",
    "unroll-and-jam": r"(?<= by )\d+",
    "collapse": r"(?<=\()\d+",
    "schedule": r"(?<=\()(?:static|dynamic|guided)",
}
OTHER = "other"
_SOURCE_DIMENSION = re.compile(r"(?P<file>.*):(?P<line>\d+) [\w-]+'*", re.S)
_SETTING_DIMENSION = re.compile(r"(?:passes|(?:flags|runtime): .*?)(?: in (?P<file>.*))?", re.S)
_PLACED_OPTION = re.compile(r"(?P<title>.*?)(?: at line (?P<line>\d+))?'*", re.S)


@dataclass(frozen=True)
class Aim:
    """What a choice does, and to what."""

    kind: Literal["loop", "file", "program"]
    change: str
    title: str
    """As the result of a tuning names it."""
    file: str | None = None
    line: int | None = None


def aim_of(choice: Choice) -> Aim:
    if setting := _SETTING_DIMENSION.fullmatch(choice.dimension):
        change = without_safeguards(choice.option)
        return Aim("file" if setting["file"] else "program", change, choice.option, setting["file"])
    nest, option = _SOURCE_DIMENSION.fullmatch(choice.dimension), _PLACED_OPTION.fullmatch(choice.option)
    if nest and option:
        title = option["title"]
        return Aim("loop", _anonymous(title), title, nest["file"], int(option["line"] or nest["line"]))
    return Aim("program", "knob", f"{choice.dimension.removeprefix('knob:')}={choice.option}")


def _step(text: str) -> str:
    return next((step for step, start in _STEPS.items() if re.match(start, text)), OTHER)


def _anonymous(title: str) -> str:
    """`interchange to i, k, j + unroll-and-jam k by 4` is `interchange + unroll-and-jam 4`."""
    parts = []
    for text in title.split(" + "):
        step = _step(text)
        figures = re.findall(_FIGURES[step], text) if step in _FIGURES else ()
        parts.append(f"{step} {'×'.join(figures)}".strip())
    return " + ".join(dict.fromkeys(parts))


@cache
def steps_of(change: str) -> tuple[str, ...]:
    """Without their figures. An imported change may say anything, and only words known here come out."""
    return tuple(dict.fromkeys(map(_step, change.split(" + "))))
