"""Tells Fortran from other text, and fixed form from free, where no compiler call says which it is."""

import re
from dataclasses import dataclass

FIXED_SUFFIXES = frozenset({".f", ".for", ".ftn", ".f77", ".fpp"})
FREE_SUFFIXES = frozenset({".f90", ".f95", ".f03", ".f08", ".f18", ".f2k", ".cuf"})
UNLIMITED = 1 << 20
_LINES_FOR_AN_ERROR = 100


@dataclass(frozen=True, slots=True)
class Form:
    fixed: bool
    width: int = UNLIMITED
    """The last column that counts."""


FREE = Form(False)
FIXED = Form(True, 72)
WIDE_FIXED = Form(True)

# Patterns start at a line end rather than at ^, which lets the engine skip ahead.
_ONLY_FREE = re.compile(r"\n(?: {1,4}[a-z]|[abe-z])[a-z]|\n[ \t][^\n!]*& *\n(?! {5}[^ ]|[c*#])")
_ONLY_FIXED = re.compile(r"\n(?:\*|c(?:[-*=c.$]{3}|\s+[^\s=(%]| *\n)| {5}[-+*$.>\d&] *\S[^\n&]*\n)")
_LONG_LINE = re.compile(r"\n([ \d][^\n!\t]{71})([^\n!]*[^\s!&])")
_SEQUENCE_NUMBER = re.compile(r"[\w .#$-]{1,8}")
_FORTRAN_LINE = re.compile(
    rb"(?im)^[ \t\d]*(?:common\s*/|parameter\s*\(|implicit\s+\w|end\s*(?:do|subroutine|function)\b|subroutine\s+\w"
    rb"|(?:integer|real|logical|complex|character|double\s+precision|type)\b[^\n;{]*::|call\s+\w+\s*\("
    rb"|(?:integer|real|logical|character|dimension|double\s+precision)[\s*]+\w[^\n;{]*$"
    rb"|do\s+(?:\d+[\s,]*)?\w+\s*=[^\n;]*,)"
)
_C_COMMENT = re.compile(rb"(?m)^[ \t]*/\*(?s:.*?)(?:\*/|\Z)")
_C_LINE = re.compile(rb"(?m)^[^!cC*\n][^!\n]*[;{][ \t\r]*$")


def normalised(content: bytes) -> str:
    """One character for each byte, so that positions carry over, with every line end as a line feed."""
    text = content.decode("latin-1")
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    return text


def looks_like_fortran(content: bytes) -> bool:
    """For files such as `.h` and `.inc`, whose names do not say."""
    sample = _C_COMMENT.sub(b"", content[:50_000])
    return len(_FORTRAN_LINE.findall(sample)) > len(_C_LINE.findall(sample))


def guess_form(text: str, suffix: str) -> Form:
    suffix = suffix.lower()
    if suffix in FREE_SUFFIXES:
        return FREE
    text = "\n" + text
    sample = text[:20_000].lower()
    if free := len(_ONLY_FREE.findall(sample)):
        if free > len(_ONLY_FIXED.findall(sample)):
            return FREE
    elif suffix not in FIXED_SUFFIXES and not _ONLY_FIXED.search(sample):
        return FREE
    return _fixed_width(text)


def other_forms(guess: Form, text: str, errors: int) -> list[Form]:
    """Those that could explain the errors of a reading in the guessed form."""
    if not errors:
        return []
    forms = [WIDE_FIXED if guess == FIXED else FIXED] if guess.fixed and _LONG_LINE.search(text) else []
    if "&" in text or errors * _LINES_FOR_AN_ERROR > text.count("\n"):
        forms.append(FREE if guess.fixed else _fixed_width(text))
    return forms


def _fixed_width(text: str) -> Form:
    """Text past column 72 is either a card's sequence number or code for a compiler that reads long lines."""
    votes = 0
    for card, tail in _LONG_LINE.findall(text):
        numbered = _SEQUENCE_NUMBER.fullmatch(tail) and (len(tail) == 8 or card.endswith("  "))
        votes += -1 if numbered else 1
    return WIDE_FIXED if votes > 0 or (votes == 0 and "\t" in text) else FIXED
