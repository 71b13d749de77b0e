"""The copies of a run of statements that unroll-and-jam makes, and the scalars that stand in for elements."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from hotloop.source.analysis.dependence.mentions import mentions, read_by_name
from hotloop.source.ir.expressions import Span
from hotloop.source.linear import Linear
from hotloop.source.nests import Held, Level, Run, levels
from hotloop.source.printing.c import COMMENT
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import UnfitError

_QUOTED = r"\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'"
_NO_VARIABLE = r"\.(?:eq|ne|lt|le|gt|ge|and|or|not|n?eqv|true|false)\.|%\s*\w+"
"""Fortran's dotted operators and components."""


@dataclass(frozen=True)
class Copy:
    """One of the iterations that jammed loops do at once."""

    offsets: Mapping[str, int] = field(default_factory=dict)
    """By index."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Of the temporaries that it has for itself."""
    lags: bool = False
    """The copies run behind each other in the inner loop."""

    @property
    def first(self) -> bool:
        return not any(self.offsets.values())


def copies(jammed: tuple[Level, ...], dialect: Dialect) -> Iterator[Copy]:
    for offsets in product(*(range(level.jam) for level in jammed)):
        suffixes: dict[str, str] = {}
        for level, offset in zip(jammed, offsets, strict=True):
            for variable in level.copied:
                suffixes[variable.name] = suffixes.get(variable.name, "") + str(offset)
        names = {name: dialect.fresh(f"{name}_{end}") for name, end in suffixes.items() if end.strip("0")}
        moves = dict(zip((level.name for level in jammed), offsets, strict=True))
        lags = {inner.name: -level.lag * moves[level.name] for level, inner in _lagging(jammed)}
        yield Copy(moves | lags, names, bool(lags))


def _lagging(jammed: tuple[Level, ...]) -> list[tuple[Level, Level]]:
    """Each loop whose copies lag, with the loop in which they do."""
    return [(level, inner) for level in jammed if level.lag for inner in levels(level.body)]


def copied_text(text: str, copy: Copy, dialect: Dialect, run: Run, gap: str) -> str:
    """With indices moved on and temporaries renamed. Comments stay with the first copy."""
    if copy.first:
        return text
    fortran = dialect.folds_case
    flags = re.IGNORECASE if fortran else re.NOFLAG
    comment = r"![^\r\n]*" if fortran else COMMENT
    text = re.sub(rf"({_QUOTED})|\s*(?:{comment})", lambda found: found[1] or "", text)
    if fortran and re.search(
        r"^ {0,4}\d|(?<!&)\r?\n[ \t]*\d+[ \t]+[a-z]", text, re.IGNORECASE | re.MULTILINE
    ):
        raise UnfitError("a statement in the loop has a label")
    if fortran and re.search(r"^\s*\w+\s*:\s*(?:if|select|where)\b", text, re.IGNORECASE | re.MULTILINE):
        raise UnfitError("a construct in the loop has a name")
    arrays = {mention.reference.variable.name for mention in mentions(run.nodes) if not mention.hidden}
    for name, new in copy.names.items():
        text = re.sub(_word(name), new, text, flags=flags)
    for name, offset in copy.offsets.items():

        def moved(found: re.Match[str], name: str = name, offset: int = offset) -> str:
            if found["quoted"]:
                return found.group()
            before, after = found.string[: found.start()].rstrip(), found.string[found.end() :].lstrip()
            callee = re.search(r"(\w+)\s*\([^()]*$", before)
            # A macro may paste its argument into a product, so only a subscript goes without parentheses.
            subscript = fortran or (callee is not None and callee[1] in arrays)
            alone = before[-1:] + after[:1] in (("[]", "(,", ",,", ",)", "()") if subscript else ("[]",))
            if not alone:
                return f"({Linear(((found['name'], 1),), offset).text(gap)}){found['shift'] or ''}"
            total = offset + int(re.sub(r"\s", "", found["shift"] or "0"))
            return Linear(((found["name"], 1),), total).text(gap)

        if offset:
            kept = f"{_QUOTED}|{_NO_VARIABLE}" if fortran else _QUOTED
            word = rf"\b{re.escape(name)}\b" if fortran else _word(name)
            pattern = rf"(?P<quoted>{kept})|(?P<name>{word})(?P<shift>\s*[-+]\s*[1-9]\d*(?![\w.]))?"
            text = re.sub(pattern, moved, text, flags=flags)
    return text


