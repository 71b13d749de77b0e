"""Says what kind of statement a text is. Fortran reserves no words, so assignments are ruled out first."""

import re

NAME = r"[a-z_$][\w$]*+"


class FortranSyntaxError(Exception):
    """A statement cannot be read. It costs that statement alone."""


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth else ""
    return rf"[(\[](?:[^()\[\]]++{inner})*+[)\]]"


_GROUP = re.compile(_nested(6))
_BRACKET = re.compile(r"[()\[\]]")
_COMMA_OR_BRACKET = re.compile(r"[(\[,]")
_TARGET = re.compile(rf"{NAME}(?:{_nested(6)}|[%.]{NAME})*+(?:(=>?)(?!=)|(?=\())?")
_CONSTRUCT_NAME = re.compile(rf"({NAME}):(?!:)")

TYPES = "integer real complex logical character doubleprecision doublecomplex byte type( class( record/"
ATTRIBUTES = (
    "dimension allocatable pointer target save external intrinsic volatile asynchronous value optional"
    " contiguous protected codimension automatic static virtual public private intent( bind( attributes("
)
SPECIFICATIONS = (
    "implicit parameter common equivalence use import namelist data format( entry include procedure"
    " generic final sequence enumerator enum, endenum union endunion map endmap options"
)
ACTIONS = (
    "call goto continue return stop errorstop pause cycle exit assign read write print open( close( inquire("
    " rewind backspace endfile flush wait( allocate( deallocate( nullify( sync lock( unlock( event formteam"
    " failimage accept encode( decode( rewrite( delete( find( definefile"
)
STRUCTURE = (
    "do enddo if( elseif( else endif selectcase( selecttype( selectrank( case endselect typeis( classis("
    " classdefault rank( rankdefault where( elsewhere endwhere forall( endforall associate( endassociate"
    " block endblock critical endcritical changeteam( endteam type endtype structure endstructure"
    " interface abstractinterface endinterface contains program module submodule( blockdata subroutine"
    " function recursive pure impure elemental non_recursive end endprogram endmodule endsubmodule"
    " endsubroutine endfunction endprocedure endblockdata"
)
_WORDS = sorted(f"{TYPES} {ATTRIBUTES} {SPECIFICATIONS} {ACTIONS} {STRUCTURE}".split(), key=len, reverse=True)
_ALONE = frozenset(_WORDS)
_BY_START: dict[str, list[str]] = {}
for _word in _WORDS:
    _BY_START.setdefault(_word[:2], []).append(_word)


def closing(text: str, start: int) -> int:
    """The position after the bracket that closes the one at `start`."""
    if found := _GROUP.match(text, start):
        return found.end()
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "([" else -1
        if depth == 0:
            return bracket.end()
    raise FortranSyntaxError("a bracket is not closed")


def split_list(text: str) -> list[str]:
    """The parts between the commas that no bracket encloses."""
    if "(" not in text and "[" not in text:
        return text.split(",")
    parts, start, at = [], 0, 0
    while found := _COMMA_OR_BRACKET.search(text, at):
        if found[0] == ",":
            parts.append(text[start : found.start()])
            start = at = found.end()
        else:
            at = closing(text, found.start())
    return [*parts, text[start:]]


def classify(text: str, start: int = 0) -> tuple[str, int]:
    """The statement's keyword, and where it starts: a construct name may come first.

    The keyword is `=` or `=>` for an assignment, and empty for a statement that is not known.
    """
    if text in _ALONE and not start:
        return text, 0
    if ("=" in text or ":" in text) and (target := _TARGET.match(text, start)):
        operator, end = target[1], target.end()
        if not operator and text.startswith("(", end):
            operator, end = _after_deep_target(text, end)
        if operator:
            return ("do" if text.startswith("do", start) and _has_comma(text[end:]) else operator), start
        if text.startswith(":", end) and (name := _CONSTRUCT_NAME.match(text, start)):
            start = name.end()
    for word in _BY_START.get(text[start : start + 2], ()):
        if text.startswith(word, start):
            return word, start
    return "", start


def _after_deep_target(text: str, at: int) -> tuple[str, int]:
    """Carry on past brackets that are nested too deeply for the pattern."""
    try:
        end = closing(text, at)
    except FortranSyntaxError:
        return "", at
    operator, _ = classify("x" + text[end:])
    return (operator, text.index("=", end) + 1) if operator.startswith("=") else ("", at)


def _has_comma(text: str) -> bool:
    try:
        return len(split_list(text)) > 1
    except FortranSyntaxError:
        return "," in text
