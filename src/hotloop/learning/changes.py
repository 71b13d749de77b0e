"""Reads a journal's choices as changes that mean the same in any program, and that name nothing in its source."""

import re
from dataclasses import dataclass
from typing import Literal

from hotloop.results.evidence.cases import ChangeOutcome
from hotloop.results.tuning.changes import StoredRewrite
from hotloop.results.tuning.titles_of_version_one import steps_in
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.safeguards import without_safeguards

_SETTING_DIMENSION = re.compile(r"(?:passes|(?:flags|runtime): .*?)(?: in (?P<file>.*))?", re.S)


@dataclass(frozen=True)
class Aim:
    """What a choice does, and to what."""

    kind: Literal["loop", "file", "program"]
    change: str
    title: str
    """As the result of a tuning names it."""
    file: str | None = None
    line: int | None = None
    steps: tuple[str, ...] = ()


def aim_of(choice: Choice, rewrite: StoredRewrite | None = None) -> Aim:
    """`rewrite` is what the journal has for a source change."""
    if rewrite:
        change = " + ".join(f"{it.name} {it.figures}".strip() for it in rewrite.steps)
        steps = tuple(dict.fromkeys(it.name for it in rewrite.steps))
        return Aim("loop", change, rewrite.title, rewrite.file, rewrite.line, steps)
    if setting := _SETTING_DIMENSION.fullmatch(choice.dimension):
        change = without_safeguards(choice.option)
        return Aim("file" if setting["file"] else "program", change, choice.option, setting["file"])
    return Aim("program", "knob", f"{choice.dimension.removeprefix('knob:')}={choice.option}")


def steps_of(outcome: ChangeOutcome) -> tuple[str, ...]:
    """The names of a source change's steps. Evidence from 0.1.0 has only their wording."""
    return outcome.steps or tuple(dict.fromkeys(it.name for it in steps_in(outcome.change)))
