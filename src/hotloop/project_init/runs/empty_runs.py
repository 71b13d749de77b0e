"""Finds the signs that a run computed nothing, as many programs do with an exit status of 0."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from hotloop.lab.bench import Bench, Extras, ProgramRun
from hotloop.lab.builds.cache import dependencies
from hotloop.lab.check.capture import tokens
from hotloop.lab.check.capture.pattern_sources import STDERR, STDOUT
from hotloop.lab.check.compare.template import Template
from hotloop.lab.check.expectation import Expectation
from hotloop.lab.supervisor.process import State
from hotloop.lab.workspace.trees import File

_LAST_LINES = 3
_MOST_LINES = 300
_LARGEST_SETTINGS = 1 << 15
_COMPLAINT = re.compile(
    r"(?<!\d )\b(FAILED|UNSUCCESSFUL)\b(?!\W*0)|(?i:^\W*(usage|syntax|fatal|error)\b\W*(?<![=\s])\s+[a-z'\"./<\[]"
    r"|\babort(ed|ing)\b|\b(could ?n.t|can ?n?.t|unable to|failed to) (open|read|find)|does not exist|no such file)"
)
_VERDICT = re.compile(rb"\b(pass|success|ok\b|valid|correct|verif|converged)", re.IGNORECASE)
_USAGE = re.compile(
    rb"(?i)\W*((correct|program|proper) )?(usage|syntax|synopsis)( of \S+)? *(:(?! *[\d.]+ *([kmgt]i?b|%|$))|$)"
)
_HELP = re.compile(rb"(?i)^\s*(--?[a-z]|[\[<][a-z-])|default|example|e\.g\.")
_NOT_FINITE = re.compile(rb"(?i)[-+]?(nan|inf(inity)?)")
_NO_INPUT = re.compile(r"^\.|\.so\b")
_IDLE_SECONDS = 2.0
_WORD = re.compile(r"[\w./+-]+")
_SUFFIX = re.compile(r"\w\.[A-Za-z]\w*$")


@dataclass(frozen=True)
class RunTraces:
    """What must be taken from a traced run before its sandbox is used again."""

    ending: tuple[str, ...]
    """The last lines of each stream."""
    given: bytes
    """Its command, and the files of settings that it read."""
    code: tuple[File, ...]
    present: frozenset[str]
    """The last part of the name of each file that it read or left."""


def traces_of(bench: Bench, done: ProgramRun) -> RunTraces:
    tree = bench.laid_out(bench.original)

    def files(paths: frozenset[str]) -> list[File]:
        return [
            file for name in bench.in_tree(paths, done.sandbox) if isinstance(file := tree.get(name), File)
        ]

    read = (file.content for file in files(done.activity.read))
    given = [path.read_bytes() for path in read if path.stat().st_size <= _LARGEST_SETTINGS]
    ending = []
    for path in (done.launch.stdout, done.launch.stderr):
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - 4096))
            lines = stream.read().decode(errors="replace").splitlines()
        ending += [line.strip() for line in lines if line.strip()][-_LAST_LINES:]
    names = (*tree, *done.sandbox.copy.written(), *done.activity.read, *done.activity.written)
    return RunTraces(
        tuple(ending),
        b"\n".join([os.fsencode(done.launch.command), *given]),
        tuple(files(done.activity.loaded)),
        frozenset(map(os.path.basename, names)),
    )


def complaint_in(traces: RunTraces) -> str | None:
    """It ends on an error, or on the name of a file that it was told to use and that is nowhere."""
    given = {word for word in _WORD.findall(traces.given.decode(errors="replace")) if _SUFFIX.search(word)}
    for line in traces.ending:
        named = given.intersection(_WORD.findall(line)) if line == traces.ending[-1] else ()
        if _COMPLAINT.search(line[:300]) or set(map(os.path.basename, named)) - traces.present:
            return f"it ends with '{line[:200]}'"
    return None


def _computed(template: Template, traces: RunTraces, start: int = 0) -> Iterator[tuple[bytes, bytes]]:
    """The compared numbers that are neither repeated from its input nor part of a text in its code, each
    with its line."""
    given = {tokens.number(token) for token in tokens.NUMBER.findall(traces.given)}
    code = [file.content.read_bytes() for file in traces.code]
    for index, line in enumerate(template.text.lines[start:], start):
        spans = tokens.layout(line).spans
        for slot, token in template.compared_tokens(index):
            labelled = line[spans[slot - 1][1] if slot else 0 : spans[slot][1]].strip()
            if labelled == token and _NOT_FINITE.fullmatch(token):  # as in `NaN check: none`
                labelled = line[spans[slot][0] : spans[slot + 1][0] if spans[slot + 1 :] else None].strip()
            is_literal = labelled != token and any(labelled in binary for binary in code)
            if not is_literal and tokens.number(token) not in given:
                yield line, token


def _last_lines(template: Template) -> int:
    return max(len(template.text.lines) - _MOST_LINES, 0)


def _ending_usage(template: Template, traces: RunTraces) -> bytes | None:
    """The heading of a usage text that no result follows."""
    lines = template.text.lines
    start = next((at for at in range(_last_lines(template), len(lines)) if _USAGE.match(lines[at])), None)
    if start is None or any(not _HELP.search(line) for line, _ in _computed(template, traces, start + 1)):
        return None
    return lines[start]


def _has_diverged(results: Sequence[bytes]) -> bool:
    """Steps and sizes stay finite whatever happens, and the rate of a very short run may be infinite."""
    reals = [tokens.number(it) for it in results if tokens.has_fraction(it) or _NOT_FINITE.fullmatch(it)]
    since = list(dropwhile(lambda value: not math.isnan(value), reals)) or reals
    lost = sum(not math.isfinite(value) for value in since)
    return bool(lost) and (lost == len(since) or (math.isnan(since[0]) and 2 * lost >= len(since)))


def _missing_input(bench: Bench, command: str, traces: RunTraces) -> str | None:
    """A file of the project that one more run looks for in vain."""
    done = bench.run(
        bench.original, command, Extras(preload=(dependencies.library(),), trace=True), _IDLE_SECONDS
    )
    names = (os.path.basename(name) for name in sorted(bench.in_tree(done.activity.looked_up, done.sandbox)))
    missing = (name for name in names if name not in traces.present and not _NO_INPUT.search(name))
    return next(missing, None) if done.usage.state is State.ENDED else None


def doubt_about(bench: Bench, command: str, expectation: Expectation, traces: RunTraces) -> str | None:
    """Why the run seems to have computed nothing. The user's own statement of what is right settles it."""
    check, templates = expectation.history.project.check, expectation.templates
    if check.expect or check.command:
        return None
    if complaint := complaint_in(traces):
        return complaint
    streams = [templates[name] for name in (STDOUT, STDERR) if name in templates]
    for template in streams:
        if usage := _ending_usage(template, traces):
            return f"it ends with a usage text, '{tokens.shown(usage)}'"
    printed = [token for it in streams for _, token in _computed(it, traces, _last_lines(it))]
    files = (it for name, it in templates.items() if name not in (STDOUT, STDERR))
    results = printed or [token for it in files for _, token in _computed(it, traces, _last_lines(it))]
    if _has_diverged(results):
        return "its results are NaN or infinite"
    values = list(map(tokens.number, results))
    is_idle = values[-1:] == [0] and 2 * values.count(0) >= len(values)
    if is_idle and (missing := _missing_input(bench, command, traces)):
        return f"it looks for {missing}, which is not there, and its results are 0"
    lines = [line for template in templates.values() for line in template.text.lines]
    if results or expectation.summary.files or len(lines) > _MOST_LINES or any(map(_VERDICT.search, lines)):
        return None
    return "it prints no number that it worked out"
