"""Unified diffs, written and applied on bytes so that encodings and line ends stay as they are."""

import difflib
import os
import re
from collections.abc import Callable, Iterator, Mapping

from hotloop.errors import InputError

_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_CONTEXT = 3
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def _lines(text: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", text)


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'["\\]|[^ -~]', lambda found: b"\\%03o" % found[0][0], raw)
    return b'"%s"' % escaped if escaped != raw or b" " in raw else raw


def _unquoted(raw: bytes) -> str:
    if raw.startswith(b'"'):
        raw = re.sub(rb"\\([0-7]{3})", lambda found: bytes([int(found[1], 8)]), raw[1:-1])
    return os.fsdecode(raw)


def make_patch(files: Mapping[str, tuple[bytes, bytes]]) -> bytes:
    """For `patch -p1`, from each file's old and new content."""
    lines = (
        line for name, (old, new) in sorted(files.items()) for line in _diff(name, _lines(old), _lines(new))
    )
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _diff(name: str, old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    """difflib takes long over the lines that a large file starts and ends with, so it gets none but the context."""
    head = max(_alike(old, new) - _CONTEXT, 0)
    tail = max(_alike(old[head + _CONTEXT :][::-1], new[head + _CONTEXT :][::-1]) - _CONTEXT, 0)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    groups = list(difflib.SequenceMatcher(None, *middles).get_grouped_opcodes(_CONTEXT))
    if groups:
        yield from (b"--- %s\n" % _quoted(f"a/{name}"), b"+++ %s\n" % _quoted(f"b/{name}"))
    for group in groups:
        yield from _hunk(old, new, [[head + at for at in it[1:]] for it in group if it[0] != "equal"])


def _hunk(old: list[bytes], new: list[bytes], changes: list[list[int]]) -> Iterator[bytes]:
    """Its context comes from the whole file: `patch` and git take a short one to mean that the file ends there."""
    first, last = changes[0], changes[-1]
    before, after = min(_CONTEXT, first[0]), min(_CONTEXT, len(old) - last[1])
    at = first[0] - before
    yield b"@@ -%s +%s @@\n" % (_range(at, last[1] + after), _range(first[2] - before, last[3] + after))
    for start, end, new_start, new_end in changes:
        yield from (b" " + it for it in old[at:start])
        yield from (b"-" + it for it in old[start:end])
        yield from (b"+" + it for it in new[new_start:new_end])
        at = end
    yield from (b" " + it for it in old[at : at + after])


def _range(start: int, end: int) -> bytes:
    return b"%d" % end if end == start + 1 else b"%d,%d" % (start + (end > start), end - start)


def _alike(old: list[bytes], new: list[bytes]) -> int:
    return next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )


def apply_patch(patch: bytes, read: Callable[[str], bytes]) -> dict[str, bytes]:
    """The new content of each file. Every line of context must be exactly where the patch says."""
    lines: list[bytes] = []
    # An editor may have saved the patch with CRLF. Its lines then end as those of each file do.
    is_converted = patch.partition(b"\n")[0].endswith(b"\r")
    for line in _lines(re.sub(rb"\r+\n", b"\n", patch) if is_converted else patch):
        if line.startswith(b"\\") and lines:
            lines[-1] = lines[-1].removesuffix(b"\n")
        else:
            lines.append(line)

    files: dict[str, list[bytes]] = {}
    name, shift, rest = "", 0, iter(lines)
    for line in rest:
        if line.startswith(b"+++ "):
            name, shift = _unquoted(line[4:].rstrip(b"\n")).removeprefix("b/"), 0
            files[name] = _lines(read(name))
        elif name and (hunk := _HUNK.match(line)):
            old_count, new_count = int(hunk[2] or 1), int(hunk[3] or 1)
            old: list[bytes] = []
            new: list[bytes] = []
            while (len(old) < old_count or len(new) < new_count) and (entry := next(rest, b"")):
                if is_converted and any(line.endswith(b"\r\n") for line in files[name][:1]):
                    entry = entry.replace(b"\n", b"\r\n")
                old += [entry[1:]] if entry[:1] in b" -" else []
                new += [entry[1:]] if entry[:1] in b" +" else []
            start = int(hunk[1]) - bool(old_count) + shift
            if (len(old), len(new)) != (old_count, new_count) or files[name][
                start : start + old_count
            ] != old:
                raise InputError(f"{name}:{int(hunk[1])}: the patch does not fit here")
            files[name][start : start + old_count] = new
            shift += new_count - old_count
    return {name: b"".join(text) for name, text in files.items()}