def require_spelled_out(run: Run, jammed: tuple[Level, ...], dialect: Dialect) -> None:
    """Copies are made from the text, which must therefore show each use of what they rename."""
    moved = (*jammed, *(inner for _, inner in _lagging(jammed)))
    variables = [level.loop.bounds.index for level in moved if level.loop.bounds]
    keys = {variable.key for variable in (*variables, *(it for level in jammed for it in level.copied))}
    if dialect.folds_case and keys & read_by_name(run.nodes):
        raise UnfitError("a statement function uses the index")
    uses = {id(it.reference): it.reference for it in mentions(run.nodes) if not it.hidden}.values()
    renamed = {it.name for level in jammed for it in level.copied} | {it.name for it in variables}
    for use in uses:
        if use.variable.name in renamed and use.variable.key not in keys:
            raise UnfitError(f"two variables in the nest are both named {use.variable.name}")
    by_span = Counter((it.variable.name, it.span) for it in uses if it.variable.key in keys)
    for (name, place), count in by_span.items():
        if place and _macro_adds(name, dialect.text_of(place), count, dialect):
            raise UnfitError(f"a macro hides a use of {name}")
        if place and dialect.folds_case and dialect.text[place.start - 1].isalnum():
            raise UnfitError(f"{name} touches a continuation mark")
    for node in run.nodes:
        for mention in mentions((node,)):
            variable, span = mention.reference.variable, mention.reference.span
            if variable.key in keys:
                own = span is not None and node.span.start <= span.start < span.end <= node.span.end
                text = dialect.text_of(span if span and own and not mention.hidden else node.span)
                if not re.search(_word(variable.name), text, re.IGNORECASE):
                    raise UnfitError(f"a macro hides a use of {variable.name}")


def _macro_adds(name: str, text: str, count: int, dialect: Dialect) -> bool:
    """This text yields `count` uses of the name. More than it shows are harmless if they repeat an argument."""
    if text.lower() == name.lower() or count <= len(re.findall(_word(name), text)):
        return False
    macros = re.findall(r"#\s*define\s+(\w+)(\([^)]*\))?((?:\\\r?\n|.)*)", dialect.text)
    free = any(re.search(_word(name), body) and not re.search(_word(name), own) for _, own, body in macros)
    return free or not any(text.startswith(macro) for macro, _, _ in macros)


@dataclass(frozen=True)
class Scalar:
    held: Held
    name: str
    element: str


class Scalars:
    """Names one scalar for each held element that differs between the copies."""

    def __init__(
        self, held: tuple[Held, ...], run: Run, every: list[Copy], dialect: Dialect, gap: str
    ) -> None:
        self._found: dict[tuple[Held, tuple[int, ...]], Scalar] = {}
        self._held = held
        for it in held:
            for copy in every:
                if (key := self._key(it, copy)) not in self._found:
                    element = copied_text(it.text, copy, dialect, run, gap)
                    picks = "".join(re.findall(r"\b(?:" + "|".join(it.indices) + r")\b", element))
                    wish = f"{it.array.lower()}_{picks if it.indices else 'value'}{''.join(map(str, key[1]))}"
                    name = dialect.fresh(wish, taken=[scalar.name for scalar in self._found.values()])
                    self._found[key] = Scalar(it, name, element)

    def loads(self, hoisted: bool) -> list[str]:
        return [
            f"{'' if it.held.written else 'const '}{it.held.type} {it.name} = {it.element};"
            for it in self._found.values()
            if it.held.hoisted == hoisted
        ]

    def stores(self, hoisted: bool) -> list[str]:
        chosen = (it for it in self._found.values() if it.held.written and it.held.hoisted == hoisted)
        return [f"{it.element} = {it.name};" for it in chosen]

    def replacements(self, copy: Copy) -> list[tuple[Span, str]]:
        return [(span, self._found[self._key(it, copy)].name) for it in self._held for span in it.spans]

    @staticmethod
    def _key(held: Held, copy: Copy) -> tuple[Held, tuple[int, ...]]:
        return held, tuple(offset for name, offset in copy.offsets.items() if name in held.indices)


def _word(name: str) -> str:
    return rf"(?<![\w.])(?<!->)(?<!::){re.escape(name)}\b"
