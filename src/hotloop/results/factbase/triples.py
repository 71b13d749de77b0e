"""Turns descriptions into triples."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from pyoxigraph import Literal, NamedNode, Quad

from hotloop.results.factbase import ontology
from hotloop.results.factbase.scope import QueryScope


def triples(descriptions: Iterable[ontology.Description], scope: QueryScope) -> Iterator[Quad]:
    """The ontology, and the facts within the scope.

    What the hierarchy implies is stated too, so that `?x a hl:Loop` finds a stencil kernel with no reasoner.
    """
    yield from ontology.statements()
    only = scope.terms
    implied = {
        name: [NamedNode(ontology.NAMESPACE + term) for term in broader if only is None or term in only]
        for name, broader in ontology.terms().items()
    }
    for description in descriptions:
        subject = description.subject
        for kind in dict.fromkeys(term for name in description.classes for term in implied[name]):
            yield Quad(subject, ontology.TYPE, kind)
        for key, value in description.properties:
            if value is not None:
                for predicate in implied[key]:
                    yield Quad(subject, predicate, value if isinstance(value, NamedNode) else _literal(value))


@lru_cache(maxsize=8192, typed=True)
def _literal(value: str | float) -> Literal:
    if isinstance(value, str) and not value.isascii():
        value = value.encode(errors="replace").decode()  # a file name need not be UTF-8
    return Literal(value)
