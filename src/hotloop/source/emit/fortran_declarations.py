"""The type declaration statements of a Fortran routine, as far as a transform edits them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.origins import Origins
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.expressions import Span, Variable
from hotloop.source.refusal import RefusalError

Tokens = tuple[Lexeme, ...]
_TYPES = {"integer", "real", "complex", "logical", "double", "doubleprecision"}
_CONTINUED_CARD = re.compile(r" {5}[^\s0]|\t[1-9]")


def statements(style: FileStyle, start: int, end: int) -> Iterator[Tokens]:
    """The tokens of each statement, over all its lines."""
    found: list[Lexeme] = []
    for token in style.between(start, end):
        if found and (token.text == ";" or _ends_between(style, found[-1], token)):
            yield tuple(found)
            found = []
        found += [token] * (token.text != ";")
    yield from [tuple(found)] * bool(found)


def _ends_between(style: FileStyle, last: Lexeme, following: Lexeme) -> bool:
    line, is_new_line, _ = style.text[last.end : following.start].partition("\n")
    if style.fixed and is_new_line:
        return not _CONTINUED_CARD.match(style.text, style.line_start(following.start))
    return bool(is_new_line) and "&" not in line.partition("!")[0]


def occurrences(style: FileStyle, span: Span, name: str) -> list[int]:
    """Where this text has a name: in code, in inactive branches and in directives, but not as a component."""
    found = [
        it.start
        for it in style.between(span.start, span.end)
        if it.text.lower() == name and style.before(it.start).text != "%"
    ]
    word = re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE)
    lines = (
        *style.between(span.start, span.end, Lexical.DIRECTIVE),
        *style.between(0, span.end, Lexical.CONDITIONAL),
    )
    return sorted(found + [it.start for it in lines if word.search(it.text)])


def heading(origins: Origins) -> set[str]:
    """The words of the routine's first statement."""
    span = origins.routine.span
    return {it.text.lower() for it in next(statements(origins.style, span.start, span.end))}


@dataclass(frozen=True)
class TypeDeclaration:
    style: FileStyle
    specifier: Tokens
    attributes: tuple[Tokens, ...]
    entities: tuple[Tokens, ...]

    @property
    def span(self) -> Span:
        start, end = self.specifier[0].start, self.entities[-1][-1].end
        return Span(start, end, self.style.line_of(start), self.style.line_of(end))

    @property
    def type(self) -> str:
        """As it is written."""
        return self.style.text[self.specifier[0].start : self.specifier[-1].end]

    def entity(self, name: str) -> Tokens:
        return next((it for it in self.entities if it[0].text.lower() == name), ())

    def has(self, attribute: str) -> bool:
        return any("".join(it.text for it in own).lower() == attribute for own in self.attributes)

    def followed_by(self, lines: Sequence[str]) -> Edit:
        """Statements get its indentation."""
        style, indent = self.style, self.style.indent_at(self.span.start)
        end = style.past_comments(self.span.end)
        written = (style.directive_line(it[2:], indent) if it[:2] == "!$" else indent + it for it in lines)
        return edit(end, end, "".join(style.newline + it for it in written))

    def without(self, names: Sequence[str], instead: Sequence[str] = ()) -> list[Edit]:
        """With these statements in the place of the entities of these names."""
        style, entities = self.style, self.entities
        kept = [n for n, it in enumerate(entities) if it[0].text.lower() not in names]
        if not kept:
            start = style.line_start(self.span.start) - len(style.newline)
            if instead:
                return [edit(start, self.span.end, self.followed_by(instead).text.decode("latin-1"))]
            return [edit(start, style.past_comments(self.span.end), "")]
        gone = (n for n in range(kept[-1]) if n not in kept)
        edits = [edit(entities[n][0].start, entities[n + 1][0].start, "") for n in gone]
        edits += [edit(entities[kept[-1]][-1].end, self.span.end, "")] * (kept[-1] + 1 < len(entities))
        return edits + [self.followed_by(instead)] * bool(instead)

    def _shaping(self, name: str) -> Tokens:
        """The entity or the DIMENSION attribute."""
        shared = (it for it in self.attributes if it[0].text.lower() == "dimension")
        return next(it for it in (self.entity(name), *shared) if len(it) > 1)

    def shape_of(self, name: str) -> str:
        """As it is written, with its brackets."""
        shape = self._shaping(name)
        return self.style.text[shape[1].start : shape[-1].end]

    def with_assumed_shape(self, name: str) -> Edit:
        """For one dimension, whose lower bound stays. An entity's shape overrides a DIMENSION attribute."""
        entity, shape = self.entity(name), self._shaping(name)
        colon = next((it for it in _outside_brackets(shape[2:-1]) if it.text == ":"), None)
        lower = self.style.text[shape[1].end : colon.start] if colon else ""
        own = shape if len(self.entities) == 1 else entity
        return edit(own[0].end, own[-1].end, f"({lower}:)")


