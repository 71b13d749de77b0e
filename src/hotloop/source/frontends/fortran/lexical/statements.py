"""Lines of either source form to statements, each with a map back to the bytes that it came from.

A statement's text is in lower case and has no blanks, as fixed form demands. The content of strings and
Hollerith constants is dropped too, so that every bracket, comma and equals sign that remains is syntax.
"""

from __future__ import annotations

import re
from itertools import accumulate, compress, count

from hotloop.source.frontends.fortran.lexical.forms import Form
from hotloop.source.frontends.fortran.lexical.preprocessor import Lines
from hotloop.source.frontends.fortran.lowering.constructors import new_span
from hotloop.source.ir.expressions import Span

Piece = tuple[int, int, str]
"""Line, column, and text with no blanks at either end."""

_BOM = "\xef\xbb\xbf"
_BLANKS = " \t\f\v\x1a\0"
_VISIBLE = bytes(chr(code) not in _BLANKS for code in range(256))
_NO_BLANKS = str.maketrans("", "", _BLANKS)
_SPECIAL = re.compile(r"""['"!;]|(?:[(,/=.]|\d *\*) *(\d+) ?[hH]""")
_MAYBE_SPECIAL = re.compile(r"""['"!;hH]""")
_SENTINEL = re.compile(
    r"(?i)(\$omp|\$acc|\$cuf|\$pgi|ocl(?= )|(?:dir|dec|gcc|pgi|smp)\$|ibm\*|ibm[tp](?= )|\$(?=[\s&]))"
)
_LABEL = re.compile(r"\d{1,5}(?=\s)")
_FORMAT = re.compile(r"(?i)format *\(")
_TAB_CARD = re.compile(r"([ \d]{0,5})\t([1-9]?)")


class Statement:
    __slots__ = ("end_line", "label", "line", "pieces", "text")

    def __init__(self, text: str, label: int, pieces: list[Piece]) -> None:
        self.text = text
        """Starts with `#` for a cpp marker and with `!` for a directive; these two keep their blanks."""
        self.label = label
        self.pieces = pieces
        self.line = pieces[0][0]
        self.end_line = pieces[-1][0]

    def places(self) -> list[int]:
        """For each character of `text`, its line times 2**20 plus its column."""
        places: list[int] = []
        for line, column, text in self.pieces:
            places += compress(count((line << 20) + column), text.encode("latin-1").translate(_VISIBLE))
        return places


class Text:
    """A file's statements, and where they are in it."""

    def __init__(self, written: list[str], form: Form, preprocessed: Lines | None = None) -> None:
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in written)]
        self.lines, self._edits = preprocessed or (written, {})
        self.preprocessed = preprocessed is not None
        self._unexpanded = written if self._edits else []
        self.form = form
        self.conditional: set[int] = set()
        """The lines that start with `!$`, which only a build with OpenMP compiles."""
        self.statements: list[Statement] = []

    def span(self, first: Statement, last: Statement) -> Span:
        line, column, _ = first.pieces[0]
        end_line, end_column, text = last.pieces[-1]
        if self._edits:
            return self.between(line, column, end_line, end_column + len(text))
        return new_span(
            self._starts[line] + column, self._starts[end_line] + end_column + len(text), line, end_line
        )

    def between(self, line: int, column: int, end_line: int, end_column: int) -> Span:
        editable = True
        if self._edits:
            column, exact_start = self._as_written(line, column, is_end=False)
            end_column, exact_end = self._as_written(end_line, end_column, is_end=True)
            editable = exact_start and exact_end
        return new_span(
            self._starts[line] + column, self._starts[end_line] + end_column, line, end_line, editable
        )

    def _as_written(self, line: int, column: int, is_end: bool) -> tuple[int, bool]:
        shift = 0
        for edit in self._edits.get(line, ()):
            if column <= edit.start:
                break
            if column < edit.end:
                return edit.original_end if is_end else edit.original_start, False
            shift = edit.original_end - edit.end
        return column + shift, True

    def macro_at(self, span: Span) -> str:
        """The name of the macro whose expansion is just this text, if there is one."""
        start = self._starts[span.line]
        for edit in self._edits.get(span.line, ()) if span.editable else ():
            if (start + edit.original_start, start + edit.original_end) == (span.start, span.end):
                name = self._unexpanded[span.line - 1][edit.original_start : edit.original_end]
                return name if name.isidentifier() else ""
        return ""

    def unexpanded(self, statement: Statement) -> str:
        """Its lines in lower case and without blanks, if they hold a macro."""
        lines = dict.fromkeys(line for line, _, _ in statement.pieces)
        if self._edits.keys().isdisjoint(lines):
            return ""
        return "".join(word for line in lines for word in self._unexpanded[line - 1].lower().split())

    def written(self, statement: Statement) -> str:
        """The statement on one line, with its strings and its letter case."""
        return " ".join(self.lines[line - 1][at : at + len(text)] for line, at, text in statement.pieces)

    def split(self, openmp: bool) -> None:
        joiner = _Joiner(self, openmp)
        if self.form.fixed:
            joiner.read_fixed(set(self._edits))
        else:
            joiner.read_free()
        joiner.finish()


