"""The searches, by the names that `--search` takes."""

from collections.abc import Callable, Mapping

from hotloop.tuning.domain import Domain
from hotloop.tuning.searches.anneal import AnnealSearch
from hotloop.tuning.searches.bayes import BayesSearch
from hotloop.tuning.searches.delta import DeltaSearch
from hotloop.tuning.searches.genetic import GeneticSearch
from hotloop.tuning.searches.protocol import Search, SearchSettings
from hotloop.tuning.searches.random_search import RandomSearch


def _auto(domain: Domain, settings: SearchSettings) -> Search:
    from hotloop.tuning.searches.auto.search import AutoSearch  # it imports NumPy

    return AutoSearch(domain, settings)


SEARCHES: Mapping[str, Callable[[Domain, SearchSettings], Search]] = {
    "auto": _auto,
    "delta": DeltaSearch,
    "bayes": BayesSearch,
    "genetic": GeneticSearch,
    "anneal": AnnealSearch,
    "random": RandomSearch,
}
