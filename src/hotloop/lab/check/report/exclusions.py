"""Lists what the check leaves out or relaxes, each with the evidence for it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from hotloop.lab.check.calibration.history import History
from hotloop.lab.check.capture.pattern_sources import title
from hotloop.lab.check.capture.snapshot import TIMER, VALUE
from hotloop.lab.check.capture.tokens import SLOT, layout, shown
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.masks.timings import Reason
from hotloop.lab.check.report.summary import Masked

_MOST_SHAPES = 1000
_TIMING = "These follow a fake clock, or pauses of the process, as timings do."
_KNOWN = "In every run these were that run's own date, process id, address or folder."
_MOVED = "These follow the host, the core and the memory that hotloop made the program see."
_ROUNDING = "These change altogether when the program rounds up or down."
_STATED = "hotloop.yaml says so."
_SPREAD = "These vary in last digits between runs of the original."
_EVIDENCE = {
    **dict.fromkeys((Reason.TIME, Reason.RATE, Reason.SHARE, Reason.RANK), _TIMING),
    **dict.fromkeys((Reason.DATE, Reason.PROCESS, Reason.ADDRESS), _KNOWN),
    **dict.fromkeys((Reason.HOST, Reason.CORE, Reason.MEMORY), _MOVED),
    Reason.NOISE: _ROUNDING,
    Reason.BUILD: "These change when the same code is built again from a touched copy.",
}


def _marked(template: Template, index: int, marks: Mapping[int, str]) -> str:
    line = template.text.lines[index]
    for slot, (start, end) in reversed(list(enumerate(layout(line).spans))):
        if slot in marks:
            before, after = template.steady.get((index, slot), (b"", b""))
            line = (
                line[:start] + before + b" " * bool(before) + f"<{marks[slot]}>".encode() + after + line[end:]
            )
    if stamp := template.stamps.get(index) or template.digests.get(index):
        line = stamp.marked(line)
    line = line.replace(TIMER.encode(), b" <time> ").replace(VALUE.encode(), b" <value> ")
    return shown(b" ".join(line.split()))


def _tokens(template: Template, with_noise: bool) -> Iterator[Masked]:
    text = template.text
    marks: dict[int, dict[int, str]] = {index: dict(mask) for index, mask in template.masks.items() if mask}
    evidence = {index: [_EVIDENCE[reason] for reason in template.masks[index].values()] for index in marks}
    for index, stamp in {**(template.digests if with_noise else {}), **template.stamps}.items():
        evidence.setdefault(index, []).append(_EVIDENCE[stamp.reason])
    for index, slot in template.noise_places if with_noise else ():
        marks.setdefault(index, {})[slot] = Reason.NOISE
        evidence.setdefault(index, []).append(_ROUNDING)
    groups = defaultdict(list)
    for index in sorted(evidence):
        if (shape := layout(text.lines[index]).shape) not in template.occasional:
            groups[shape].append(index)
    for index, *others in islice(groups.values(), _MOST_SHAPES):
        place = text.place(index) + (f" and {len(others)} like it" if others else "")
        yield Masked(
            place, _marked(template, index, marks.get(index, {})), " ".join(dict.fromkeys(evidence[index]))
        )


def _outline(template: Template, shape: bytes) -> str:
    """A line of this shape, with # for each token."""
    known = template.occasional[shape].known.values() if shape in template.occasional else ()
    line = next((line for line in chain(known, template.text.lines) if layout(line).shape == shape), shape)
    for start, end in reversed(layout(line).spans):
        line = line[:start] + SLOT + line[end:]
    return shown(b" ".join(line.replace(SLOT, b" # ").split()))


def _lines(template: Template) -> Iterator[Masked]:
    text, source = template.text, title(template.text.source)
    if TIMER.encode() in text.compared and text.raw is not text.compared:
        yield Masked(source, "the program's own timer", _STATED)
    if b"<workspace>" in text.raw:
        yield Masked(source, "the path of the private copy", _KNOWN)
    for shape in template.occasional:
        yield Masked(
            source,
            f"may be absent: {_outline(template, shape)}",
            "These lines come and go with the clock or the build.",
        )
    for shape in sorted(template.unordered | template.workers):
        yield Masked(
            source,
            f"in any order: {_outline(template, shape)}",
            "Threads print these lines, or they changed places between runs of the original.",
        )
    for (shape, slot), tolerance in template.spreads.items():
        yield Masked(
            source, f"number {slot + 1} may vary by {tolerance} in: {_outline(template, shape)}", _SPREAD
        )
    if text.ignore and (ignored := len(text.raw.splitlines()) - len(text.lines)):
        yield Masked(source, f"{ignored} lines under check.ignore", _STATED)


def list_masked(history: History, templates: Mapping[str, Template]) -> Iterator[Masked]:
    has_rtol = bool(history.project.check.rtol)
    for template in templates.values():
        yield from _tokens(template, has_rtol)
        yield from _lines(template)
    for name in sorted(history.renamed):
        yield Masked(name, "the date or process id in its name", _KNOWN)
    for name in sorted(history.optional):
        yield Masked(name, "may be absent", "These files are written only when enough time has passed.")
    for name, moved in history.movements.items() if has_rtol else ():
        yield from (Masked(name, f"'{array}' is <rounding noise>", _ROUNDING) for array in moved.noise_arrays)
    for (name, array), spread in history.array_spreads.items():
        yield Masked(name, f"'{array}' varies by {spread:.1e} of its largest magnitude", _SPREAD)