def lines_of(text: str) -> list[str]:
    lines = text.split("\n")
    if text.startswith(_BOM):
        lines[0] = _without_bom(lines[0])
    return lines


def _without_bom(line: str) -> str:
    """A line as long as before that reads as if the mark were not there."""
    rest = line[len(_BOM) :]
    if rest[:1] in ("*", "#") or re.match(r"(?i)c(?![a-z]|\s*[=(%])", rest):
        return ("#" if rest[0] == "#" else "!") + "   " + rest[1:]
    return "   " + rest


class _Joiner:
    """Collects the pieces of one statement after another."""

    def __init__(self, text: Text, openmp: bool) -> None:
        self.text = text
        self.openmp = openmp
        self.output = text.statements
        self.pieces: list[Piece] = []
        self.label = 0
        self.quote = ""
        """The mark that will close the string that the last line left open."""
        self.hollerith = 0
        """Characters of a Hollerith constant that the last line left over."""
        self.branches: list[tuple[list[Piece], int]] = []
        """For each open `#if`, the unfinished statement that each of its branches continues."""
        self.directive_continues = False

    def finish(self) -> None:
        pieces = self.pieces
        if pieces:
            text = pieces[0][2] if len(pieces) == 1 else "".join([piece[2] for piece in pieces])
            text = text.replace(" ", "").lower()
            if not text.isprintable():
                text = text.translate(_NO_BLANKS)
            if text:
                self.output.append(Statement(text, self.label, pieces))
            self.pieces = []
        self.label = self.hollerith = 0
        self.quote = ""

    def read_fixed(self, expanded: set[int]) -> None:
        lines, width = self.text.lines, self.text.form.width
        in_format = False
        for number, line in enumerate(lines, 1):
            if not line:
                continue
            if line[0] in "cC*!dD#":
                if line[0] == "#":
                    self._marker(number, line, _continues(lines, number))
                if line[1:2] in " >" or not (line := self._comment(number, line, 0)):
                    continue
            if line.startswith("      ") and not _MAYBE_SPECIAL.search(line) and number not in expanded:
                # Most lines start a statement, and hold no label, string or comment.
                if code := line[:width].strip(" \t&"):
                    self.finish()
                    self.pieces.append((number, line.index(code[0]), code))
                    in_format = False
                continue
            field, column = line[:6], 6
            continued = False
            if field == "      ":
                field = ""
            elif "\t" in field and (card := _TAB_CARD.match(line)):
                field, column, continued = card[1], card.end(), bool(card[2])
            elif "!" in field[:5]:
                self._comment(number, line, line.index("!"))
                continue
            elif field[0] == "&":
                field, column, continued = "", 1, True
            else:
                field, continued = field[:5], field[5:] not in " 0"
            field = field and field.translate(_NO_BLANKS)
            if field and not field.isdecimal():
                field, column, continued = "", 0, False
            body = line[column:] if number in expanded else line[column : column + width - 6]
            if not continued:
                code = body.lstrip()
                if not code or code[0] == "!":
                    if code:
                        self._comment(number, line, line.index("!"))
                    continue
                self.finish()
                if field:
                    self.label = int(field)
                in_format = bool(field and _FORMAT.match(code))
            if in_format:
                continue
            if self.quote or self.hollerith or (_MAYBE_SPECIAL.search(body) and _SPECIAL.search(body)):
                body, column = self._masked(number, column, body, 66)
            if code := body.lstrip():
                # A file that serves both forms ends its continued lines with an ampersand too.
                self.pieces.append((number, column + len(body) - len(code), code.rstrip(" \t&")))

    def read_free(self) -> None:
        continued = False
        waiting: list[bool] = []
        for number, line in enumerate(self.text.lines, 1):
            code = line.lstrip()
            if not code:
                continue
            if code[0] == "#":
                if code.startswith("#if"):
                    waiting.append(continued)
                elif code == "#else" and waiting:
                    continued = waiting[-1]
                elif code == "#endif" and waiting:
                    waiting.pop()
                self._marker(number, code, continued)
                continue
            if code[0] == "!":
                if code[1:2] in " -!" or not (line := self._comment(number, line, len(line) - len(code))):
                    continue
                if not (code := line.lstrip()) or code[0] == "!":
                    continue
            column = len(line) - len(code)
            if continued and code[0] == "&":
                code, column = code[1:], column + 1
            elif not continued and code[0].isdigit() and (label := _LABEL.match(code)):
                self.label = int(label[0])
                code, column = code[label.end() :], column + label.end()
            if self.quote or (_MAYBE_SPECIAL.search(code) and _SPECIAL.search(code)):
                code, column = self._masked(number, column, code, 0)
            code = code.rstrip()
            continued = code.endswith("&") or (bool(self.quote) and line.rstrip().endswith("&"))
            self._add(number, column, code.rstrip("&") if continued else code)
            if not continued:
                self.finish()

    def _add(self, number: int, column: int, text: str) -> None:
        if code := text.lstrip():
            self.pieces.append((number, column + len(text) - len(code), code.rstrip()))

    def _masked(self, number: int, column: int, body: str, padded: int) -> tuple[str, int]:
        """Blank out strings, cut the comment, and finish statements at semicolons. Returns what is left."""
        output, at = "", 0
        while True:
            if self.hollerith:
                taken = min(self.hollerith, len(body) - at)
                self.hollerith = max(0, self.hollerith - max(padded, len(body)) + at)
                output += " " * taken
                at += taken
                if self.hollerith:
                    return output, column
                output = output[:-1] + "'" if output else "'"
            elif self.quote:
                close = body.find(self.quote, at)
                if close < 0:
                    return output, column
                output += " " * (close - at) + "'"
                at, self.quote = close + 1, ""
            found = _SPECIAL.search(body, at)
            if not found:
                return output + body[at:], column
            start = found.start(1) if found[1] else found.start()
            output += body[at:start]
            at = found.end()
            if found[0] == "!":
                return output, column
            if found[0] == ";":
                self._add(number, column, output)
                self.finish()
                output, column = "", column + len(output) + 1
            else:
                output += "'".ljust(at - start)
                self.quote, self.hollerith = ("", int(found[1]) or 1) if found[1] else (found[0], 0)

    def _marker(self, number: int, line: str, inside_statement: bool) -> None:
        if line == "#else" and self.branches:
            pieces, label = self.branches[-1]
            # Where each branch holds a part of one statement, the last branch's part is kept.
            if self.text.form.fixed and _is_complete(self.pieces):
                self.finish()
            self.pieces, self.label = list(pieces), label
        elif not inside_statement:
            self.finish()
        if line.startswith("#if"):
            self.branches.append((list(self.pieces), self.label))
        elif line == "#endif" and self.branches:
            self.branches.pop()
        if not (inside_statement and line.startswith("#include")):
            self.output.append(Statement(line, 0, [(number, 0, "#")]))

    def _comment(self, number: int, line: str, column: int) -> str:
        """Record a directive. For a line of conditional compilation, return it without its sentinel."""
        found = _SENTINEL.match(line, column + 1)
        if not found:
            return ""
        fixed, end = self.text.form.fixed, found.end()
        if found[0] == "$":
            if not self.openmp or (
                fixed and (column or line[2:5].strip(" \t0123456789")) and "\t" not in line
            ):
                return ""
            self.text.conditional.add(number)
            return " " * end + line[end:]
        family = found[0].lower().strip("$*")
        body = line[end : self.text.form.width].split("!")[0].rstrip()
        continues = self.directive_continues or (
            fixed and column == 0 and body[:1] not in " \t0" and end == 5
        )
        self.directive_continues = body.endswith("&")
        if not fixed and self.pieces:
            return ""
        self.finish()
        piece = (number, column, line[column : end + len(body)])
        last = self.output[-1] if self.output else None
        if continues and last and last.text.startswith(f"!{family} "):
            body = body[1:] if fixed and body[:1] != " " else body.lstrip().removeprefix("&")
            self.output[-1] = Statement(f"{last.text} {body.strip('& ')}", 0, [*last.pieces, piece])
        else:
            self.output.append(Statement(f"!{family} {body.removeprefix('0').strip('& ')}", 0, [piece]))
        return ""


def _continues(lines: list[str], start: int) -> bool:
    """Whether the next fixed-form line of code is a continuation."""
    for at in range(start, len(lines)):
        line = lines[at]
        if line.strip() and line[0] not in "cC*#" and not line.lstrip().startswith("!"):
            return bool(re.match(r" {5}[^ \t0]|\t[1-9]", line))
    return False


def _is_complete(pieces: list[Piece]) -> bool:
    text = "".join(piece[2] for piece in pieces)
    return text.count("(") == text.count(")") and not text.endswith((",", "+", "-", "="))
