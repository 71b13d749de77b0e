"""Compaction and versions for short stages keep every bit, in two configurations and with overlapping arrays."""

from functools import partial

import pytest

from hotloop.source.strategies import registry
from hotloop.source.transforms.loops import strips
from hotloop.source.transforms.vectors import compact
from tests.source.legality import fortran_nests, vector_nests
from tests.source.legality.filter_nests import FilterLoop
from tests.source.legality.nests import SIGNATURE
from tests.source.legality.trials import Batch, FortranBatch

BATCH = 12


class BatchWithMathematics(Batch):
    def compiled(self, named, options):
        return *super().compiled(named, options), "-lm"


def check(folder, monkeypatch, language, number):
    """The batches that are numbered 3, 7, 11 and so on have reals, and are in free form."""
    for table in (registry.AT_LOOPS, registry.AT_REGIONS, registry.AT_ROUTINES):
        for kind in table.keys() - {"compact", "specialise", "interchange"}:
            monkeypatch.delitem(table, kind)
    monkeypatch.setattr(vector_nests, "_Loop", FilterLoop)
    monkeypatch.setattr(fortran_nests, "nest", vector_nests.fortran_nest)
    for module in (compact, strips):
        monkeypatch.setattr(module, "LENGTH", 8)
    seeds = range((4 * number + 3) * BATCH, (4 * number + 4) * BATCH)
    if language == "c":
        start = "#include <math.h>\n" + vector_nests.START
        nest = partial(vector_nests.c_nest, signature=SIGNATURE)
        batch = BatchWithMathematics(folder, seeds, nest, start)
    else:
        batch = FortranBatch(folder, seeds)
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return set(batch.tried)


@pytest.mark.parametrize("language", ["c", "fortran"])
def test_a_sample(tmp_path, monkeypatch, language):
    assert {"Compact", "Specialise"} <= check(tmp_path, monkeypatch, language, 0)


@pytest.mark.long
@pytest.mark.parametrize("language", ["c", "fortran"])
@pytest.mark.parametrize("number", range(1, 30))
def test_many(tmp_path, monkeypatch, language, number):
    check(tmp_path, monkeypatch, language, number)
