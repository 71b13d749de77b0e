"""Counts what the check compares, and lists what it leaves out."""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from hotloop.lab.check.findings import Findings
from hotloop.lab.check.snapshot import TIMER, VALUE, Digest
from hotloop.lab.check.sources import title
from hotloop.lab.check.summary import CheckSummary
from hotloop.lab.check.template import Mask, Template, unasked_reason
from hotloop.lab.check.tokens import SLOT, has_fraction, layout, shown, significant_digits, tokens

_ENDS = 300
"""So many lines at each end of a text are read token by token."""
_MOST_NOTES = 60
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
            slots = range(len(layout(line).spans))[:20]
            unasked = {slot: why for slot in slots if (why := unasked_reason(line, slot, template.taken))}
            yield index, line, {**unasked, **template.masks.get(index, {})}


def _size(template: Template, masks: Mapping[int, Mask]) -> tuple[int, int]:
    """The lines and the numbers compared."""
    lines = template.text.lines
    if template.occasional:
        kept = [line for line in lines if layout(line).shape not in template.occasional]
        masks = {at: mask for at, mask in masks.items() if layout(lines[at]).shape not in template.occasional}
    else:
        kept = lines
    masked = b" ".join([tokens(lines[index])[slot] for index, mask in masks.items() for slot in mask])
    return len(kept), max(0, _count_numbers(b"".join(kept)) - _count_numbers(masked))


def _notes(template: Template, masks: Mapping[int, Mask]) -> Iterator[str]:
    text, groups = template.text, defaultdict(list)
    for index in sorted(masks):
        if masks[index]:
            groups[layout(text.lines[index]).shape].append(index)
    for indexes in islice(groups.values(), _MOST_NOTES + 1):
        line, mask = text.lines[indexes[0]], masks[indexes[0]]
        for slot, (start, end) in reversed(list(enumerate(layout(line).spans))):
            line = line[:start] + f"<{mask[slot]}>".encode() + line[end:] if slot in mask else line
        line = line.replace(TIMER.encode(), b" <time> ").replace(VALUE.encode(), b" <value> ")
        more = f" and {len(indexes) - 1} like it" if indexes[1:] else ""
        yield f"{text.place(indexes[0])}{more}: {shown(b' '.join(line.split()))}"
    source = title(text.source)
    if TIMER.encode() in text.compared and text.raw is not text.compared:
        yield f"{source}: the program's own timer"
    if b"<workspace>" in text.raw:
        yield f"{source}: the path of the private copy"
    for shape in template.occasional:
        yield f"{source}: lines printed by the clock may be absent: {_outline(shape)}"
    for shape in sorted(template.unordered):
        yield f"{source}: lines may come in any order: {_outline(shape)}"
    for (shape, slot), tolerance in template.spreads.items():
        yield f"{source}: number {slot + 1} may vary by {tolerance} in: {_outline(shape)}"
    if text.ignore and (ignored := len(text.raw.splitlines()) - len(text.lines)):
        yield f"{source}: {ignored} lines under check.ignore"


def _outline(shape: bytes) -> str:
    return shown(shape.replace(SLOT, b" # "))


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
    for _, line, mask in _ends(template):
        is_label = bool(mask) or TIMER.encode() in line
        if _VERDICT.search(line) or (
            re.search(rb"[^\s\-=*#_+.~|]", line) and not (is_label or _CHATTER.search(line))
        ):
            return True
    return False


def summarise(findings: Findings, templates: Mapping[str, Template]) -> CheckSummary:
    check, first = findings.project.check, findings.first
    lines, numbers = 0, sum(map(len, first.values))
    notes: list[str] = []
    digits = [
        _digits(found.token, value.rtol)
        for value, matches in zip(check.values, first.values, strict=True)
        for found in matches[:_ENDS]
        if has_fraction(found.token)
    ]
    for template in templates.values():
        masks = {**template.masks, **{index: mask for index, _, mask in _ends(template) if mask}}
        size = _size(template, masks)
        lines, numbers = lines + size[0], numbers + size[1]
        digits += _precisions(template)
        notes += _notes(template, masks)
    notes += [f"{name}: the date or process id in its name" for name in sorted(findings.renamed)]
    notes += [f"{name}: written by the clock, so it may be absent" for name in sorted(findings.optional)]
    if notes[_MOST_NOTES:]:
        notes[_MOST_NOTES:] = ["and more"]
    files = tuple(name for name in first.contents if not name.startswith("./"))
    return CheckSummary(
        numbers, max(digits, default=None), lines, files, tuple(notes), check.states_tolerance
    )


def has_binary_result(findings: Findings) -> bool:
    return any(isinstance(content, Digest) and content.size for content in findings.first.contents.values())
