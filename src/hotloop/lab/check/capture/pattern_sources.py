"""Finds the text in a run's output that one of the user's patterns is about."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.tokens import shown
from hotloop.project.model import Pattern

# No file can have these names, since a file's name is normalised.
STDOUT = "./standard output"
STDERR = "./standard error"


def title(source: str) -> str:
    return source.removeprefix("./")


def fits(name: str, globs: Iterable[str]) -> bool:
    """Whether a file, or a folder above it, fits a glob. A glob without a slash fits at any depth."""
    for glob in map(os.path.normpath, globs):
        forms = {glob, glob.replace("**/", "")} | (set() if "/" in glob else {f"*/{glob}"})
        if name == glob or any(fnmatchcase(name, form) or fnmatchcase(name, f"{form}/*") for form in forms):
            return True
    return False


def reads(pattern: Pattern, source: str) -> bool:
    is_stream = source in (STDOUT, STDERR)
    return is_stream if pattern.file is None else not is_stream and fits(source, [pattern.file])


def sources(output: RunOutput) -> list[str]:
    return [STDOUT, STDERR, *sorted(output.files)]


def content(output: RunOutput, source: str) -> bytes:
    if source in (STDOUT, STDERR):
        return output.stdout if source == STDOUT else output.stderr
    return output.files[source].read_bytes()


def decoded(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def searched(pattern: Pattern, output: RunOutput) -> list[str]:
    return [decoded(content(output, source)) for source in sources(output) if reads(pattern, source)]


def last_lines(texts: Iterable[bytes]) -> str:
    lines = [line for text in texts for line in text[-4000:].strip().splitlines()[-6:] if line.strip()]
    return (
        "Its last lines were:\n" + "\n".join(f"  {shown(line)}" for line in lines)
        if lines
        else "It is empty."
    )


def unmatched(key: str, pattern: Pattern, output: RunOutput) -> str:
    """The message for a pattern that matched nothing."""
    names = [source for source in sources(output) if reads(pattern, source)]
    if not names:
        written = ", ".join(sorted(output.files)[:8]) or "nothing"
        return (
            f"{pattern.place}: '{key}' reads {pattern.file}, which the run did not write. It wrote {written}."
        )
    where = "the program's output" if pattern.file is None else ", ".join(names[:3])
    ending = last_lines(content(output, name) for name in names[:3])
    return f"{pattern.place}: '{key}' matched nothing in {where}. {ending}"
