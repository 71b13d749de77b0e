"""Every change that is called legal keeps every bit of every result."""

import pytest

from tests.source.legality.trials import Batch, Variant

BATCH = 25


def check(folder, first):
    batch = Batch(folder, range(first, first + BATCH))
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return batch.tried


@pytest.mark.parametrize("first", range(0, 100, BATCH))
def test_a_sample_of_nests(tmp_path, first):
    tried = check(tmp_path, first)
    assert tried["proven"] >= BATCH and tried["assumed"] and tried["true facts"]


@pytest.mark.long
@pytest.mark.parametrize("first", range(0, 5000, BATCH))
def test_five_thousand_nests(tmp_path, first):
    check(tmp_path, first)


def test_the_trial_notices_a_wrong_change(tmp_path):
    batch = Batch(tmp_path, range(1))
    head = batch.originals[0].partition("{")[0]
    rows, columns, update = (
        "for (int i = 1; i < n; i++)",
        "for (int j = 0; j < m; j++)",
        "A[i][j] = A[i-1][j+1];",
    )
    (tmp_path / "nests.c").write_text(f"{batch.start}{head}{{ {rows} {columns} {update} }}")
    same = Variant(0, "same", f"{head}{{ {rows} {columns} {update} }}")
    swapped = Variant(0, "swapped", f"{head}{{ {columns} {rows} {update} }}")
    copy = batch.start + same.text.replace("nest_", "tested_")
    assert batch.differing([same, swapped], copy) == [swapped]
