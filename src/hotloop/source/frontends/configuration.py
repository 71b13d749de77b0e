"""Finds the text that other `-D` options would turn into other statements: `#if` groups and some macros."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Configurable, SourceFile

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_C_PROSE = re.compile(rf"/\*.*?\*/|//[^\n]*|{_STRING}", re.DOTALL)
_FORTRAN_PROSE = re.compile(rf"^[ \t]*#.*|(!(?!\$).*|^[cC*](?![\w$]| *[=(%]).*|{_STRING})", re.MULTILINE)
_DIRECTIVE = re.compile(r"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(\w+)((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_WORD_OR_INDEX = re.compile(r"(?i)(?:\bdo[\s\d,]+|\bfor\s*\([\w\s]*?)(\w+)\s*=|\b([a-z_]\w*)")
_SENTINEL_LINE = re.compile(r"(?im)^(?:[ \t]*!|[c*])\$[ \t&\d]+(?!use\b)\w.*")
_DIRECTIVES_ONLY = re.compile(r"(?im)^[ \t]*(?:#(?:\\\r?\n|.)*|[!c*]\$omp.*)")
_TYPE_WORD = re.compile(
    r"(?i)char|short|int|long|float|double|(un)?signed|_?(complex|bool)|const|\w*restrict\w*|\w+_t|sizeof"
    r"|real\d*|int\d+|integer|logical|precision|kind|selected_\w+|true|false"
)
_MORE_THAN_A_VALUE = re.compile(r"[;{\[]|\+\+|--|(?<![=!<>])=(?!=)")
_EMPTY = re.compile(r"|;|\{\}|do\{;?\}while\((0|false)\)|\(*\(void\)\(?0\)*|(?i:continue)")


@dataclass(frozen=True)
class _Macro:
    parameters: frozenset[str]
    body: str
    branch: int
    """Tells apart the branches of conditionals, where one macro's definitions exclude each other."""


class Configuration:
    """Of one compiler call. `texts` are the user's files that it reads."""

    def __init__(
        self, texts: Iterable[bytes], mathematics: Collection[str], fortran: bool = False, openmp: bool = True
    ) -> None:
        self._fortran, self._openmp = fortran, openmp
        self._shifting = _shifting_macros(set(texts), fortran, mathematics)
        self._found: dict[bytes, list[Configurable]] = {}

    def marked(self, source: SourceFile) -> SourceFile:
        """With `configurable` filled in, and a doubt on each routine that another configuration may change."""
        if not (every := self._in(source.text)):
            return source
        inside = (it for it in every if any(_cuts(it.span, routine.span) for routine in source.routines))
        routines = (
            replace(it, doubt=it.doubt or self.doubt(source.text, it.name, it.span)) for it in source.routines
        )
        return replace(source, routines=tuple(routines), configurable=tuple(inside))

    def doubt(self, text: bytes, routine: str, span: Span) -> str:
        """Set if the routine holds such text, or another branch defines it too."""
        name = re.escape(routine.rpartition(":")[2])
        twin = rf"(?i)\b(?:subroutine|function|define)\s+{name}\b|\b{name}\s*\([^;{{}}]*\)[\w\s]*\{{"
        for it in self._in(text):
            rest = ""
            if span in it.span and it.span not in span:
                code = _code(text, self._fortran)
                rest = code[it.span.start : span.start] + code[span.end : it.span.end]
            if _cuts(it.span, span) or (re.search(r"#\s*el", rest) and re.search(twin, rest)):
                return f"depends on {it.what} at line {it.span.line}"
        return ""

    def _in(self, text: bytes) -> list[Configurable]:
        if text not in self._found:
            code = _code(text, self._fortran)
            found = [*_groups(code), *_macro_uses(code, self._shifting, self._fortran)]
            if self._fortran and not self._openmp:
                found += [(*it.span(), "a `!$` line", _reads(it[0])) for it in _SENTINEL_LINE.finditer(code)]
            starts = [0, *(it.end() for it in re.finditer("\n", code))] if found else []
            self._found[text] = [
                Configurable(
                    Span(start, end, bisect_right(starts, start), bisect_right(starts, end - 1)), what, names
                )
                for start, end, what, names in sorted(found)
            ]
        return self._found[text]


def _cuts(part: Span, routine: Span) -> bool:
    return routine.start < part.start < routine.end or routine.start < part.end < routine.end


