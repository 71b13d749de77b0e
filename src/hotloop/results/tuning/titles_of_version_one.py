"""Migrates the first journals and evidence, which know a source change only by its title.

The table is of the changes that existed then. It never grows: later ones store their steps.
"""

import re
from functools import cache

from hotloop.results.tuning.changes import ChangeStep, StoredRewrite

# Each step of a rewrite's title by how it begins. Whatever follows may name variables.
_STEPS = {
    "accumulate in place": r"accumulate in place",
    "scalarise": r"write as loops|scalarise",
    "substitute": r"substitute",
    "distribute": r"distribute",
    "interchange": r"interchange",
    "tile": r"tile",
    "unroll-and-jam": r"unroll-and-jam",
    "unroll": r"(pragma to )?(omp )?unroll",
    "scalar-replacement": r"scalar-replacement",
    "expand": r"expand",
    "split": r"split",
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
_SOURCE_DIMENSION = re.compile(r"(?P<file>.*):(?P<line>\d+) \w+'*", re.S)
_PLACED_OPTION = re.compile(r"(?P<title>.*?)(?: at line (?P<line>\d+))?'*", re.S)


@cache
def steps_in(title: str) -> tuple[ChangeStep, ...]:
    """`interchange to i, k, j + unroll-and-jam k by 4` has `interchange`, and `unroll-and-jam` with `4`."""
    steps = []
    for text in title.split(" + "):
        name = next((step for step, start in _STEPS.items() if re.match(start, text)), OTHER)
        steps.append(ChangeStep(name, "×".join(re.findall(_FIGURES[name], text) if name in _FIGURES else ())))
    return tuple(dict.fromkeys(steps))


@cache
def rewrite_in(dimension: str, option: str) -> StoredRewrite | None:
    """None for a choice that is no source change."""
    nest, placed = _SOURCE_DIMENSION.fullmatch(dimension), _PLACED_OPTION.fullmatch(option)
    if not (nest and placed) or dimension.startswith(("passes", "flags: ", "runtime: ")):
        return None
    title, line = placed["title"], int(placed["line"] or nest["line"])
    return StoredRewrite(dimension, option, title, nest["file"], line, steps_in(title))
