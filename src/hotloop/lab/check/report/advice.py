"""Messages for an original that cannot be checked as it is, each with the `check` block that would do."""

import re
from collections.abc import Iterable, Mapping, Sequence

from hotloop.lab.check.calibration.history import Doubts
from hotloop.lab.check.capture.file_names import as_glob
from hotloop.lab.check.capture.pattern_sources import decoded, title
from hotloop.lab.check.capture.snapshot import TIMER, VALUE, OutputText
from hotloop.lab.check.capture.tokens import (
    has_fraction,
    layout,
    number,
    seconds,
    shown,
    spoken,
    tokens,
    unit,
)
from hotloop.lab.check.compare.failure_lines import reports_failure
from hotloop.lab.check.masks.occasional_lines import Unsteady
from hotloop.lab.check.masks.rounding import LARGEST_NOISE
from hotloop.lab.check.masks.spread import LUCK, MARGIN, Tolerance, covering, rounded_up
from hotloop.lab.check.masks.study import DoubtfulToken, Study

_NUMBER = r"[-+.\dEeDd]+"
_MOST_ITEMS = 30
# Words are no evidence for a mask. These only hold back advice that would hide a fault.
_TIMING = re.compile(
    r"(?<![a-z])(?:\w*time[rs]?|timings?|elapsed|took|wall|cpu|clock|ticks|cycles|secs?|seconds)(?![a-z])"
)
_FAILS = "If that line reports a failure, find out why the original prints it before you tune."


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _literal(raw: bytes) -> str:
    text = re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", decoded(raw))
    text = re.sub(rf"\s*[{VALUE}{TIMER}]\s*", r" \\S+ ", text)
    return re.sub(r"[\0-\x1f\ud800-\udfff]", ".", re.sub(r"\s+", r"\\s*", text))


def line_pattern(line: bytes, slot: int | None = None) -> str:
    """A regular expression for lines like this one, with a group around one token."""
    line = line.rstrip()
    spans, pattern, done = layout(line).spans, r"^", 0
    for at, (start, end) in enumerate(spans):
        token = line[start:end]
        any_token = _NUMBER if re.fullmatch(_NUMBER.encode(), token) else r"\S.*?"
        pattern += _literal(line[done:start]) or (r"\s*" if at == 0 else "")
        pattern += f"({_NUMBER})" if at == slot else any_token
        done = end - len(unit(token)) if at == slot else end
        if at == (slot or 0) and re.search(rb"[A-Za-z]{2}", layout(line[:start]).shape):
            return pattern
    return pattern + _literal(line[done:]) + r"\s*$"


def block(key: str, items: Iterable[str]) -> str:
    listed = list(dict.fromkeys(items))
    return f"\n\ncheck:\n  {key}:\n" + "".join(f"    - {item}\n" for item in listed[:_MOST_ITEMS])


def _value(text: OutputText, index: int, slot: int, tolerance: Tolerance) -> str:
    file = "" if text.source.startswith("./") else f", file: {_quoted(as_glob(text.source))}"
    return f"{{match: {_quoted(line_pattern(text.lines[index], slot))}{file}, {tolerance}}}"


def _both(study: Study, doubt: DoubtfulToken) -> str:
    text, first = study.text, doubt.readings.tokens[0]
    line = text.printed(doubt.index)
    second = next(token for token in (*doubt.readings.plain, *doubt.readings.tokens) if token != first)
    start, end = layout(text.lines[doubt.index]).spans[doubt.slot]
    if line != text.lines[doubt.index]:
        start = line.find(first)
        end = start + len(first)
    return f"{text.place(doubt.index)}:\n  {shown(line, start)}\n  {shown(line[:start] + second + line[end:], start)}"


def spread_advice(columns: Sequence[tuple[Study, DoubtfulToken, Tolerance]]) -> str:
    values = (_value(study.text, doubt.index, doubt.slot, tolerance) for study, doubt, tolerance in columns)
    return (
        f"the last digits of a result vary between runs of the original, at {_both(*columns[0][:2])}\n"
        "A sum over threads does this. --accept-spread allows that much and no more. Or put this in "
        "hotloop.yaml, which also admits changes that alter rounding:" + block("values", values)
    )


def array_spread_advice(spreads: Mapping[tuple[str, str], float]) -> str:
    (file, array), size = max(spreads.items(), key=lambda item: item[1])
    return (
        f"the last digits of '{array}' in {file} vary between runs of the original, by {size:.1e} of its largest "
        "magnitude.\nA sum over threads does this. --accept-spread allows that much and no more. Or put this in "
        "hotloop.yaml, which also admits changes that alter rounding:\n\n"
        f"check:\n  rtol: {rounded_up(max(MARGIN * size, LUCK.rtol)):.1e}\n"
    )


def _may_be_timing(study: Study, doubt: DoubtfulToken) -> bool:
    line = study.text.lines[doubt.index]
    spans = layout(line).spans
    label = line[spans[doubt.slot - 1][1] if doubt.slot else 0 : spans[doubt.slot][0]]
    is_named = _TIMING.search(spoken(label)) or seconds(doubt.readings.tokens[0]) is not None
    return (
        bool(is_named)
        or doubt.best.chance < 0.05
        or any(one == two not in doubt.readings.plain for _, one, two in doubt.readings.pairs)
    )


