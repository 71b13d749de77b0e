"""Runs a query over a survey, and writes its answer as CSV or Turtle."""

import csv
import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from pyoxigraph import Literal, NamedNode, QueryBoolean, QuerySolutions, RdfFormat, Store, serialize

from hotloop.errors import InputError
from hotloop.results.evidence.cases import Case
from hotloop.results.evidence.store import Shelf
from hotloop.results.factbase import ontology
from hotloop.results.factbase.evidence import described_evidence
from hotloop.results.factbase.facts import described_survey
from hotloop.results.factbase.questions import Question
from hotloop.results.factbase.triples import triples
from hotloop.results.survey.records import Survey

Cell = str | int | float | bool | None

_XSD = ontology.PREFIXES["xsd"]
_NUMBERS = {_XSD + "integer": int, _XSD + "decimal": float, _XSD + "double": float, _XSD + "float": float}


@dataclass(frozen=True)
class QueryTable:
    """The answer to SELECT, or to ASK as one cell."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    def as_csv(self) -> str:
        output = io.StringIO()
        writer = csv.writer(output)
        writer.writerow(self.columns)
        writer.writerows(map(_as_spreadsheet_text, row) for row in self.rows)
        return output.getvalue()


@dataclass(frozen=True)
class Graph:
    """The answer to CONSTRUCT or DESCRIBE."""

    turtle: str


def answer(
    question: Question, survey: Survey, evidence: Iterable[tuple[Shelf, Case]] = ()
) -> QueryTable | Graph:
    store = Store()
    descriptions = chain(described_survey(survey, question.scope), described_evidence(evidence))
    store.bulk_extend(triples(descriptions, question.scope))
    try:
        result = store.query(question.sparql, prefixes=ontology.PREFIXES)
        if isinstance(result, QueryBoolean):
            return QueryTable(("answer",), ((bool(result),),))
        if isinstance(result, QuerySolutions):
            columns = tuple(variable.value for variable in result.variables)
            return QueryTable(columns, tuple(tuple(map(_cell, solution)) for solution in result))
        # Turtle names a subject once for each run of its triples.
        ordered = sorted(result, key=lambda triple: (str(triple.subject), triple.predicate.value))
        return Graph(
            (serialize(ordered, format=RdfFormat.TURTLE, prefixes=ontology.PREFIXES) or b"").decode()
        )
    except (RuntimeError, SyntaxError) as error:
        raise InputError(f"{question.origin}: {error}") from None


def _cell(term: object) -> Cell:
    if isinstance(term, Literal):
        return _literal(term.value, term.datatype.value)
    if isinstance(term, NamedNode):
        for prefix, namespace in ontology.PREFIXES.items():
            if term.value.startswith(namespace):
                return f"{prefix}:{term.value.removeprefix(namespace)}"
        return term.value
    return None if term is None else str(term)


def _literal(text: str, datatype: str) -> Cell:
    if datatype == _XSD + "boolean":
        return text == "true"
    if datatype not in _NUMBERS:
        return text
    try:
        number: float = _NUMBERS[datatype](text)
        return number if math.isfinite(number) else text  # JSON has no infinity
    except (ValueError, OverflowError):
        return text


def _as_spreadsheet_text(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
