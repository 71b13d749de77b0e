import random
import subprocess

import pytest

from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import ORIGINAL
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.pass_patches import Patch, patched
from hotloop.tuning.spaces.passes import passes_space
from tests.lab.compiler_calls.small_builds import (
    CLANG,
    FLANG,
    GCC,
    HOT,
    build,
    c_project,
    fortran_project,
    run,
)

NESTED = "globalopt,function<eager-inv>(gvn<>,loop(indvars)),verify"


def patch(action, slot, text=""):
    return Patch(action, slot, text, "", False)


def test_patches_keep_their_places_beside_each_other():
    assert patched(NESTED, []) == NESTED
    patches = [
        patch("delete", 0),
        patch("insert", 1, "dce"),
        patch("replace", 1, "sink"),
        patch("insert", 1, "sccp"),
    ]
    assert patched(NESTED, patches) == "function<eager-inv>(sink,dce,sccp,loop(indvars)),verify"
    assert patched(NESTED, [patch("delete", 2)]) == "globalopt,function<eager-inv>(gvn<>),verify"


@pytest.mark.parametrize(("compiler", "level"), [(CLANG, "-O3"), (CLANG, "-O2"), (FLANG, "-O3")])
def test_the_search_starts_from_the_real_build_and_patches_keep_results(tmp_path, compiler, level):
    calls = (c_project if compiler == CLANG else fortran_project)(tmp_path, compiler, level)
    original, answer = build(CompilerSettings(), calls), run(tmp_path)
    space = passes_space(calls, tmp_path, HOT if compiler == CLANG else {})
    unpatched = build(CompilerSettings(pipeline=space.pipeline), calls)
    assert (unpatched == original) == (not space.refusals)
    assert unpatched == original or compiler == FLANG  # flang 19 unrolls this loop less than opt does
    [dimension] = space.dimensions
    chosen = tuple(Choice("passes", option) for option in random.Random(1).sample(dimension.options, 40))
    assert build(space.realise(chosen, ORIGINAL).compiler, calls) != unpatched
    assert run(tmp_path) == answer


def test_opt_reads_every_patch(tmp_path):
    space = passes_space(c_project(tmp_path, CLANG, "-O3"), tmp_path, HOT)
    assert {patch.action for patch in space.patches.values()} == {"insert", "delete", "replace"}
    # As insertions they all stand in one pipeline, and none hides another.
    passes = patched(space.pipeline.passes, [patch("insert", p.slot, p.text) for p in space.patches.values()])
    subprocess.run([*space.pipeline.opt, f"-passes={passes}", "-disable-output"], input=b"", check=True)


def test_it_says_when_it_cannot_reproduce_the_build(tmp_path):
    space = passes_space(c_project(tmp_path, CLANG, "-O3", "-mllvm", "-force-vector-width=8"), tmp_path, HOT)
    assert space.dimensions
    assert "does not reproduce" in space.refusals[0].reason


@pytest.mark.parametrize(
    ("compiler", "options", "reason"),
    [
        (GCC, ["-O3"], "only clang and flang"),
        (CLANG, [], "does not optimise"),
        (CLANG, ["-O3", "-flto"], "-flto"),
    ],
)
def test_builds_without_a_pipeline_are_refused(tmp_path, compiler, options, reason):
    space = passes_space(c_project(tmp_path, compiler, *options), tmp_path, HOT)
    assert not space.dimensions
    assert reason in space.refusals[0].reason
