from dataclasses import replace

import pytest

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import ORIGINAL
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.flags import flags_space
from tests.lab.compiler_calls.small_builds import (
    CLANG,
    FLANG,
    GCC,
    GFORTRAN,
    HOT,
    build,
    c_project,
    fortran_project,
    run,
)


def space_for(calls, hot=HOT, **allowed):
    options = {"tolerance": False, "portable": False, "finite_math": False, "other_compilers": False}
    return flags_space(calls, calls[0].folder, hot, **options | allowed)


def choices(space):
    return [Choice(dimension.name, option) for dimension in space.dimensions for option in dimension.options]


def titles(space):
    return [choice.option for choice in choices(space)]


def settings_of(space, *chosen):
    return space.realise(chosen, ORIGINAL).compiler


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_every_default_flag_keeps_the_bits(tmp_path, compiler):
    calls = c_project(tmp_path, compiler, "-O2", "-Werror")
    build(CompilerSettings(), calls)
    answer = run(tmp_path)
    space = space_for(calls)
    whole = [d for d in space.dimensions if " in " not in d.name and d.name != "flags: profile"]
    assert len(whole) >= 8
    for turn in range(max(len(d.options) for d in whole)):
        build(settings_of(space, *(Choice(d.name, d.options[turn % len(d.options)]) for d in whole)), calls)
        assert run(tmp_path) == answer


def test_rounding_and_nan_flags_each_need_their_permission(tmp_path):
    calls = c_project(tmp_path, GCC, "-O3")
    strict, tolerant = space_for(calls), space_for(calls, tolerance=True)
    assert not any("associative" in title or "fast-math" in title for title in titles(strict))
    assert any("tolerance" in refusal.reason for refusal in strict.refusals)
    [reordering] = [choice for choice in choices(tolerant) if "associative" in choice.option]
    assert "rounding" in tolerant.describe((reordering,))[0].caveats[0]
    assert "-ffast-math" not in titles(tolerant)
    assert "-ffast-math" in titles(space_for(calls, tolerance=True, finite_math=True))


def test_native_flags_are_labelled_and_left_out_of_a_portable_search(tmp_path):
    calls = c_project(tmp_path, GCC, "-O3")
    space = space_for(calls)
    native = tuple(choice for choice in choices(space) if choice.option.startswith(("-march", "-mcpu")))
    assert native
    assert all("other processors" in change.caveats[0] for change in space.describe(native))
    assert not {choice.option for choice in native} & set(titles(space_for(calls, portable=True)))


def test_an_unoptimised_build_tries_a_level_first(tmp_path):
    space = space_for(c_project(tmp_path, GCC))
    _, best = max(pair for d in space.dimensions for pair in zip(d.prior_gain, d.options, strict=True))
    assert best == "-O3 -fwrapv -fno-strict-aliasing -fno-aggressive-loop-optimizations"


def test_the_builds_own_choices_are_not_undone(tmp_path):
    offered = titles(space_for(c_project(tmp_path, GCC, "-Ofast", "-flto", "-funroll-loops")))
    assert not {"-O3", "-O2", "-flto", "-funroll-loops"} & set(offered)


def test_a_hot_file_has_cheaper_dimensions_of_its_own(tmp_path):
    space = space_for(c_project(tmp_path, GCC, "-O3"))
    single = Choice("flags: unrolling in my src/kernel.c", "-funroll-loops")
    assert settings_of(space, single).file_flags == (("/my src/kernel.c", ("-funroll-loops",)),)
    assert next(d.build_cost for d in space.dimensions if d.name == single.dimension) < 1
    assert not space.allows((Choice("flags: unrolling", "-funroll-loops"), single))


def test_a_long_build_gives_flags_to_the_files_that_run(tmp_path):
    calls = c_project(tmp_path, GCC, "-O3")
    calls += [replace(calls[0], arguments=("-c", f"cold{number}.c")) for number in range(9)]
    unroll, link = Choice("flags: unrolling", "-funroll-loops"), Choice("flags: link time", "-flto")
    space = space_for(calls, {"my src/kernel.c": 0.9}, build_seconds=120)
    assert settings_of(space, unroll, link) == CompilerSettings(
        flags=("-flto",), file_flags=(("/my src/kernel.c", ("-funroll-loops",)),)
    )
    assert next(d.build_cost for d in space.dimensions if d.name == unroll.dimension) < 0.2
    in_headers = space_for(calls, {"my src/kernel.c": 0.1, "vector.h": 0.8}, build_seconds=120)
    assert settings_of(in_headers, unroll).flags == ("-funroll-loops",)


@pytest.mark.parametrize("fortran", [GFORTRAN, FLANG])
def test_in_a_mixed_build_flags_go_to_the_languages_that_take_them(tmp_path, fortran):
    calls = [*c_project(tmp_path, GCC, "-O3")[:1], *fortran_project(tmp_path, fortran, "-O3")]
    space = space_for(calls, {"sums.f90": 0.5, "my src/kernel.c": 0.5})
    settings = settings_of(space, Choice("flags: pointer analysis", "-fipa-pta"))
    whole, only_c = (("-fipa-pta",), ()), ((), ((".c", ("-fipa-pta",)),))
    assert (settings.flags, settings.file_flags) == (whole if fortran == GFORTRAN else only_c)
    assert ("-flto" in titles(space)) == (fortran == GFORTRAN)
    assert not any("stack" in title for title in titles(space))


def test_an_unknown_compiler_is_refused_with_the_reason(tmp_path):
    space = space_for([CompilerCall("/bin/false", ("a.c",), tmp_path)])
    assert not space.dimensions
    assert any("no table of flags for /bin/false" in refusal.reason for refusal in space.refusals)


def test_another_compiler_is_offered_on_request_without_gccs_flags(tmp_path):
    calls = c_project(tmp_path, GCC, "-O3")
    assert not any(d.name == "flags: compiler" for d in space_for(calls).dimensions)
    space = space_for(calls, other_compilers=True)
    other = next(c for c in choices(space) if c.dimension == "flags: compiler" and "clang" in c.option)
    assert b"clang version" in build(settings_of(space, other), calls)
    assert not space.allows((other, Choice("flags: pointer analysis", "-fipa-pta")))
