"""Shortens a run whose size stands in a file of settings, such as a namelist."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hotloop.starting.folder import Folder

_MOST_BYTES = 1 << 15
_SETTING = re.compile(r"\b(([A-Za-z]\w*)[ \t]*[=: \t][ \t]*)([1-9]\d{0,11})(?![\w.])", re.ASCII)
_COMMENT = re.compile(r"[#!].*")
_STEPS = re.compile(r"\w*(steps?|cycles?)(_?max)?|n_?(t|times?|it|iters?)|itmax|(num_?)?iterations|run")
_SIZE = re.compile(
    r"\w*(cells?|points|particles|atoms|zones|elements)(_?[xyz])?|n_?[xyz](_?glob\w*)?|[ijk]max"
)
_NO_WORK = re.compile(
    r"out|print|write|dump|save|plot|log|check|report|freq|every|per_|start|first|init|ghost|halo"
    r"|^((min|max)_?)?time_?step$"
)
_CUTS = ((8, 1), (16, 2), (32, 4), (64, 8))
"""What the steps and the sizes are divided by. Steps go first, since fewer of them leave the caches as full."""
_FEWEST_STEPS, _LEAST_SIZE = 2, 8


@dataclass(frozen=True)
class Shortening:
    file: PurePosixPath
    edits: tuple[tuple[str, str], ...]
    """Each setting as it stands, and as it shall be."""

    @property
    def command(self) -> str:
        """Outside a private copy the variable is unset, so the command fails and the user's file is safe."""
        script = "; ".join(rf"s/\b{old}\b/{new}/g" for old, new in self.edits)
        return f'sed -i {shlex.quote(script)} "${{HOTLOOP_COPY:?}}"/{shlex.quote(str(self.file))}'

    def alone_changed(self, original: Path, copy: Path) -> bool:
        """Whether these edits are all that the file has undergone in the copy."""
        try:
            before, after = ((folder / self.file).read_bytes() for folder in (original, copy))
        except OSError:
            return False
        for old, new in self.edits:
            before = re.sub(rf"\b{old}\b".encode(), new.encode(), before)
        return before == after


def _edits(text: str, cuts: tuple[int, int]) -> Iterator[tuple[str, str]]:
    """The smallest values first, so that no edit meets the result of another."""
    for found in sorted(_SETTING.finditer(_COMMENT.sub("", text)), key=lambda found: int(found[3])):
        name, value = found[2].lower(), int(found[3])
        for kind, cut, least in zip((_STEPS, _SIZE), cuts, (_FEWEST_STEPS, _LEAST_SIZE), strict=True):
            if kind.fullmatch(name) and not _NO_WORK.search(name) and max(value // cut, least) < value:
                yield found[0], f"{found[1]}{max(value // cut, least)}"


def _holds_settings(text: str) -> bool:
    """A mesh also begins with its sizes, but its rows of numbers would then no longer fit them."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return 2 * sum(line[0] in "+-.0123456789" for line in lines) < len(lines)


def shortenings(folder: Folder, read: frozenset[PurePosixPath]) -> list[Shortening]:
    """Ever shorter versions of the file with the most to shorten, among those that a run has read."""
    texts = {file: folder.text(file) for file in sorted(read) if 0 < folder.files.get(file, 0) <= _MOST_BYTES}
    series = (
        [Shortening(file, edits) for cuts in _CUTS if (edits := tuple(dict.fromkeys(_edits(text, cuts))))]
        for file, text in texts.items()
        if _holds_settings(text)
    )
    return list(dict.fromkeys(max(series, key=lambda each: len(each[-1].edits) if each else 0, default=[])))
