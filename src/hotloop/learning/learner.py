"""Keeps what one `tune` showed as evidence."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.learning.folders import past_tunings
from hotloop.learning.situation import situation_of
from hotloop.results.evidence.store import EvidenceStore, Shelf
from hotloop.results.tuning.search_space import save_search_space
from hotloop.tuning.measurement.trials import Trials
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces


def learn(
    bench: Bench,
    candidates: CandidateSpaces,
    trials: Trials,
    result_folder: Path,
    store: EvidenceStore | None,
    complain: Callable[[str], None],
) -> None:
    """Once the result is stored. With no store it only records what was offered.

    A data folder that is full or read-only must not cost the user the result.
    """
    if not trials.count:
        return
    try:
        save_search_space(result_folder, replace(situation_of(bench, candidates), context=trials.context))
        if store:
            found = past_tunings(bench.project.folder, complain, trials.context)
            store.add(Shelf.OWN, [past.case() for past in found])
    except OSError as error:
        complain(f"This tuning was not kept as evidence: {error.filename}: {error.strerror}")
