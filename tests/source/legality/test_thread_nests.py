"""Generated shapes for the rewrites of regions and locks. Every change that is called legal keeps every bit."""

from unittest.mock import patch

import pytest

from tests.source.legality.idioms import Idioms
from tests.source.legality.trials import Batch, FortranBatch


def inner_teams(nest):
    """The shared loops are free of races, and the loop around them may or may not carry a dependence."""
    body = nest.assign("t", nest.choose(("i", nest.at("V", "i")))) * nest.chance(0.6)
    for written in nest.random.sample("AB", nest.choose((1, 2))):
        read = nest.at(nest.choose("AB"), nest.near("i", 0.3), "j")
        body += nest.shared(nest.rising("j", nest.update(nest.at(written, "i", "j"), read, "t")))
    body += nest.update(nest.at("V", nest.near("i", 0.3)), nest.at("A", "i", "3")) * nest.chance(0.4)
    return nest.rising("i", body)


def scatter(nest):
    key, lock, body = nest.at("order", "i"), nest.choose(("critical", "atomic")), []
    targets = nest.at("V", key), nest.at("A", key, "j"), nest.at("p", "2 * j + 1"), nest.at("p", key)
    for target in nest.random.sample(targets, nest.choose((1, 2))):
        body += nest.construct(
            lock, nest.assign(target, f"{target} + {nest.choose(('i', nest.at('W', 'j')))}")
        )
    loop = nest.rising("i", nest.rising("j", body))
    return (
        nest.construct("parallel", nest.shared(loop, combined=False))
        if nest.chance(0.3)
        else nest.shared(loop)
    )


def check(folder, language, seeds):
    """These seeds give integers, whose sums are the same in any order."""
    with patch.object(Idioms, "idiom", lambda nest, *_: lambda: (inner_teams, scatter)[nest.seed % 2](nest)):
        batch = language(folder, seeds)
    wrong = batch.miscompiles()
    assert not wrong, "\n".join(wrong)
    return set(batch.tried)


@pytest.mark.parametrize("language", [Batch, FortranBatch], ids=["c", "fortran"])
def test_a_sample(tmp_path, language):
    assert {"MoveOutward", "HoistRegion", "PartialSums"} <= check(tmp_path, language, range(10))


@pytest.mark.long
@pytest.mark.parametrize("language", [Batch, FortranBatch], ids=["c", "fortran"])
@pytest.mark.parametrize("first", range(0, 800, 100))
def test_many(tmp_path, language, first):
    check(tmp_path, language, range(first, first + 50))
