"""Keeps what one `tune` showed as evidence."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.learning.folders import past_tunings
from hotloop.learning.situation import situation_of
from hotloop.results.evidence.store import Shelf, Store
from hotloop.results.offered import save_offered
from hotloop.tuning.offers import Offers
from hotloop.tuning.trials import Trials


def learn(
    bench: Bench,
    offers: Offers,
    trials: Trials,
    result_folder: Path,
    store: Store | None,
    complain: Callable[[str], None],
) -> None:
    """Once the result is stored. With no store it only records what was offered.

    A data folder that is full or read-only must not cost the user the result.
    """
    if not trials.count:
        return
    try:
        save_offered(result_folder, replace(situation_of(bench, offers), context=trials.context))
        if store:
            found = past_tunings(bench.project.folder, complain, trials.context)
            store.add(Shelf.OWN, [past.case() for past in found])
    except OSError as error:
        complain(f"This tuning was not kept as evidence: {error.filename}: {error.strerror}")
