"""The flags that are offered by default keep a program's bits and its meaning, on inputs that are not tried."""

import subprocess

import pytest

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import ORIGINAL
from hotloop.lab.rounding.difference import rounding_difference
from hotloop.learning.changes import aim_of
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.flags import flags_space
from hotloop.tuning.spaces.pass_patches import patched, patches_for
from tests.lab.compiler_calls.small_builds import GCC, GFORTRAN, build, run
from tests.lab.rounding.programs import CASES, bench_of, keeps_every_bit


def space_for(calls, root, tolerance=False):
    return flags_space(
        calls, root, {}, tolerance=tolerance, portable=False, finite_math=False, other_compilers=False
    )


def options_of(space, name):
    return [option for each in space.dimensions if each.name == f"flags: {name}" for option in each.options]


def first_of(space, *names):
    return tuple(Choice(f"flags: {name}", options_of(space, name)[0]) for name in names)


@pytest.mark.parametrize(
    ("command", "dimensions", "twin"),
    [
        ("gfortran -O2 -fopenmp ricker.f90", ("level", "target"), "-nostdinc"),
        ("gfortran -O2 ricker.f90", ("profile",), "-nostdinc"),
        ("gfortran -O3 ricker.f90", ("target",), "-mno-avx"),
        ("gcc -O2 phase.c", ("level", "target"), "-mno-fma"),
        ("gfortran -O2 -march=ivybridge phase.f90", ("level", "target"), "-mno-fma"),
        ("gcc -O1 -march=haswell dot.c", ("level",), "-ffp-contract=off"),
        ("gcc roots.c", ("level",), "-fno-builtin-pow"),
        ("gfortran powers.f90", ("level",), "-fdisable-tree-sincos"),
        ("gfortran matmul.f90", ("level",), "-finline-matmul-limit=0"),
    ],
)
def test_a_flag_that_changes_bits_is_offered_as_its_exact_twin(tmp_path, command, dimensions, twin):
    with bench_of(tmp_path, command) as bench:
        space = space_for(list(bench.original.build.calls), bench.root)
        variant = bench.build(space.realise(first_of(space, *dimensions), ORIGINAL))
        assert twin in variant.recipe.compiler.flags
        assert keeps_every_bit(bench, variant)
        assert rounding_difference(bench, variant) is None


def test_in_a_mixed_build_the_twin_goes_to_fortran_alone_and_a_tolerance_needs_none(tmp_path):
    (tmp_path / "none.c").write_text("int none;\n")
    (tmp_path / "ricker.f90").write_text((CASES / "ricker.f90").read_text())
    calls = [
        CompilerCall(GCC, ("-O2", "-c", "none.c"), tmp_path),
        CompilerCall(GFORTRAN, ("-O2", "ricker.f90", "none.o", "-o", "app"), tmp_path),
    ]
    build(CompilerSettings(), calls)
    space = space_for(calls, tmp_path)
    settings = space.realise(first_of(space, "level"), ORIGINAL).compiler
    assert settings.flags == ("-O3",)
    assert b"_ZGV" not in build(settings, calls)
    tolerant = space_for(calls, tmp_path, tolerance=True)
    [change] = tolerant.describe(first_of(tolerant, "level"))
    assert change.title == "-O3" == aim_of(first_of(space, "level")[0]).change
    assert "rounding" in change.caveats[0]


UNDEFINED = """
#include <stdio.h>
__attribute__((noinline)) int overflows(int count) { int next = count + 1; return next < count; }
__attribute__((noinline)) int punned(int *bits, float *value) { *bits = 1; *value = 0; return *bits; }
int main(void) {
    int word;
    volatile int largest = 2147483647;
    printf("%d %d\\n", overflows(largest), punned(&word, (float *)&word));
}
"""


def one_file(folder, text, *options):
    (folder / "main.c").write_text(text)
    return [CompilerCall(GCC, (*options, "main.c", "-o", "app", "-lm"), folder)]


def test_raising_the_level_keeps_overflow_and_aliasing_as_they_were(tmp_path):
    calls = one_file(tmp_path, UNDEFINED)
    space = space_for(calls, tmp_path)
    printed = []
    for settings in (
        CompilerSettings(),
        space.realise(first_of(space, "level"), ORIGINAL).compiler,
        CompilerSettings(flags=("-O3",)),
    ):
        build(settings, calls)
        printed.append(run(tmp_path))
    assert printed == ["1 0\n", "1 0\n", "0 1\n"]


@pytest.mark.parametrize(
    ("header", "is_offered"),
    [
        ("#include <errno.h>", True),
        ("#define FAILED (errno == EDOM)", False),
        ("#define TRAP feenableexcept(1)", False),
    ],
)
def test_a_program_that_reads_errno_or_traps_keeps_them(tmp_path, header, is_offered):
    (tmp_path / "checks.h").write_text(header)
    space = space_for(one_file(tmp_path, "int main(void) {}", "-O3"), tmp_path)
    assert bool(options_of(space, "arithmetic")) == is_offered
    assert any("checks.h uses" in refusal.reason for refusal in space.refusals) != is_offered


@pytest.mark.parametrize(("own", "is_offered"), [("other", True), ("on_error", False)])
def test_a_program_that_replaces_a_function_of_its_library_still_does(tmp_path, own, is_offered):
    (tmp_path / "lib.c").write_text("void on_error(void) {}\nvoid solve(void) { on_error(); }\n")
    (tmp_path / "main.c").write_text(
        f"void solve(void);\nvoid {own}(void) {{}}\nint main(void) {{ solve(); }}\n"
    )
    calls = [
        CompilerCall(GCC, ("-O3", "-fPIC", "-shared", "lib.c", "-o", "lib.so"), tmp_path),
        CompilerCall(GCC, ("-O3", "main.c", "./lib.so", "-o", "app"), tmp_path),
    ]
    for call in calls:
        subprocess.run([call.compiler, *call.arguments], cwd=tmp_path, check=True)
    assert bool(options_of(space_for(calls, tmp_path), "interposition")) == is_offered


def test_no_patch_takes_out_the_pass_that_turns_recursion_into_loops():
    pipeline = "function(instcombine,tailcallelim,gvn)"
    results = [patched(pipeline, [patch]) for patch in patches_for(pipeline, {"dce"})]
    assert any("gvn" not in result for result in results)
    assert all("tailcallelim" in result for result in results)
