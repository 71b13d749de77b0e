"""A source file as coloured pieces of text, with the references in its loops and their definitions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from hotloop.reporting.viewer.rows import loop_row
from hotloop.reporting.viewer.tree import Key
from hotloop.reporting.viewer.viewed_project import NotFoundError, ViewedProject
from hotloop.results.storage.documents import as_json
from hotloop.results.survey.records import ArrayDefinition, ArrayMention, FileDetails
from hotloop.source.ir.loops import Language

Piece = tuple[str, str, int | None]
"""Text, its CSS classes, and the index of the definition that it refers to."""

_LEXERS = {Language.C: "c", Language.CXX: "cpp"}
_STYLES = (
    (Comment.Preproc, "directive"),
    (Comment.PreprocFile, "directive"),
    (Comment, "comment"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Builtin, "builtin"),
    (Number, "number"),
    (String, "string"),
)
_SENTINEL = re.compile(r"!(\$|ocl\b|(dir|dec|gcc|pgi)\$|ibm\*)", re.I)
_LONGEST_COLOURED = 1_000_000
_LONGEST_DECLARATION = 12


def listing(viewed: ViewedProject, name: str) -> dict[str, Any]:
    number = viewed.file_named(name)
    file = viewed.project.files[number]
    content, changed = viewed.read(file.file)
    details = FileDetails() if changed else file.details()
    raw_lines = content.splitlines()
    lines = list(_coloured([line.decode(errors="replace") for line in raw_lines], file.language))
    mentions = defaultdict(list)
    for mention in details.mentions:
        mentions[mention.line - 1].append(mention)
    for index, found in mentions.items():
        if index < len(lines):
            lines[index] = _marked(lines[index], raw_lines[index], found)
    return {
        "file": name,
        "changed": changed,
        "lines": lines,
        "definitions": _definitions(viewed, details.definitions),
        "loops": [loop_row(viewed, Key("loop", number, at), loop) for at, loop in enumerate(file.loops)],
        "findings": [as_json(each) for each in viewed.findings if each.file == file.file and not changed],
        "diagnostics": [{"line": found.line, "message": found.message} for found in file.diagnostics],
    }


def _coloured(lines: list[str], language: Language) -> Iterator[list[Piece]]:
    text = "".join(f"{line}\n" for line in lines)
    # Pygments' fixed-form lexer knows neither tabs nor long lines, so the free-form one reads a disguise.
    disguise = re.sub(r"(?m)^[cC*]", "!", text) if language is Language.FIXED_FORTRAN else text
    pieces: list[Piece] = []
    start = 0
    for style, length in _runs(disguise, language):
        first, *others = text[start : start + length].split("\n")
        start += length
        pieces.append((first, style, None))
        for other in others:
            yield [piece for piece in pieces if piece[0]]
            pieces = [(other, style, None)]


def _runs(text: str, language: Language) -> list[tuple[str, int]]:
    """The style and length of each stretch of the text."""
    if len(text) <= _LONGEST_COLOURED:
        tokens = get_lexer_by_name(_LEXERS.get(language, "fortran")).get_tokens_unprocessed(text)
        styled = ((_style(token, value), len(value)) for _, token, value in tokens)
        runs = [(style, sum(size for _, size in run)) for style, run in groupby(styled, lambda pair: pair[0])]
        if sum(length for _, length in runs) == len(text):
            return runs
    return [("", len(text))]


def _style(token: tuple[str, ...], value: str) -> str:
    style = _token_style(token)
    return "directive" if style == "comment" and _SENTINEL.match(value) else style


@cache
def _token_style(token: tuple[str, ...]) -> str:
    return next((style for kind, style in _STYLES if token[: len(kind)] == kind), "")


def _marked(pieces: list[Piece], raw: bytes, mentions: list[ArrayMention]) -> list[Piece]:
    """Splits a line's pieces at its references. In `a(b(i))`, the inner one is laid over the outer."""
    text = "".join(piece[0] for piece in pieces)
    styles = [style for part, style, _ in pieces for _ in part]
    marks: list[tuple[str, int | None]] = [("", None)] * len(text)
    for mention in sorted(mentions, key=lambda found: (found.column - found.end_column, found.writes)):
        first, last = (
            len(raw[:end].decode(errors="replace")) for end in (mention.column, mention.end_column)
        )
        mark = "array " + ("store" if mention.writes else "load") + " indirect" * mention.indirect
        marks[first:last] = [(mark, mention.definition)] * (last - first)
    runs = groupby(range(len(text)), lambda at: (f"{styles[at]} {marks[at][0]}".strip(), marks[at][1]))
    return [("".join(text[at] for at in run), style, definition) for (style, definition), run in runs]


def _definitions(viewed: ViewedProject, definitions: tuple[ArrayDefinition, ...]) -> list[dict[str, Any]]:
    @cache
    def lines_of(file: str) -> list[str]:
        try:
            content, changed = viewed.read(file)
        except NotFoundError:
            return []
        return [] if changed else [line.decode(errors="replace") for line in content.splitlines()]

    def declaration(found: ArrayDefinition) -> str:
        """From the start of the statement to the line that holds the name."""
        if found.file is None or found.line is None:
            return ""
        name = re.compile(rf"\b{re.escape(re.split(r'[%.:>]', found.name)[-1])}\b", re.I)
        lines = lines_of(found.file)[found.line - 1 : found.line - 1 + _LONGEST_DECLARATION]
        last = next((at for at, line in enumerate(lines) if name.search(line)), 0)
        return "\n".join(line.strip()[:200] for line in islice(lines, last + 1))

    return [
        {**found._asdict(), "text": declaration(found), "surveyed": found.file in viewed.file_numbers}
        for found in definitions
    ]