@lru_cache(maxsize=256)
def _code(text: bytes, fortran: bool) -> str:
    """With blanks for comments, and a 0 for each string."""

    def blank(found: re.Match[str]) -> str:
        if fortran and not found[1]:
            return found[0]
        blanks = re.sub(r"[^\n]", " ", found[0])
        return f"0{blanks[1:]}" if found[0][0] in "\"'" else blanks

    return (_FORTRAN_PROSE if fortran else _C_PROSE).sub(blank, text.decode("latin-1"))


_Found = tuple[int, int, str, frozenset[str]]


def _groups(code: str) -> Iterator[_Found]:
    open_groups: list[re.Match[str]] = []
    for directive in _DIRECTIVE.finditer(code):
        if directive[1].startswith("if"):
            open_groups.append(directive)
        elif directive[1] == "endif" and open_groups:
            opening = open_groups.pop()
            body, condition = code[opening.end() : directive.start()], " ".join(opening[2].split())
            is_prose = condition == "0" and not re.search(r"#\s*elif", body)
            only_directives = "_OPENMP" in condition and not _DIRECTIVES_ONLY.sub("", body).strip()
            if not (is_prose or only_directives):
                yield opening.start(), directive.end(), f"`#{opening[1]} {condition}`", _reads(body)


def _reads(text: str) -> frozenset[str]:
    """Its names, but for those that it first uses as the index of a loop."""
    first: dict[str, bool] = {}
    for index, word in _WORD_OR_INDEX.findall(text):
        first.setdefault((index or word).lower(), bool(word))
    return frozenset(name for name, is_read in first.items() if is_read)


@lru_cache(maxsize=256)
def _definitions(text: bytes, fortran: bool) -> list[tuple[str, _Macro]]:
    found, branches = [], [0]
    for directive in _DIRECTIVE.finditer(_code(text, fortran)):
        word = directive[1]
        if word.startswith(("el", "endif")) and branches[1:]:
            branches.pop()
        if word.startswith(("if", "el")):
            branches.append(directive.end())
        elif word == "define" and (parts := _DEFINITION.match(directive[2].replace("\\", " "))):
            parameters = frozenset(_WORD.findall(parts[2] or ""))
            found.append((parts[1], _Macro(parameters, " ".join(parts[3].split()), branches[-1])))
    return found


def _shifting_macros(
    texts: Iterable[bytes], fortran: bool, mathematics: Collection[str]
) -> dict[str, list[_Macro]]:
    """Those that are empty or have rival definitions, and those that are made from such macros."""
    macros: dict[str, list[_Macro]] = defaultdict(list)
    for text in texts:
        for name, macro in _definitions(text, fortran):
            macros[name].append(macro)

    def is_plain(macro: _Macro) -> bool:
        """A number, a type or a mathematical function, whose value no proof relies on."""
        words = set(_WORD.findall(re.sub(r"##\s*\w+", "", macro.body)))
        given = words & macro.parameters
        computes = given and (len(given) > 1 or re.search(r"[-+*/%]", macro.body))
        is_call = macro.body.partition("(")[0] in mathematics
        known = all(it in macros or it in mathematics or _TYPE_WORD.fullmatch(it) for it in words - given)
        return known and (is_call or not computes) and not _MORE_THAN_A_VALUE.search(macro.body)

    def shifts(rivals: list[_Macro]) -> bool:
        differ = len({it.body.replace(" ", "") for it in rivals}) > 1 < len({it.branch for it in rivals})
        if any(_EMPTY.fullmatch(it.body.replace(" ", "")) for it in rivals):
            return not differ or not all(_TYPE_WORD.fullmatch(it.body) or not it.body for it in rivals)
        return differ and not all(map(is_plain, rivals))

    found = {name: rivals for name, rivals in macros.items() if name != "assert" and shifts(rivals)}
    words = {name: set(_WORD.findall(" ".join(it.body for it in rivals))) for name, rivals in macros.items()}
    while more := {name for name in macros.keys() - found if not words[name].isdisjoint(found)}:
        found |= {name: macros[name] for name in more}
    return found


def _macro_uses(code: str, shifting: dict[str, list[_Macro]], fortran: bool) -> Iterator[_Found]:
    code = _DIRECTIVE.sub(lambda found: " " * len(found[0]), code) if shifting else ""
    for word in _WORD.finditer(code):
        if rivals := shifting.get(word[0]):
            rest = re.compile(r"[^\n]*" if fortran else r"[^;{}]*").match(code, word.end())
            assert rest
            is_qualifier = not any(it.body or it.parameters for it in rivals) and re.match(r" *\w", rest[0])
            if not is_qualifier:
                names = _reads(" ".join((rest[0], *(it.body for it in rivals))))
                yield word.start(), word.end(), f"the macro {word[0]}", names
