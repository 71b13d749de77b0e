"""Each verdict on the object code is held against the bits of a run that the verdict does not see."""

from dataclasses import replace

import pytest

from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.lab.rounding.difference import rounding_difference
from tests.lab.rounding.programs import CASES, bench_of, keeps_every_bit, with_flags


@pytest.mark.parametrize(
    ("build", "rounding", "reason", "exact"),
    [
        ("gfortran -O2 ricker.f90", "-O3", "calls _ZGVbN2v_exp, a vector maths routine", "-O3 -nostdinc"),
        ("gcc -O2 waves.c", "-O3", "calls _ZGVbN2v_sin", "-funroll-loops"),
        (
            "gfortran -O3 ricker.f90",
            "-fno-tree-vectorize",
            "at ricker.f90:12 it does not use",
            "-funroll-loops",
        ),
        ("gcc -O3 phase.c", "-march=haswell -ffp-contract=off", "fuses multiplications", "-mavx2"),
        ("gfortran -O3 phase.f90", "-march=haswell -ffp-contract=off", "(vfmaddsubpd)", "-mavx2"),
        ("gcc -O2 -march=haswell dot.c", "-O3", "at dot.c:9 it does not fuse the same", "-funroll-loops"),
        ("gcc -O2 -march=haswell -s dot.c", "-O3", "does not fuse the same", "-falign-functions=64"),
        ("gcc -O2 -march=haswell smooth.c", "-ffp-contract=off", "at smooth.c:16 it does not fuse", "-O3"),
        ("clang-19 -O2 -march=haswell dot.c", "-ffp-contract=off", "at dot.c:9", "-fno-unroll-loops"),
        ("clang-19 -O2 roots.c", "-fno-math-errno", "at roots.c:8 it has code of its own in place", "-Os"),
        ("gcc roots.c", "-O2", "at roots.c:9 it has code of its own", "-O2 -fno-builtin-pow"),
        ("gfortran powers.f90", "-O2", "call of __powidf2", "-mavx2"),
        ("gfortran matmul.f90", "-O2", "in place of the library's MATMUL", "-O2 -finline-matmul-limit=0"),
        ("gcc -O2 dot.c", "-Ofast", "options that let the compiler reorder", "-O3"),
        ("gcc -Ofast dot.c", "-mavx2", "lets the compiler choose the order", "-falign-functions=64"),
        ("gcc -O2 -fopenmp simd_sum.c", "-mavx2", "at simd_sum.c:11 its arithmetic", "-falign-functions=64"),
        ("g++ -O2 by_target.cpp", "-march=haswell -ffp-contract=off", "chooses code by the processor", "-O3"),
    ],
)
def test_flags_that_round_are_told_from_those_that_do_not(tmp_path, build, rounding, reason, exact):
    with bench_of(tmp_path, build) as bench:
        variant = bench.build(with_flags(rounding))
        assert not keeps_every_bit(bench, variant)
        assert reason in rounding_difference(bench, variant)
        variant = bench.build(with_flags(exact))
        assert keeps_every_bit(bench, variant)
        assert rounding_difference(bench, variant) is None


def edited(name, *replacements):
    text = (CASES / name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return Recipe({name: text.encode()})


def test_a_directive_that_brings_in_vector_maths_is_found(tmp_path):
    with bench_of(tmp_path, "gfortran -O2 -fopenmp ricker.f90") as bench:
        variant = bench.build(
            edited("ricker.f90", ("    do i = 1, n\n", "    !$omp simd\n    do i = 1, n\n"))
        )
        assert not keeps_every_bit(bench, variant)
        assert "_ZGVbN2v_exp" in rounding_difference(bench, variant)


def test_tiles_change_which_elements_go_through_vector_maths(tmp_path):
    tiles = "    do first = 1, n, 7\n    do i = first, min(first + 6, n)\n"
    recipe = edited(
        "ricker.f90",
        (":: i, n", ":: first, i, n"),
        ("    do i = 1, n\n", tiles),
        ("    end do\n  end do", "    end do\n    end do\n  end do"),
    )
    with bench_of(tmp_path, "gfortran -O3 ricker.f90") as bench:
        variant = bench.build(recipe)
        assert not keeps_every_bit(bench, variant)
        assert "at ricker.f90:12" in rounding_difference(bench, variant)


INTERCHANGE = (
    "for (int j = 0; j < n; j++)\n        for (int i = 0; i < n; i++)",
    "/* row by row */\n    for (int i = 0; i < n; i++)\n        for (int j = 0; j < n; j++)",
)


@pytest.mark.parametrize(
    "build",
    [
        "gcc -O3 -march=haswell -ffile-prefix-map=$PWD=.",
        "gcc -Ofast -march=haswell",
        "clang-19 -O3 -march=haswell",
    ],
)
def test_an_original_that_fuses_keeps_the_rewrites_that_fuse_alike(tmp_path, build):
    contraction = ("= flux[i][j] + u[i][j]", "= weight[i][j] * u[i][j] + u[i][j]")
    with bench_of(tmp_path, f"{build} smooth.c") as bench:
        variant = bench.build(edited("smooth.c", INTERCHANGE))
        assert keeps_every_bit(bench, variant)
        assert rounding_difference(bench, variant) is None
        variant = bench.build(
            edited("smooth.c", INTERCHANGE, contraction, ("flux[i][j] = weight[i][j] * u[i][j]", ""))
        )
        assert not keeps_every_bit(bench, variant)
        assert "at smooth.c:" in rounding_difference(bench, variant)


def test_under_fast_math_new_bounds_split_a_sum_otherwise(tmp_path):
    tiles = "for (int first = 0; first < n; first += 77)\n"
    tiles += "for (int i = first; i < (n < first + 77 ? n : first + 77); i++)"
    with bench_of(tmp_path, "gcc -Ofast dot.c") as bench:
        variant = bench.build(edited("dot.c", ("for (int i = 0; i < n; i++)", tiles)))
        assert not keeps_every_bit(bench, variant)
        assert "choose the order" in rounding_difference(bench, variant)


def test_a_profile_guided_build_is_read_too(tmp_path):
    guided = Recipe(compiler=CompilerSettings(profile_guided=True))
    with bench_of(tmp_path, "gfortran -O2 ricker.f90") as bench:
        assert "_ZGVbN2v_exp" in rounding_difference(bench, bench.build(guided))
        twin = replace(guided, compiler=replace(guided.compiler, flags=("-nostdinc",)))
        assert rounding_difference(bench, bench.build(twin)) is None


def test_once_lines_are_needed_a_variant_is_built_only_once(tmp_path, monkeypatch):
    with bench_of(tmp_path, "gcc -O2 -march=haswell dot.c") as bench:
        assert rounding_difference(bench, bench.build(with_flags("-funroll-loops"))) is None
        variant = bench.build(with_flags("-O3"))
        monkeypatch.setattr("hotloop.lab.builds.builder.Builder.build", None)
        assert "at dot.c:9" in rounding_difference(bench, variant)
