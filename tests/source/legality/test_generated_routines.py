"""Changes to whole routines, and chains that start from an unusual spelling, keep every result."""

import pytest

from hotloop.source.legality.sites import Site
from hotloop.source.strategies import orders
from tests.source.legality.families import check
from tests.source.legality.grid_cases import FORTRAN_GRIDS, GRIDS
from tests.source.legality.loop_cases import CXX_PRODUCTS, LOOPS, MATHEMATICS
from tests.source.legality.object_cases import OBJECTS
from tests.source.legality.procedure_cases import PROCEDURES

SAMPLES = {
    "objects": (OBJECTS, 33, "ConstReference KeepScratch FixedArray Reserve FlushOnce together"),
    "loops": (
        LOOPS,
        14,
        "PlainProducts StageStores SinkStatements SubstituteCounter TriangularJam Inline InlineHint Unroll "
        "MasterToMasked together",
    ),
    "procedures": (PROCEDURES, 16, "AssumedShape ResultToArgument FlushOnce Scalarise together"),
    "mathematics": (MATHEMATICS, 8, "VectorFunctions"),
    "grids": (GRIDS, 6, "assumed:Interchange together:Interchange StripMine together:StripMine"),
    "fortran grids": (FORTRAN_GRIDS, 6, "together:BatchOutput together:UnitDivisors together:StripMine"),
}
"""With the number of seeds, and the transforms that those must meet."""
BATCHES = {
    "objects": (OBJECTS, 99, ""),
    "loops": (LOOPS, 84, "together"),
    "procedures": (PROCEDURES, 96, "SinkStatements"),
    "mathematics": (MATHEMATICS, 40, ""),
    "c++ products": (CXX_PRODUCTS, 40, "PlainProducts StageStores together"),
    "grids": (GRIDS, 24, "assumed:Interchange together:StripMine"),
    "fortran grids": (FORTRAN_GRIDS, 24, "together:BatchOutput together:UnitDivisors together:StripMine"),
}


@pytest.fixture(autouse=True)
def _newer_openmp(monkeypatch):
    """The family that gets `omp unroll` is built with clang."""
    monkeypatch.setattr(Site, "honours", lambda *_: True)


@pytest.fixture(autouse=True)
def _short_strips(monkeypatch):
    """So that the small grids take several."""
    monkeypatch.setattr(orders, "_STRIP", 3)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample(tmp_path, name):
    family, count, steps = SAMPLES[name]
    assert set(steps.split()) <= set(check(tmp_path, family, range(count), quick=True))


@pytest.mark.long
@pytest.mark.parametrize("name", BATCHES)
@pytest.mark.parametrize("number", range(1, 11))
def test_many(tmp_path, name, number):
    family, count, steps = BATCHES[name]
    assert set(steps.split()) <= set(check(tmp_path, family, range(number * count, (number + 1) * count)))
