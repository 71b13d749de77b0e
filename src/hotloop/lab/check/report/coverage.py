"""Counts what the check compares."""

import math
import re
import string
from collections.abc import Iterator, Mapping, Sequence

from hotloop.lab.check.calibration.history import History
from hotloop.lab.check.capture.snapshot import TIMER, Digest, OutputText
from hotloop.lab.check.capture.tokens import has_fraction, layout, number, significant_digits, tokens
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.masks.rounding import is_unstable
from hotloop.lab.check.masks.study import Mask
from hotloop.lab.check.report.summary import CheckSummary, Masked

_ENDS = 300
"""So many lines at each end of a text are read token by token."""
_MOST_NOTES = 200
_CHATTER = re.compile(
    rb"\b(start|begin|running|initiali[sz]|setting up|comput|done|finish|complete|exit|end\b|bye)",
    re.IGNORECASE,
)
_VERDICT = re.compile(rb"\b(pass|success|ok\b|valid|correct|verif|converged|match)", re.IGNORECASE)
_CLASSES = bytes(
    ord("0" if c in string.digits else "e" if c in "eEdD" else "+" if c in "+-" else "." if c == "." else
        "a" if c in string.ascii_letters + "_" else " ")
    for c in map(chr, range(256))
)  # fmt: skip
_DIGITS_ONLY = bytes.maketrans(b"e+.a", b"    ")


def _count_numbers(text: bytes) -> int:
    """Runs of digits, less those that continue a number or a name. Far quicker than a regular expression."""
    classes = (b" " + text).translate(_CLASSES)
    runs = classes.translate(_DIGITS_ONLY).count(b" 0")
    return runs - sum(map(classes.count, (b"0.0", b"0e+0", b"e0", b"a0")))


def _ends(template: Template) -> Iterator[tuple[int, bytes, Mask]]:
    """The compared lines near the start and the end, with all that is masked in each."""
    lines = template.text.lines
    for index in sorted({*range(len(lines))[:_ENDS], *range(len(lines))[-_ENDS:]}):
        line = lines[index][:2000]
        if layout(line).shape not in template.occasional:
            yield index, line, template.masks.get(index, {})


def _size(template: Template) -> tuple[int, int]:
    """The lines and the numbers compared."""
    lines, masks = template.text.lines, template.masks
    if template.occasional:
        kept = [line for line in lines if layout(line).shape not in template.occasional]
        masks = {at: mask for at, mask in masks.items() if layout(lines[at]).shape not in template.occasional}
    else:
        kept = lines
    masked = b" ".join([tokens(lines[index])[slot] for index, mask in masks.items() for slot in mask])
    endings = [len(rule.slots) for rule in template.occasional.values() if rule.last is not None]
    return len(kept) + len(endings), max(0, _count_numbers(b"".join(kept)) - _count_numbers(masked)) + sum(
        endings
    )


def _digits(token: bytes, rtol: float) -> int:
    digits = significant_digits(token)
    return min(digits, max(0, math.floor(-math.log10(rtol) + 1e-9))) if rtol else digits


def _precisions(template: Template) -> Iterator[int]:
    for _, line, mask in _ends(template):
        for slot, token in enumerate(tokens(line)):
            tolerance = template.spreads.get((layout(line).shape, slot), template.luck)
            if (
                slot not in mask
                and has_fraction(token)
                and not (tolerance and tolerance.atol and not tolerance.rtol)
            ):
                yield _digits(token, tolerance.rtol if tolerance else 0)


def says_something(template: Template) -> bool:
    """Whether a text without numbers holds more than labels of timings and notes of progress."""
    has_optional_results = any(rule.key is not None for rule in template.occasional.values())
    for _, line, mask in _ends(template):
        is_label = has_optional_results or bool(mask) or TIMER.encode() in line
        if _VERDICT.search(line) or (
            re.search(rb"[^\s\-=*#_+.~|]", line) and not (is_label or _CHATTER.search(line))
        ):
            return True
    return False


def summarise(history: History, templates: Mapping[str, Template], masked: Sequence[Masked]) -> CheckSummary:
    check, first, values = history.project.check, history.first, history.full_values
    sizes = [_size(template) for template in templates.values()]
    numbers = sum(map(len, first.values)) + sum(count for _, count in sizes)
    digits = [
        _digits(found.token, value.rtol)
        for value, matches in zip(check.values, first.values, strict=True)
        for found in matches[:_ENDS]
        if has_fraction(found.token)
    ]
    digits += (precision for template in templates.values() for precision in _precisions(template))
    # A tolerance under `values` admits rounding, so it leaves the other numbers only their printed digits.
    has_bits = check.command is None and (check.rtol or not check.states_tolerance)
    return CheckSummary(
        numbers,
        max(digits, default=None),
        sum(lines for lines, _ in sizes),
        tuple(name for name in first.contents if not name.startswith("./")),
        (*map(str, masked[:_MOST_NOTES]), *["and more"][: len(masked[_MOST_NOTES:])]),
        check.states_tolerance,
        full_values=min(values.count, numbers) if has_bits else 0,
        spread=values.spread if has_bits else 0.0,
        rtol=check.rtol,
    )


def all_unstable(templates: Mapping[str, Template]) -> list[tuple[OutputText, int, int]]:
    """The numbers with a fraction, if rounding alone changes each of them altogether."""
    unstable = []
    for template in templates.values():
        for index in range(len(template.text.lines)):
            for slot, token in template.compared_tokens(index):
                if is_unstable(abs(number(token)), template.movements.least.get((index, slot), 0.0)):
                    unstable.append((template.text, index, slot))
                elif has_fraction(token):
                    return []
    return unstable


def has_binary_result(history: History) -> bool:
    return any(isinstance(content, Digest) and content.size for content in history.first.contents.values())
