"""Every change that is called legal keeps every bit of every result."""

from collections import Counter

import pytest

from tests.source.legality.nests import SIGNATURE
from tests.source.legality.trials import Batch, FortranBatch, Variant

BATCH = 50
STEPS = {
    *(
        "Collapse",
        "Simd",
        "Schedule",
        "Parallelize",
        "Firstprivate",
        "Nonmonotonic",
        "Nowait",
        "Merge",
        "Fuse",
    ),
    *("CriticalToAtomic", "LocksToReduction", "Interchange", "Tile", "Distribute", "UnrollAndJam"),
    *("AccumulateInPlace", "Expand", "Split", "Skew"),
}


def check(folder, language, first, **options):
    folder.mkdir(exist_ok=True)
    batch = language(folder, range(first, first + BATCH), **options)
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return batch.tried


def sample(folder, language):
    return sum((check(folder / str(first), language, first) for first in (0, BATCH)), Counter())


def test_a_sample_in_c(tmp_path):
    assert {*STEPS, "Restrict", "ScalarReplacement", "assumed"} <= set(sample(tmp_path, Batch))


def test_a_sample_in_fortran(tmp_path):
    assert {*STEPS, "assumed"} <= set(sample(tmp_path, FortranBatch))


@pytest.mark.long
@pytest.mark.parametrize("language", [Batch, FortranBatch], ids=["c", "fortran"])
@pytest.mark.parametrize("first", range(0, 2500, BATCH))
def test_five_thousand_nests(tmp_path, language, first):
    """`pytest --stepwise` goes on after the last batch that passed."""
    check(tmp_path, language, first)


@pytest.mark.long
@pytest.mark.parametrize("first", range(0, 4 * BATCH, BATCH))
def test_with_flang(tmp_path, first):
    check(tmp_path, FortranBatch, first, compiler="flang-new-19")


def test_the_trial_notices_a_wrong_change(tmp_path):
    batch = Batch(tmp_path, range(1))
    head = f"void nest_0{SIGNATURE}"
    rows, columns, update = (
        "for (int i = 1; i < n; i++)",
        "for (int j = 0; j < m; j++)",
        "A[i][j] = A[i-1][j+1];",
    )
    (tmp_path / "nests.c").write_text(f"{batch.start}{head}{{ {rows} {columns} {update} }}")
    same = Variant(0, "same", f"{head}{{ {rows} {columns} {update} }}")
    swapped = Variant(0, "swapped", f"{head}{{ {columns} {rows} {update} }}")
    assert batch.differing([same, swapped]) == [swapped]


def test_the_trial_notices_a_wrong_change_in_fortran(tmp_path):
    batch = FortranBatch(tmp_path, range(1))
    same = Variant(0, "same", batch.originals[0])
    other = Variant(0, "other", same.text.replace("kept(7) =", "kept(6) ="))
    assert batch.differing([same, other]) == [other]
