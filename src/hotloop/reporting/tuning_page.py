"""The self-contained HTML report of one `tune`."""

from collections import defaultdict
from pathlib import Path

from hotloop.project.durations import format_duration
from hotloop.reporting import phrases
from hotloop.reporting.charts import chart_of
from hotloop.reporting.pages import write_page
from hotloop.results.changes import Refusal
from hotloop.results.tuning import Tuning

_DIFF_STYLES = (("+++", "file"), ("---", "file"), ("@@", "hunk"), ("+", "added"), ("-", "removed"))


def _diff(patch: str | None) -> list[tuple[str, str]]:
    lines = Path(patch).read_bytes().decode(errors="replace").splitlines() if patch else []
    return [
        (next((style for start, style in _DIFF_STYLES if line.startswith(start)), ""), line) for line in lines
    ]


def _grouped(refused: tuple[Refusal, ...]) -> list[tuple[str, str, str]]:
    """(place, kinds, reason), one row for all that one reason refuses at one place."""
    kinds: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for refusal in sorted(refused, key=lambda refusal: (refusal.file or "", refusal.line or 0)):
        kinds[refusal.place, refusal.reason][refusal.kind] = None
    return [(place, ", ".join(names), reason) for (place, reason), names in kinds.items()]


def write_tuning_page(path: Path, tuning: Tuning, name: str) -> None:
    comparison = tuning.comparison
    pairs = [
        (kind, pair)
        for kind, timed in ((("raced", comparison.raced), ("plain", comparison.plain)) if comparison else ())
        for pair in timed
    ]
    write_page(
        path,
        "tuning.html",
        name=name,
        tuning=tuning,
        pairs=pairs,
        ratios=[pair.first / pair.second for _, pair in pairs],
        diff=_diff(tuning.patch),
        refused=_grouped(tuning.refused),
        phrases=phrases,
        chart_of=chart_of,
        duration=format_duration,
    )
