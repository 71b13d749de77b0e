"""Reads the time that a program reports for itself."""

import math
import re

from hotloop.errors import ProgramError
from hotloop.lab.check.capture import tokens
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.pattern_sources import encoded, searched, unmatched
from hotloop.project.model import Project


def _reading(found: re.Match[str], is_rate: bool) -> float:
    text = encoded(next(filter(None, found.groups()), found[0])).strip()
    if not is_rate and (length := tokens.seconds(text)) is not None:
        return -length if text.startswith(b"-") else length
    numbers = tokens.NUMBER.findall(text)
    return tokens.number(numbers[0]) if len(numbers) == 1 else math.nan


def read_timer(project: Project, output: RunOutput) -> float:
    """Seconds by the program's own timer, or 1/rate. The run's wall time if the project names no timer."""
    timer = project.timer
    if timer is None:
        return output.seconds
    key = "rate" if timer.is_rate else "time"
    matches = [
        found for text in searched(timer.pattern, output) for found in timer.pattern.regex.finditer(text)
    ]
    if not matches:
        raise ProgramError(unmatched(key, timer.pattern, output))
    found = matches[0 if timer.takes_first else -1]
    reading = _reading(found, timer.is_rate)
    if not 0 < reading < math.inf:
        advice = (
            "The run is too short for this timer: give it more work, or print more digits."
            if reading in (0, math.inf)
            else "Put parentheses around one number above zero."
        )
        raise ProgramError(
            f"{timer.pattern.place}: '{key}' found no usable {key} in '{tokens.shown(encoded(found[0]))}'. {advice}"
        )
    return 1 / reading if timer.is_rate else reading
