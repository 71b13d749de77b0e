"""What `init` found, and the project file that says it."""

import json
import re
import textwrap
from dataclasses import dataclass, field

from hotloop.lab.check.report.summary import CheckSummary
from hotloop.project.durations import format_duration
from hotloop.project.model import Pattern

SCHEMA = ".hotloop/schema.json"
SHORTEST_RUN, LONGEST_RUN = 0.1, 12.0
"""The seconds of a run that suits a search."""
_WIDTH = 108


@dataclass(frozen=True)
class ProjectDraft:
    system: str
    configure: str | None
    build: str
    build_seconds: float
    build_notes: tuple[str, ...]
    programs: tuple[str, ...]
    run: str
    root: str | None = None
    run_seconds: float | None = None
    """None if it did not run to its end."""
    run_notes: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    time: Pattern | None = None
    time_share: float | None = None
    accept_spread: bool = False
    values: tuple[Pattern, ...] = ()
    """Results that the user could give a tolerance."""
    check: CheckSummary | None = None
    problem: str | None = None
    """What the user must settle before `tune` can work."""
    file: str = ""
    full_run: str | None = None
    """The run, if it is so long that it belongs under `confirm_run`."""
    has_spread: bool = False
    """Last digits vary between runs, and the user has not said that they may."""
    last_lines: str = ""
    failed_builds: tuple[str, ...] = ()
    """Why each build that was tried before this one did not do."""


def _scalar(text: str) -> str:
    if not text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    is_plain = re.fullmatch(r"[\w./][^#]*(?<![:\s])", text) and ": " not in text and "\\" not in text
    return text if is_plain else "'" + text.replace("'", "''") + "'"


def _entries(pattern: Pattern) -> str:
    quoted = {"match": pattern.match, "file": pattern.file}
    return ", ".join(f"""{key}: '{text.replace("'", "''")}'""" for key, text in quoted.items() if text)


def _comment(*sentences: str) -> list[str]:
    text = "".join(letter if letter.isprintable() else " " for letter in " ".join(sentences))
    return textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _check(draft: ProjectDraft) -> list[str]:
    lines = _comment("All output must match the original's, apart from timings and dates.")
    spread = "  accept_spread: true  # last digits vary between runs of the original"
    has_fractions = bool(draft.values or (draft.check and draft.check.digits))
    lines += ["check:", spread] if draft.accept_spread else ["#check:"] * (has_fractions or draft.has_spread)
    lines += [f"#{spread}"] * draft.has_spread
    if has_fractions:
        lines += _comment("A tolerance also admits changes that alter rounding, which often gain more:")
        values = [f"#    - {{{_entries(value)}, rtol: 1.0e-9}}" for value in draft.values]
        lines += ["#  values:", *values] if values else ["#  rtol: 1.0e-9"]
    return lines


def as_yaml(draft: ProjectDraft) -> str:
    lines = [f"# yaml-language-server: $schema={SCHEMA}", *_comment(*draft.build_notes)]
    if draft.root:
        lines.append(f"root: {draft.root}")
    if draft.configure:
        lines.append(f"configure: {_scalar(draft.configure)}")
    lines += [f"build: {_scalar(draft.build)}", ""]
    took = [] if draft.run_seconds is None else [f"It takes {format_duration(draft.run_seconds)}."]
    lines += _comment(
        "A gain holds for the input that it is measured on, so make this one like your real work."
    )
    lines += _comment(*took, *draft.run_notes)
    lines.append(f"run: {_scalar(draft.run)}")
    if draft.env:
        lines.append(f"env: {json.dumps(draft.env)}".replace('"OMP_NUM_THREADS"', "OMP_NUM_THREADS"))
    full_run = _scalar(draft.full_run) if draft.full_run else "..."
    lines += [f"#confirm_run: {full_run}  # the full-size input, if `run` is a short stand-in", ""]
    if draft.time:
        timer = (
            f"{{{_entries(draft.time)}}}" if draft.time.file else _entries(draft.time).removeprefix("match: ")
        )
        lines += _comment(f"The program's own timer covers {draft.time_share:.0%} of the run.")
        lines += [f"time: {timer}", ""]
    return "\n".join([*lines, *_check(draft)]) + "\n"
