"""Fortran's source forms: the columns that code may use, and continuation lines."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from hotloop.source.frontends.fortran.lexical.forms import guess_form, normalised
from hotloop.source.ir.loops import Language, SourceFile
from hotloop.source.refusal import RefusalError

_FREE_WIDTH, _CARD_WIDTH, _CARD_MARGIN = 132, 72, 6
_SENTINEL = re.compile(r"[ \t]*!\$omp|[c*]\$omp", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(r"""(?:[^!'"]|'[^']*'?|"[^"]*"?)*""")
_BREAK = re.compile(r"""'[^']*'?|"[^"]*"?|(?P<after>[ ,]|[^eEdD(][-+](?=\D)|\)\*(?!\*))""")


class FortranLines:
    def __init__(self, source: SourceFile, text: str, newline: str) -> None:
        self._source, self._text, self._newline = source, text, newline
        self._fixed = source.language is Language.FIXED_FORTRAN

    @cached_property
    def _width(self) -> int:
        if not self._fixed:
            return _FREE_WIDTH
        form = guess_form(normalised(self._source.text), PurePath(self._source.file).suffix)
        if not form.fixed or form.width <= _CARD_WIDTH:
            return _CARD_WIDTH
        # The build reads long lines, but how long is known only from those that it has.
        return max(_CARD_WIDTH, *(len(self._code(line)) for line in self._text.splitlines()))

    def require_no_sequence_numbers(self, start: int, end: int) -> None:
        lines = self._text[start : end + len(self._text[end : end + 200].partition("\n")[0])].split("\n")
        if self._fixed and any(len(self._code(line)) > self._width for line in lines):
            raise RefusalError("its lines have sequence numbers")

    def reindented(self, text: str, old: str, new: str) -> str:
        first, *lines = text.split("\n")
        if old == new:
            return text
        if any(self._code(line).count(quote) % 2 for line in (first, *lines) for quote in "'\""):
            if self._fixed:
                raise RefusalError("a string runs over several lines, where every blank counts")
            return text
        return "\n".join([first, *(self._moved(line, old, new) for line in lines)])

    def _moved(self, line: str, old: str, new: str) -> str:
        if not line.strip() or line[0] in "#!":
            return line
        margin = line[:_CARD_MARGIN]
        if not self._fixed or "\t" in margin + old + new:
            continued = self._fixed and line.lstrip("\t")[:1].isdigit()
            return new + line[len(old) :] if line.startswith(old) and not continued else line
        rest, old, new = (it[_CARD_MARGIN:] for it in (line, old, new))
        return margin + new + rest[len(old) :] if self._code(line) and rest.startswith(old) else line

    def folded(self, text: str) -> str:
        """With each new line that is too long continued on the next."""
        original = set(self._text.split("\n"))
        return "\n".join(
            line if line in original else "\n".join(self._pieces(line)) for line in text.split("\n")
        )

    def _pieces(self, line: str) -> Iterator[str]:
        ending = self._newline[:-1]
        while len(self._code(line)) > self._width:
            sentinel = _SENTINEL.match(line)
            indent = line[: len(line) - len(line.lstrip())]
            cut = max((it.end() for it in _BREAK.finditer(line[: self._width - 2]) if it["after"]), default=0)
            if cut <= len(indent) + 8:
                break
            yield line[:cut].rstrip() + ("" if self._fixed else " &") + ending
            if sentinel:
                start = f"{sentinel.group()}& "
            else:
                start = f"     &{indent[_CARD_MARGIN:30]}  " if self._fixed else f"{indent[:60]}    "
            line = start + line[cut:].lstrip()
        yield line

    def _code(self, line: str) -> str:
        """Without its comment. A directive is code."""
        sentinel = _SENTINEL.match(line)
        if self._fixed and not sentinel and line[:1] in "cC*!#dD":
            return ""
        start = sentinel.end() if sentinel else _CARD_MARGIN * (self._fixed and line[:6] == "     !")
        code = _BEFORE_COMMENT.match(line, start)
        return line[: code.end() if code else start].rstrip()
