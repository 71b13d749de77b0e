"""Proposes a timer and a tolerance from what runs of the original have shown."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hotloop.errors import ProgramError
from hotloop.lab.check.capture import tokens
from hotloop.lab.check.capture.file_names import as_glob
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.expectation import Expectation
from hotloop.lab.check.masks.timings import Reason
from hotloop.lab.check.report.advice import line_pattern
from hotloop.project.model import Pattern, Project, Timer

_LAST_LINES = 300
_LEAST_SHARE = 0.5
_FEWEST_DIGITS = 3
_MOST_VALUES = 3


def _pattern(template: Template, index: int, slot: int) -> Pattern:
    source, line = template.text.source, template.text.lines[index]
    match = line_pattern(line, slot)
    if match.endswith(")") and tokens.seconds(tokens.tokens(line)[slot]) is not None:
        match = match[:-1] + " *[a-zµ]+)"  # its unit, which may change with its size
    return Pattern(match, None if source.startswith("./") else as_glob(source))


def _label(line: bytes, slot: int) -> str:
    spans = tokens.layout(line).spans
    return tokens.spoken(line[spans[slot - 1][1] if slot else 0 : spans[slot][0]])


def _last_tokens(expectation: Expectation) -> Iterator[tuple[Template, int, int, bytes]]:
    for template in expectation.templates.values():
        lines = template.text.lines
        for index in reversed(range(len(lines))[-_LAST_LINES:]):
            for slot, token in enumerate(tokens.tokens(lines[index][:400])):
                yield template, index, slot, token


def own_timer(project: Project, expectation: Expectation, output: RunOutput) -> tuple[Pattern, float] | None:
    """The printed time that covers most of a run, with its share of that run. It must be precise to 1%."""
    patterns = (
        _pattern(template, index, slot)
        for template, index, slot, token in _last_tokens(expectation)
        if template.masks.get(index, {}).get(slot) is Reason.TIME
        and tokens.significant_digits(token) >= _FEWEST_DIGITS
        # Processor time would hide what threads gain.
        if not re.search("cpu|user|sys", _label(template.text.lines[index], slot))
    )
    shares = {}
    for pattern in dict.fromkeys(patterns):
        try:
            share = read_timer(replace(project, timer=Timer(pattern)), output) / output.seconds
        except ProgramError:
            continue
        if _LEAST_SHARE <= share <= 1.02:
            shares[pattern] = min(share, 1.0)
    return max(shares.items(), key=lambda item: item[1], default=None)


def result_values(expectation: Expectation) -> tuple[Pattern, ...]:
    """The numbers that the program worked out, if they are few enough to give each a tolerance of its own.

    An input that it only repeats has no more digits than it is printed with."""
    if expectation.summary.files:
        return ()
    full = expectation.history.full_values.values
    patterns: dict[Pattern, None] = {}
    for template, index, slot, token in _last_tokens(expectation):
        is_compared = slot in dict(template.compared_tokens(index))
        if is_compared and tokens.has_fraction(token) and tokens.significant_digits(token) > 4:
            if tokens.number(token) not in full or tokens.significant_digits(token) > 14:
                patterns[_pattern(template, index, slot)] = None
            if len(patterns) > _MOST_VALUES:
                return ()
    return tuple(patterns)
