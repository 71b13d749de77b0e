"""Finds the text that other `-D` options would turn into other statements: `#if` groups and some macros."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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
_RESTRICT = re.compile(r"\b(?:__)?restrict(?:__)?\b")
_ALIAS = re.compile(r"\b(typedef\b[^;{]*\b(\w+)\s*;|using\s+(\w+)\s*=[^;]*)")
_INCLUDE_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s*#\s*define\s+\1(?:[ \t]+1)?[ \t]*\r?\n")
_EMPTY = re.compile(r"|;|\{\}|do\{;?\}while\((0|false)\)|\(*\(void\)\(?0\)*|(?i:continue)")


@dataclass(frozen=True)
class _MacroDefinition:
    parameters: frozenset[str]
    body: str
    branch: int
    """Tells apart the branches of conditionals, where one macro's definitions exclude each other. 0 outside them."""


class Configuration:
    """Of one compiler call."""

    def __init__(
        self,
        texts: Iterable[bytes],
        is_defined: Callable[[str], bool],
        mathematics: Collection[str],
        fortran: bool = False,
        openmp: bool = True,
        rivalled: Mapping[bytes, Collection[tuple[int, int, str]]] | None = None,
    ) -> None:
        """`texts` are the user's files that it reads, and `is_defined` tells which macros it has.

        `rivalled` has, for a text, the extent and description of each name that a skipped branch declares otherwise.
        """
        self._fortran, self._openmp, self._rivalled = fortran, openmp, rivalled or {}
        self._shifting = _shifting_macros(set(texts), fortran, mathematics, is_defined)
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
            found = [*_groups(code), *_macro_uses(text, self._shifting, self._fortran)]
            found += [(*it, frozenset()) for it in self._rivalled.get(text, ())]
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


@lru_cache(maxsize=256)
def statements_of(text: bytes, fortran: bool = False) -> str:
    """The code of all branches, with blanks for the directives."""
    return _DIRECTIVE.sub(lambda found: " " * len(found[0]), _code(text, fortran))


def may_lose_restrict(texts: Iterable[bytes]) -> bool:
    """A macro or a `typedef` stands for `restrict` in some configurations, and perhaps not in all."""
    texts = [it for it in texts if b"restrict" in it or b"define" in it]
    macros = _macros(texts, False)
    for name, rivals in macros.items():
        holders = [it for it in rivals if _RESTRICT.search(it.body)]
        is_optional = len(holders) < len(rivals) or (len(rivals) == 1 and rivals[0].branch)
        if (holders or _RESTRICT.fullmatch(name)) and is_optional:
            return True
    aliases = (it for text in texts for it in _ALIAS.findall(statements_of(text)))
    kinds = {(first or second, bool(_RESTRICT.search(whole))) for whole, first, second in aliases}
    return len(kinds) > len({name for name, _ in kinds})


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
def _definitions(text: bytes, fortran: bool) -> list[tuple[str, _MacroDefinition]]:
    found, branches, code = [], [0], _code(text, fortran)
    guard = _INCLUDE_GUARD.match(code)
    for directive in _DIRECTIVE.finditer(code):
        word = directive[1]
        if word.startswith(("el", "endif")) and branches[1:]:
            branches.pop()
        if word.startswith(("if", "el")):
            branches.append(0 if guard and directive.start() < guard.end() else directive.end())
        elif word == "define" and (parts := _DEFINITION.match(directive[2].replace("\\", " "))):
            parameters = frozenset(_WORD.findall(parts[2] or ""))
            found.append((parts[1], _MacroDefinition(parameters, " ".join(parts[3].split()), branches[-1])))
    return found


def _macros(texts: Iterable[bytes], fortran: bool) -> dict[str, list[_MacroDefinition]]:
    macros: dict[str, list[_MacroDefinition]] = defaultdict(list)
    for text in texts:
        for name, macro in _definitions(text, fortran):
            macros[name].append(macro)
    return macros


def _shifting_macros(
    texts: Iterable[bytes], fortran: bool, mathematics: Collection[str], is_defined: Callable[[str], bool]
) -> dict[str, list[_MacroDefinition]]:
    """Those that are empty, have rival definitions or only inactive ones, and those that are made from them."""
    macros = _macros(texts, fortran)

    def is_plain(macro: _MacroDefinition) -> bool:
        """A number, a type or a mathematical function, whose value no proof relies on."""
        words = set(_WORD.findall(re.sub(r"##\s*\w+", "", macro.body)))
        given = words & macro.parameters
        computes = given and (len(given) > 1 or re.search(r"[-+*/%]", macro.body))
        is_call = macro.body.partition("(")[0] in mathematics
        known = all(it in macros or it in mathematics or _TYPE_WORD.fullmatch(it) for it in words - given)
        return known and (is_call or not computes) and not _MORE_THAN_A_VALUE.search(macro.body)

    def shifts(name: str, rivals: list[_MacroDefinition]) -> bool:
        differ = len({it.body.replace(" ", "") for it in rivals}) > 1 < len({it.branch for it in rivals})
        if any(_EMPTY.fullmatch(it.body.replace(" ", "")) for it in rivals):
            return not differ or not all(_TYPE_WORD.fullmatch(it.body) or not it.body for it in rivals)
        if all(is_plain(it) or it.body.strip("_") == name.strip("_") for it in rivals):
            return False
        return differ or (all(it.branch for it in rivals) and not is_defined(name))

    found = {name: rivals for name, rivals in macros.items() if name != "assert" and shifts(name, rivals)}
    words = {name: set(_WORD.findall(" ".join(it.body for it in rivals))) for name, rivals in macros.items()}
    while more := {name for name in macros.keys() - found if not words[name].isdisjoint(found)}:
        found |= {name: macros[name] for name in more}
    return found


def _macro_uses(text: bytes, shifting: dict[str, list[_MacroDefinition]], fortran: bool) -> Iterator[_Found]:
    code = statements_of(text, fortran) if shifting else ""
    for word in _WORD.finditer(code):
        if rivals := shifting.get(word[0]):
            rest = re.compile(r"[^\n]*" if fortran else r"[^;{}]*").match(code, word.end())
            assert rest
            is_qualifier = not any(it.body or it.parameters for it in rivals) and re.match(r" *\w", rest[0])
            if not is_qualifier:
                names = _reads(" ".join((rest[0], *(it.body for it in rivals))))
                yield word.start(), word.end(), f"the macro {word[0]}", names