def declaration_of(origins: Origins, variable: Variable) -> TypeDeclaration | None:
    """The routine's statement that gives it its type, if that is a number or a logical."""
    own = [it for it in _declarations(origins) if it.entity(variable.name)]
    is_its = variable.declared is None and any(
        variable.key == f"{it}::{variable.name}" for it in origins.routine.symbols
    )
    return own[0] if is_its and len(own) == 1 else None


def sole_declaration(origins: Origins, variable: Variable) -> TypeDeclaration:
    """Raises `RefusalError` unless that statement says all that the routine declares of it, and can be edited."""
    style, name = origins.style, variable.name
    found = declaration_of(origins, variable)
    others = (it for it in occurrences(style, _specification(origins), name) if not _in_heading(origins, it))
    if not found or list(others) != [found.entity(name)[0].start]:
        raise RefusalError(f"{name} is not declared in one plain statement, or other declarations use it")
    span = found.span
    style.require_editable(span.start, span.end)
    is_configured = any(
        it.span.start < span.end and span.start < it.span.end and origins.routine.span not in it.span
        for it in style.source.configurable
    )
    if is_configured or style.between(style.line_start(span.start), span.end, Lexical.CONDITIONAL):
        raise RefusalError(f"the declaration of {name} depends on the build")
    if not style.starts_line(span.start) or style.after(span.end).text == ";":
        raise RefusalError(f"the declaration of {name} shares its line")
    return found


def by_declaration(
    origins: Origins, arrays: Sequence[Variable]
) -> list[tuple[TypeDeclaration, list[Variable]]]:
    found = sorted(((sole_declaration(origins, it), it) for it in arrays), key=lambda it: it[0].span.start)
    return [(key, [it for _, it in own]) for key, own in groupby(found, lambda it: it[0])]


def _in_heading(origins: Origins, offset: int) -> bool:
    span = origins.routine.span
    return span.start <= offset < next(statements(origins.style, span.start, span.end))[-1].end


def _specification(origins: Origins) -> Span:
    routine = origins.routine
    ends = (it.span.start for it in routine.body if getattr(it, "body", True))
    return Span(routine.span.start, next(ends, routine.span.end), routine.span.line, routine.span.line)


@lru_cache(maxsize=8)
def _declarations(origins: Origins) -> list[TypeDeclaration]:
    style, span = origins.style, _specification(origins)
    found = []
    for tokens in list(statements(style, span.start, span.end))[1:]:
        if tokens[0].text.lower() in _TYPES:
            words = [it.text for it in tokens]
            at = 1 + (words[0].lower() == "double")
            at += 2 if words[at : at + 1] == ["*"] else _bracketed(words[at:])
            colons = next((n for n in range(at, len(words)) if words[n : n + 2] == [":", ":"]), None)
            attributes, entities = (tokens[at:colons], tokens[colons + 2 :]) if colons else ((), tokens[at:])
            found.append(TypeDeclaration(style, tokens[:at], _items(attributes), _items(entities)))
    return found


def _bracketed(words: Sequence[str]) -> int:
    """How many of these are the brackets that they start with."""
    depth = 0
    for count, word in enumerate(words):
        if not depth and (count or word != "("):
            return count
        depth += (word == "(") - (word == ")")
    return len(words)


def _outside_brackets(tokens: Tokens) -> Iterator[Lexeme]:
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        yield from [token] * (not depth)


def _items(tokens: Tokens) -> tuple[Tokens, ...]:
    commas = {it for it in _outside_brackets(tokens) if it.text == ","}
    return tuple(tuple(own) for is_comma, own in groupby(tokens, commas.__contains__) if not is_comma)