def result_advice(doubts: Doubts) -> str:
    columns = {(id(s), layout(s.text.lines[d.index]).shape, d.slot): (s, d) for s, d in doubts[1000::-1]}
    examples = sorted(columns.values(), key=lambda item: (_may_be_timing(*item), item[1].index, item[1].slot))
    study, doubt = examples[0]
    line = study.text.lines[doubt.index]
    ignore = _quoted(line_pattern(line))
    if _may_be_timing(study, doubt):
        start = (
            f"a number varies between runs of the original, at {_both(study, doubt)}\n"
            "It follows neither a fake clock nor pauses as a timing does. If it is a result, give the program a "
            "fixed seed and no time limit, or set check.command to a script that judges it. "
        )
        lines = (s.text.lines[d.index] for s, d in examples)
        patterns = [_quoted(line_pattern(line)) for line in lines if not reports_failure(line)]
        return start + (
            "If not, leave it out in hotloop.yaml:" + block("ignore", patterns) if patterns else ""
        )
    start = f"a result varies between runs of the original, at {_both(study, doubt)}\n"
    if reports_failure(line):
        return start + _FAILS
    tolerances = (
        (s, d, covering(d.readings.tokens, margin=5)) for s, d in examples if not _may_be_timing(s, d)
    )
    # An integer that varies is a seed, a count of the machine's, or a result that must be exact.
    values = [
        _value(s.text, d.index, d.slot, tolerance)
        for s, d, tolerance in tolerances
        if tolerance and any(map(has_fraction, d.readings.tokens))
    ]
    start += "No variant can be checked against that. Give the program a fixed seed, or "
    if not values:
        return (
            f"{start}set check.command to a script that judges it. If the line is no result, leave it out in "
            "hotloop.yaml:" + block("ignore", [ignore])
        )
    return (
        f"{start}say under check.values in hotloop.yaml how close is right:"
        + block("values", values)
        + f"\nIf the line is no result, leave it out with `ignore: [{ignore}]` under check."
    )


def rounding_advice(unstable: Sequence[tuple[OutputText, int, int]]) -> str:
    text, index, _ = unstable[0]
    values = (
        _value(text, index, slot, Tolerance(atol=rounded_up(MARGIN * max(size, 1e-16))))
        for text, index, slot in unstable
        if (size := abs(number(tokens(text.lines[index])[slot]))) < LARGEST_NOISE
    )
    small = list(values)
    return (
        "with rtol nothing would be checked: rounding alone changes every result altogether, as at "
        f"{text.place(index)}:\n  {shown(text.printed(index))}\n"
        "A chaotic run does this. Drop rtol, use a shorter run, or have the program print a result that is stable"
        + (
            ". For an error that should stay near zero, say how near:" + block("values", small)
            if small
            else "."
        )
    )


def line_advice(study: Study) -> str:
    text, unsteady = study.text, study.intermittent.unsteady

    def lines_of(item: Unsteady) -> list[bytes | None]:
        return [None if item.index is None else text.printed(item.index), item.other]

    failing = [item for item in unsteady if any(line and reports_failure(line) for line in lines_of(item))]
    index = next((item.index for item in (*failing, *unsteady) if item.index is not None), None)
    other = next((item.other for item in (*failing, *unsteady) if item.other is not None), None)
    where = title(text.source) if index is None else text.place(index)
    shown_lines = lines_of(Unsteady(index, other))
    quoted = "".join(f"\n  {'(no such line)' if line is None else shown(line)}" for line in shown_lines)
    start = f"the original's output varies between runs, at {where}:{quoted}\n"
    if failing:
        return start + _FAILS
    return (
        f"{start}If that is a result, give the program a fixed seed, or set check.command to a script that judges it. "
        "If not, leave it out in hotloop.yaml:" + block("ignore", _ignoring(text, unsteady))
    )


def _ignoring(text: OutputText, unsteady: Sequence[Unsteady]) -> Iterable[str]:
    for item in unsteady:
        line = item.other or text.lines[item.index or 0]
        label = re.match(rb"\s*[A-Za-z][A-Za-z _]*[:=]", line)
        yield _quoted("^" + _literal(label[0]) if label else line_pattern(line))


def file_advice(names: Sequence[str], problem: str) -> str:
    return (
        f"{names[0]} {problem}. If it is a result, set check.command to a script that judges it. "
        "If not, leave it out in hotloop.yaml:"
        + block("ignore_files", (_quoted(as_glob(name)) for name in names))
    )


NOTHING_LEFT = (
    "Without a result to compare, a wrong variant would pass. Have the program print one, such as a checksum, "
    "or say under `check` in hotloop.yaml what shows that a run is right:\n\n"
    "check:\n  expect: ['PASSED']        # text that a right run prints\n"
    "  command: ./validate.sh    # or a script that exits with 0 if the run was right\n"
)
