"""Directives as text. A changed one keeps its layout, its macros and its comments."""

from collections.abc import Iterator

from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.lexing import Lexeme, directive_lexemes
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.loops import Clause, Directive
from hotloop.source.refusal import RefusalError


def spelled(clause: Clause) -> str:
    return f"{clause.name}({clause.argument})" if clause.argument else clause.name


def wording(directive: Directive) -> str:
    family = "GCC" if directive.family == "gcc" else directive.family
    own = {it.name for it in directive.clauses}
    return " ".join(
        [family, *(it for it in directive.words if it not in own), *map(spelled, directive.clauses)]
    )


def directive_edits(old: Directive, new: Directive, style: FileStyle) -> Iterator[Edit]:
    """Edits to different clauses do not collide, so that several changes can be made to one directive."""
    if old is new:
        return
    span = old.span
    if not span.editable or not style.starts_line(span.start):
        raise RefusalError(f"a macro writes the directive at line {span.line}")
    style.require_editable(span.start, span.end)
    tokens = directive_lexemes(style.text, span.start, span.end)

    def cased(text: str) -> str:
        name, parenthesis, rest = text.partition("(")
        return name.upper() + parenthesis + rest if style.fortran and tokens[0].text.isupper() else text

    if old.words != new.words:
        words = [it for it in tokens if it.text.lower() in old.words][: len(old.words)]
        if len(words) < len(old.words):
            raise RefusalError(f"a macro writes part of the directive at line {span.line}")
        # As a replacement, a new word stays ahead of the clauses that other changes insert after it.
        yield edit(words[0].start, words[-1].end, cased(" ".join(new.words)))
    added = [it for it in new.clauses if not any(it is own for own in old.clauses)]
    for gone in (it for it in old.clauses if not any(it is own for own in new.clauses)):
        start, end = _place_of(gone, old, tokens)
        heir = next((it for it in added if it.name == gone.name), added[-1] if added else None)
        if heir:
            added.remove(heir)
        else:
            start = len(style.text[:start].rstrip(" \t"))
        yield edit(start, end, cased(spelled(heir)) if heir else "")
    if added:
        yield edit(tokens[-1].end, tokens[-1].end, "".join(f" {cased(spelled(it))}" for it in added))


def _place_of(clause: Clause, directive: Directive, tokens: list[Lexeme]) -> tuple[int, int]:
    places, depth = [], 0
    for at, token in enumerate(tokens):
        depth += (token.text == "(") - (token.text == ")")
        if not depth and token.text.lower() == clause.name:
            places.append([at, at])
        elif not depth and token.text == ")" and places and places[-1][0] == places[-1][1]:
            places[-1][1] = at if tokens[places[-1][0] + 1].text == "(" else places[-1][1]
    namesakes = [it for it in directive.clauses if it.name == clause.name]
    if len(places) == len(namesakes):
        first, last = next(place for place, it in zip(places, namesakes, strict=True) if it is clause)
        written = [it.text.lower() for it in tokens[first + 2 : last]]
        if written == [it.text.lower() for it in directive_lexemes(clause.argument, 0, len(clause.argument))]:
            return tokens[first].start, tokens[last].end
    raise RefusalError(f"a macro writes the {clause.name} clause at line {directive.span.line}")
