from hotloop.reporting.phrases import counts
from hotloop.results.tuning.result import TrialCounts


def test_more_variants_than_trials_are_explained():
    assert counts(TrialCounts(3, 0, {"timed": 3}, 14)).endswith(
        "14 distinct variants timed, several to a trial."
    )
    assert counts(TrialCounts(3, 0, {"timed": 3}, 2)).endswith("2 distinct variants timed.")
