"""The published searches, by the names that `--search` takes. `auto` is the loop's own way to screen."""

from collections.abc import Callable, Mapping

from hotloop.tuning.domain import Domain
from hotloop.tuning.searches.anneal import AnnealSearch
from hotloop.tuning.searches.bayes import BayesSearch
from hotloop.tuning.searches.delta import DeltaSearch
from hotloop.tuning.searches.genetic import GeneticSearch
from hotloop.tuning.searches.protocol import Search, SearchSettings
from hotloop.tuning.searches.random_search import RandomSearch

SEARCHES: Mapping[str, Callable[[Domain, SearchSettings], Search]] = {
    "delta": DeltaSearch,
    "bayes": BayesSearch,
    "genetic": GeneticSearch,
    "anneal": AnnealSearch,
    "random": RandomSearch,
}
