from pathlib import Path

import pytest

from hotloop.errors import InputError
from hotloop.modelling.formats.run_names import points_of


def read(names, warnings=None):
    return list(points_of(list(map(Path, names)), [] if warnings is None else warnings).values())


@pytest.mark.parametrize(
    "pattern",
    [
        "app.n{}.p8.r1",
        "n{}.p8.r1",
        "p8.n{}",
        "n{}p8r2",
        "lulesh2.0.n{}.p8",
        "sweep3d.n{}.p8",
        "solver-1.2.3.n{}.p8.R1",
        "my.app.n{}.p8",
        "app_n{}_p8_r1",
        "app-n{}-p8",
        "app.n_{}.p_8",
        "app.n={},p=8",
        "app.n{}.run3.p8",
        "app.n{}e0.p8.rep2",
        "app.n{}.p8.final",
    ],
)
def test_a_name_gives_its_parameters_and_no_others(pattern):
    assert read(map(pattern.format, (16, 64))) == [{"n": 16, "p": 8}, {"n": 64, "p": 8}]


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("app.n1e6.tol1e-3", {"n": 1e6, "tol": 1e-3}),
        ("app.l2size=4.shift=-2", {"l2size": 4, "shift": -2}),
        ("app.num_ranks8.r=4.r1", {"num_ranks": 8, "r": 4}),
        ("app.n8.r0.5", {"n": 8, "r": 0.5}),
    ],
)
def test_values_and_names_in_other_spellings(name, point):
    assert read([name]) == [point]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["app.gcc.n8", "app.icc.n8"], "differ in more"),
        (["old.n8", "new.n8"], "differ in more"),
        (["app.n64k.p8"], "plain number"),
        (["app.n8.n9"], "n twice"),
        (["app.r1"], "no parameter"),
    ],
)
def test_a_name_that_would_be_misread_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        read(names)


@pytest.mark.parametrize(("counts", "warned"), [((1, 2, 3), False), ((1, 2, 4, 8), True), ((8, 9), True)])
def test_repetitions_that_may_be_ranks_get_a_warning(counts, warned):
    read([f"app.n8.r{count}" for count in counts], warnings := [])
    assert bool(warnings) == warned
