"""Works out how little of the factbase a query can match, since loading it is most of a query's time."""

import re
from dataclasses import dataclass

TERM = re.compile(r"(?<![\w-])hl:(\w+)")

# Each errs towards loading everything, which is only slower.
_VARIABLE_PREDICATE = re.compile(
    r"""[^\s{}.(,]\s*[?$]\w+\b\s*(?!(?:AS|BIND|FILTER|MINUS|OPTIONAL)[\s({])(?:[?$\w:"\[(+-]|\.\d)""", re.I
)
_ANY_CLASS = re.compile(r"(?<![\w?$:])(?:a|rdf:type)\b(?!\s+hl:\w+\s*[;.}\]])")
_UNNAMED_TERMS = re.compile(r"\b(?:PREFIX|BASE|DESCRIBE)|!(?!=|\s*BOUND)", re.I)


@dataclass(frozen=True)
class QueryScope:
    terms: frozenset[str] | None = None
    """The classes and properties to load; None for all."""
    calls: bool = True
    arrays: bool = True


def scope_of(code: str) -> QueryScope:
    """`code` is a query without its comments, and with `"` standing for each string and `\\0` for each IRI."""
    patterns = code[code.find("{") : code.rfind("}") + 1]
    if "\0" in code or _UNNAMED_TERMS.search(code) or _ANY_CLASS.search(code):
        return QueryScope()
    return QueryScope() if _VARIABLE_PREDICATE.search(patterns) else QueryScope(frozenset(TERM.findall(code)))


def ready_made_scope(code: str) -> QueryScope:
    """A ready-made query names the class of any call or array that it is after, so others can go without."""
    terms = scope_of(code).terms
    if terms is None:
        return QueryScope()
    return QueryScope(terms, calls=any(term.endswith("Call") for term in terms), arrays="Array" in terms)
