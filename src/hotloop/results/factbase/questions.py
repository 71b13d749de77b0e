"""Finds the SPARQL that the user means, and checks it before any survey is made."""

import difflib
import re
from dataclasses import dataclass
from importlib.resources import files
from itertools import accumulate
from pathlib import Path

from pyoxigraph import Store

from hotloop.errors import InputError
from hotloop.project.text_files import as_text
from hotloop.results.factbase import ontology
from hotloop.results.factbase.scope import TERM, QueryScope, ready_made_scope, scope_of

# Strings, IRIs and comments: where a keyword is not one.
_QUOTED = re.compile(
    r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|'''
    r"""<[^<>"{}|^`\\\s]*>|\#[^\n]*""",
    re.DOTALL,
)
_LONGEST = 100_000
_DEEPEST = 50
_MOST_OPERATORS = 2000
_UPDATE = re.compile(r"(?<![\w?$:-])(LOAD|INSERT|DELETE|CLEAR|DROP|CREATE|COPY|MOVE|ADD)(?![\w:-])", re.I)
_SERVICE = re.compile(r"(?<![\w?$:-])SERVICE(?![\w:-])", re.I)
_OF_EVIDENCE = re.compile(r"[:#](?:Case|Subject|Finding|ConfirmedGain|Failure|case|madeTo|result)\b")
_PREFIX = re.compile(r"(?<![\w?$:-])([A-Za-z][\w-]*):")


@dataclass(frozen=True)
class Question:
    sparql: str
    origin: str
    """What errors call it: its file, its name, or `query`."""
    scope: QueryScope

    @property
    def wants_evidence(self) -> bool:
        """Evidence is about other projects too, so an export of this one's facts goes without it."""
        return _OF_EVIDENCE.search(self.sparql) is not None


def ready_made() -> dict[str, str]:
    """The text of each ready-made query by name. Its first line is a comment that says what it lists."""
    found = sorted((files(__package__) / "queries").iterdir(), key=lambda entry: entry.name)
    return {entry.name.removesuffix(".rq"): entry.read_text("utf-8") for entry in found}


def question(query: str | Path) -> Question:
    """A query given as a ready-made one's name, as a file or as SPARQL text."""
    named = ready_made()
    if isinstance(query, str) and query in named:
        text = named[query]
        return Question(text, query, ready_made_scope(_code(text)))
    if isinstance(query, Path) or _is_file(query):
        return _checked(_read(Path(query)), str(query))
    if re.fullmatch(r"[\w./~-]+", query):
        close = "".join(f" Did you mean '{name}'?" for name in difflib.get_close_matches(query, named, 1))
        raise InputError(
            f"'{query}' is not a query file, nor a ready-made query.{close} "
            f"The query comes before the folders, and the ready-made ones are: {', '.join(named)}"
        )
    return _checked(query, "query")


def _is_file(query: str) -> bool:
    try:
        return Path(query).exists() and not Path(query).is_dir()  # a pipe counts
    except (OSError, ValueError):
        return False


def _read(path: Path) -> str:
    try:
        return as_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _code(text: str) -> str:
    """The query with its comments, strings and IRIs blanked out. Every other character keeps its place."""
    signs = {"#": " ", "<": "\0"}
    return _QUOTED.sub(lambda quoted: signs.get(quoted[0][0], '"').ljust(len(quoted[0])), text)


def _require_small(text: str, origin: str) -> None:
    """The parser recurses on each bracket and operator, and kills the process when its stack runs out."""
    if len(text) > _LONGEST:
        raise InputError(f"{origin}: the query is longer than {_LONGEST:,} characters")
    # Quoted text counts too, since `1<((2))>0` cannot be told from an IRI without parsing.
    depths = accumulate(1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", text))
    if max(depths, default=0) > _DEEPEST or sum(map(text.count, "([{!+-*/|&^")) > _MOST_OPERATORS:
        raise InputError(
            f"{origin}: the query is nested over {_DEEPEST} deep, or has over {_MOST_OPERATORS} brackets and operators"
        )


def _checked(text: str, origin: str) -> Question:
    text = text.encode(errors="replace").decode()
    _require_small(text, origin)
    code = _code(text)
    if not code.strip():
        raise InputError(f"{origin}: the query is empty")
    # SERVICE would send a request, and pyoxigraph cannot turn it off. Misspelling the word everywhere leaves
    # names, strings and comments valid but breaks the keyword, so the parser itself finds every use.
    harmless = re.sub(r"(?<=servi)c(?=e)", lambda c: "Q" if c[0] == "C" else "q", text, flags=re.I)
    try:
        Store().query(harmless, prefixes=ontology.PREFIXES)
    except SyntaxError as error:
        raise _located(text, origin, *_fault(text, code, str(error))) from None
    except RuntimeError as error:
        raise InputError(f"{origin}: {error}") from None
    if not re.search(r"PREFIX\s*hl:", code, re.I):
        for term in TERM.finditer(code):
            if term[1] not in ontology.terms():
                raise _located(text, origin, term.start(), _unknown_term(term[1]))
    return Question(text, origin, scope_of(code))


def _unknown_term(name: str) -> str:
    by_lower_case = {term.lower(): term for term in ontology.terms()}
    close = difflib.get_close_matches(name.lower(), by_lower_case, 1)
    hint = (
        f"Did you mean hl:{by_lower_case[close[0]]}?"
        if close
        else "`hotloop query ontology` lists its terms."
    )
    return f"hl:{name} is not in the ontology. {hint}"


def _fault(text: str, code: str, complaint: str) -> tuple[int, str]:
    """The offset and the cause of a syntax error. The parser's own list of expected tokens misleads."""
    if service := _SERVICE.search(code):
        return service.start(), "SERVICE is not allowed: a query reads the survey alone, never the network"
    if update := _UPDATE.search(code):
        return update.start(), f"{update[1].upper()} is not allowed: use SELECT, ASK, CONSTRUCT or DESCRIBE"
    declared = {*ontology.PREFIXES, *re.findall(r"PREFIX\s*([\w-]+):", code, re.I)}
    for prefix in _PREFIX.finditer(code):
        if prefix[1] not in declared:
            known = ", ".join(ontology.PREFIXES)
            return prefix.start(), f"the prefix '{prefix[1]}:' is not declared; these need no PREFIX: {known}"
    if unpaired := _unpaired(code):
        return unpaired
    place = re.match(r"error at (\d+):(\d+)", complaint)
    line, column = (int(place[1]), int(place[2])) if place else (1, 1)
    offset = sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1]) + column - 1
    if "variable that is unbound" in complaint:
        return offset, "a selected variable must be in GROUP BY, or inside an aggregate such as COUNT"
    return offset, "not valid SPARQL at or shortly before this place"


def _unpaired(code: str) -> tuple[int, str] | None:
    opened: list[int] = []
    for bracket in re.finditer(r"[][(){}]", code):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif not opened:
            return bracket.start(), f"this '{bracket[0]}' closes nothing"
        elif code[opened[-1]] + bracket[0] in ("()", "[]", "{}"):
            opened.pop()
        else:
            break
    return (opened[-1], f"this '{code[opened[-1]]}' is never closed") if opened else None


def _located(text: str, origin: str, offset: int, cause: str) -> InputError:
    offset = min(offset, len(text.rstrip()))
    line = text.count("\n", 0, offset)
    column = offset - text.rfind("\n", 0, offset) - 1
    shown = text.split("\n")[line].replace("\t", " ")
    return InputError(f"{origin}:{line + 1}:{column + 1}: {cause}\n  {shown}\n  {' ' * column}^")
