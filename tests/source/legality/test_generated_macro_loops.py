"""Every change keeps every bit where macros write the headers of the generated nests, one or two at a time."""

import random
import re

import pytest

from tests.source.legality.nests import nest
from tests.source.legality.trials import Batch

BATCH = 8
MACROS = """
#define FOR(start, test, step) for (start; test; step)
#define FOR2(a, b, c, x, y, z) FOR(a, b, c) for (x; y; z)
"""
_PART = r"((?:[^;,()\n]|\((?:[^;()\n]|\([^;()\n]*\))*\))+)"
_HEADER = rf"for \({_PART}; {_PART}; {_PART}\)"


def with_macros(seed, name):
    chance = random.Random(seed)

    def use(found):
        macro = "FOR2" if len(found.groups()) > 3 else "FOR"
        return f"{macro}({', '.join(found.groups())})" if chance.random() < 0.7 else found[0]

    return re.sub(_HEADER, use, re.sub(rf"{_HEADER}\s+{_HEADER}", use, nest(seed, name)))


def check(folder, number):
    batch = Batch(folder, range(number * BATCH, (number + 1) * BATCH), with_macros, MACROS)
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return batch


def test_a_sample(tmp_path):
    batch = check(tmp_path, 1)
    assert "FOR2(" in "".join(batch.originals.values())
    assert set(batch.tried) >= {"Interchange", "Tile", "Simd"}


@pytest.mark.long
@pytest.mark.parametrize("number", range(2, 60))
def test_many(tmp_path, number):
    check(tmp_path, number)
