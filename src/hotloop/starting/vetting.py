"""Finds the signs that a run stopped before its work, as many programs do with an exit status of 0."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.lab.bench import Bench, Run
from hotloop.lab.check import tokens
from hotloop.lab.check.expectation import Expectation
from hotloop.lab.workspace.trees import File

_LAST_LINES = 3
_MOST_LINES = 300
_LARGEST_SETTINGS = 1 << 15
_COMPLAINT = re.compile(
    r"(?<!\d )\b(FAILED|UNSUCCESSFUL)\b(?!\W*0)|(?i:^\W*(usage|syntax|fatal|error)\b\W*(?<![=\s])\s+[a-z'\"./<\[]"
    r"|\babort(ed|ing)\b|\b(could ?n.t|can ?n?.t|unable to|failed to) (open|read|find)|does not exist|no such file)"
)
_VERDICT = re.compile(rb"\b(pass|success|ok\b|valid|correct|verif|converged)", re.IGNORECASE)
_WORD = re.compile(r"[\w./+-]+")
_SUFFIX = re.compile(r"\w\.[A-Za-z]\w*$")


@dataclass(frozen=True)
class RunTraces:
    """What must be taken from a traced run before its lane is used again."""

    ending: tuple[str, ...]
    """The last lines of each stream."""
    given: bytes
    """Its command, and the files of settings that it read."""
    code: tuple[File, ...]
    present: frozenset[str]
    """The last part of the name of each file that it read or left."""


def traces_of(bench: Bench, done: Run) -> RunTraces:
    tree = bench.laid_out(bench.original)

    def files(paths: frozenset[str]) -> list[File]:
        return [file for name in bench.in_tree(paths, done.lane) if isinstance(file := tree.get(name), File)]

    read = (file.content for file in files(done.activity.read))
    given = [path.read_bytes() for path in read if path.stat().st_size <= _LARGEST_SETTINGS]
    ending = []
    for path in (done.launch.stdout, done.launch.stderr):
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - 4096))
            lines = stream.read().decode(errors="replace").splitlines()
        ending += [line.strip() for line in lines if line.strip()][-_LAST_LINES:]
    names = (*tree, *done.lane.copy.written(), *done.activity.read, *done.activity.written)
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


def _computed(expectation: Expectation, traces: RunTraces) -> Iterator[bytes]:
    """The compared numbers that are neither repeated from its input nor part of a text in its code."""
    given = {tokens.number(token) for token in tokens.NUMBER.findall(traces.given)}
    code = [file.content.read_bytes() for file in traces.code]
    for template in expectation.templates.values():
        for index, line in enumerate(template.text.lines):
            spans = tokens.layout(line).spans
            for slot, token in template.compared_tokens(index):
                labelled = line[spans[slot - 1][1] if slot else 0 : spans[slot][1]].strip()
                is_literal = labelled != token and any(labelled in binary for binary in code)
                if not is_literal and tokens.number(token) not in given:
                    yield token


def doubt_about(expectation: Expectation, traces: RunTraces) -> str | None:
    """Why the run seems to have computed nothing. The user's own statement of what is right settles it."""
    check, summary = expectation.history.project.check, expectation.summary
    if check.expect or check.command:
        return None
    if complaint := complaint_in(traces):
        return complaint
    lines = [line for template in expectation.templates.values() for line in template.text.lines]
    if summary.files or len(lines) > _MOST_LINES or any(map(_VERDICT.search, lines)):
        return None
    return None if any(_computed(expectation, traces)) else "it prints no number that it worked out"
