"""Peeling, fission, unswitching and their chains keep every bit, in two configurations and with overlapping arrays."""

from functools import partial

import pytest

from hotloop.source.strategies import registry
from tests.source.legality import fortran_nests, vector_nests
from tests.source.legality.nests import SIGNATURE
from tests.source.legality.trials import Batch, FortranBatch

BATCH = 24
STEPS = {"Uncollapse", "Peel", "StripMine", "Expand", "Distribute", "Unswitch", "Simd"}


def check(folder, monkeypatch, language, number):
    """The batches that are numbered 3, 7, 11 and so on have reals, and are in free form."""
    for table in (registry.AT_LOOPS, registry.AT_REGIONS, registry.AT_ROUTINES):
        for kind in table.keys() - {"uncollapse"}:
            monkeypatch.delitem(table, kind)
    monkeypatch.setattr(fortran_nests, "nest", vector_nests.fortran_nest)
    seeds = range((4 * number + 3) * BATCH, (4 * number + 4) * BATCH)
    if language == "c":
        batch = Batch(folder, seeds, partial(vector_nests.c_nest, signature=SIGNATURE), vector_nests.START)
    else:
        batch = FortranBatch(folder, seeds)
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return set(batch.tried)


@pytest.mark.parametrize("language", ["c", "fortran"])
def test_a_sample(tmp_path, monkeypatch, language):
    assert check(tmp_path, monkeypatch, language, 0) >= STEPS


@pytest.mark.long
@pytest.mark.parametrize("language", ["c", "fortran"])
@pytest.mark.parametrize("number", range(1, 30))
def test_many(tmp_path, monkeypatch, language, number):
    check(tmp_path, monkeypatch, language, number)
