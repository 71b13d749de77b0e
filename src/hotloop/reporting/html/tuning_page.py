"""The self-contained HTML report of one `tune`."""

from collections import defaultdict
from pathlib import Path

from hotloop.project.durations import format_duration
from hotloop.reporting import phrases
from hotloop.reporting.html.charts import chart_of
from hotloop.reporting.html.rendering import write_page
from hotloop.results.tuning.changes import Refusal
from hotloop.results.tuning.result import Tuning


def _grouped(refused: tuple[Refusal, ...]) -> list[tuple[str, str, str]]:
    """(place, kinds, reason), one row for all that one reason refuses at one place."""
    kinds: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for refusal in sorted(refused, key=lambda refusal: (refusal.file or "", refusal.line or 0)):
        kinds[refusal.place, refusal.reason][refusal.kind] = None
    return [(place, ", ".join(names), reason) for (place, reason), names in kinds.items()]


def _text_of(patch: str | None) -> str:
    return Path(patch).read_text("utf-8", "replace").rstrip("\n") if patch else ""


def write_tuning_page(path: Path, tuning: Tuning, name: str) -> None:
    """Source changes come first, and within each kind the largest gain."""
    changes = sorted(tuning.changes, key=lambda change: (change.line is None, -(change.speedup or 0)))
    write_page(
        path,
        "tuning.html",
        name=name,
        tuning=tuning,
        changes=changes,
        diff=_text_of(tuning.patch),
        build_diff=_text_of(tuning.delivery.patch if tuning.delivery else None),
        refused=_grouped(tuning.refused),
        phrases=phrases,
        chart_of=chart_of,
        duration=format_duration,
    )
