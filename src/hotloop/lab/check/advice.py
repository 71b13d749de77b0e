"""Messages for an original that cannot be checked as it is, each with the `check` block that would do."""

import re
from collections.abc import Iterable, Sequence

from hotloop.lab.check.names import as_glob
from hotloop.lab.check.snapshot import TIMER, VALUE, Text
from hotloop.lab.check.sources import decoded, title
from hotloop.lab.check.spread import Tolerance, covering
from hotloop.lab.check.study import Doubt, Study, Unsteady
from hotloop.lab.check.tokens import layout, shown, unit

_NUMBER = r"[-+.\dEeDd]+"
_MOST_ITEMS = 30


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


def _value(text: Text, doubt: Doubt, tolerance: Tolerance) -> str:
    file = "" if text.source.startswith("./") else f", file: {_quoted(as_glob(text.source))}"
    return f"{{match: {_quoted(line_pattern(text.lines[doubt.index], doubt.slot))}{file}, {tolerance}}}"


def _both(study: Study, doubt: Doubt) -> str:
    text, first = study.text, doubt.readings.tokens[0]
    line = text.printed(doubt.index)
    second = next(token for token in (*doubt.readings.plain, *doubt.readings.jumped) if token != first)
    start, end = layout(text.lines[doubt.index]).spans[doubt.slot]
    if line != text.lines[doubt.index]:
        start = line.find(first)
        end = start + len(first)
    return f"{text.place(doubt.index)}:\n  {shown(line, start)}\n  {shown(line[:start] + second + line[end:], start)}"


def spread_advice(columns: Sequence[tuple[Study, Doubt, Tolerance]]) -> str:
    values = (_value(study.text, doubt, tolerance) for study, doubt, tolerance in columns)
    return (
        f"the last digits of a result vary between runs of the original, at {_both(*columns[0][:2])}\n"
        "A sum over threads does this. --accept-spread allows that much and no more. Or put this in "
        "hotloop.yaml, which also admits changes that alter rounding:" + block("values", values)
    )


def result_advice(doubts: Sequence[tuple[Study, Doubt]]) -> str:
    study, doubt = doubts[0]
    columns = {(id(s), layout(s.text.lines[d.index]).shape, d.slot): (s, d) for s, d in doubts[1000::-1]}
    tolerances = ((s, d, covering(d.readings.tokens, margin=5)) for s, d in reversed(columns.values()))
    values = [_value(s.text, d, tolerance) for s, d, tolerance in tolerances if tolerance]
    ignore = _quoted(line_pattern(study.text.lines[doubt.index]))
    return (
        f"a result varies between runs of the original, at {_both(study, doubt)}\n"
        "No variant can be checked against that. Give the program a fixed seed, or say under check.values in "
        "hotloop.yaml how close is right:"
        + block("values", values or ["{match: 'result = (\\S+)', rtol: 0.01}"])
        + f"\nIf the line is no result, leave it out with `ignore: [{ignore}]` under check."
    )


def line_advice(study: Study) -> str:
    text = study.text
    index = next((item.index for item in study.unsteady if item.index is not None), None)
    other = next((item.other for item in study.unsteady if item.other is not None), None)
    where = title(text.source) if index is None else text.place(index)
    texts = [None if index is None else text.printed(index), other]
    quoted = "".join(f"\n  {'(no such line)' if line is None else shown(line)}" for line in texts)
    return (
        f"the original's output varies between runs, at {where}:{quoted}\n"
        "If that is a result, give the program a fixed seed, or set check.command to a script that judges it. "
        "If not, leave it out in hotloop.yaml:" + block("ignore", _ignoring(text, study.unsteady))
    )


def _ignoring(text: Text, unsteady: Sequence[Unsteady]) -> Iterable[str]:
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
