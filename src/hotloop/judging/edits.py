"""A change as the old and new content of files, and as hunks that can be left out one by one."""

import difflib
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_CONTEXT = 3
_MOST_LINES_COMPARED = 100_000
_MOST_LINES_SHOWN = 200


@dataclass(frozen=True)
class FileEdit:
    path: Path
    """Absolute, with links resolved."""
    old: bytes | None
    new: bytes | None
    """None where there is no such file."""
    mode: int


@dataclass(frozen=True)
class PatchHunk:
    edit: FileEdit
    old_lines: range
    new_lines: range
    """These two count from 0, and leave out the context."""
    diff: str


def _lines(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def _shown(lines: Iterable[tuple[str, bytes]]) -> str:
    texts = [sign + line.decode(errors="replace").rstrip("\r\n") for sign, line in lines]
    rest = len(texts) - _MOST_LINES_SHOWN
    return "\n".join(texts[:_MOST_LINES_SHOWN] + [f"... and {rest:,} more lines"] * (rest > 0))


def hunks_of(edit: FileEdit) -> Iterator[PatchHunk]:
    """As `diff -u` divides it. A file that is new, deleted, binary or huge is one hunk."""
    old, new = _lines(edit.old), _lines(edit.new)
    if any(b"\0" in (content or b"") for content in (edit.old, edit.new)):
        yield PatchHunk(edit, range(len(old)), range(len(new)), "(a binary file)")
    elif not old or not new or len(old) + len(new) > _MOST_LINES_COMPARED:
        signed = [*(("-", line) for line in old), *(("+", line) for line in new)]
        yield PatchHunk(edit, range(len(old)), range(len(new)), _shown(signed))
    else:
        for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
            signed = []
            for tag, old_start, old_end, new_start, new_end in group:
                signed += [(" " if tag == "equal" else "-", line) for line in old[old_start:old_end]]
                signed += [("+", line) for line in new[new_start:new_end] if tag != "equal"]
            changed = [step for step in group if step[0] != "equal"]
            first, last = changed[0], changed[-1]
            yield PatchHunk(edit, range(first[1], last[2]), range(first[3], last[4]), _shown(signed))


def content_with(edit: FileEdit, hunks: Sequence[PatchHunk]) -> bytes | None:
    """The file once those of the hunks that belong to it are applied."""
    own = sorted((hunk for hunk in hunks if hunk.edit is edit), key=lambda hunk: -hunk.old_lines.start)
    if not own or edit.new is None:
        return None if own else edit.old
    lines, new = _lines(edit.old), _lines(edit.new)
    for hunk in own:
        lines[hunk.old_lines.start : hunk.old_lines.stop] = new[hunk.new_lines.start : hunk.new_lines.stop]
    return b"".join(lines)
