"""The wrapper that the user keeps must make the very program that the search timed."""

import subprocess
from dataclasses import replace

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.compiler_calls.pgo import profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.compiler_calls.wrapper import wrapper_script
from hotloop.lab.toolchain.identity import identify
from hotloop.lab.toolchain.llvm import pipeline_of
from tests.lab.compiler_calls.small_builds import CLANG, FLANG, GCC, build, c_project, fortran_project, run

PLAIN = CompilerSettings()


def kept(settings, folder):
    script = folder / "the wrapper"
    script.write_text(wrapper_script(settings))
    return settings.through(script)


def check_reproduced(settings, calls):
    folder = calls[0].folder
    original, answer = build(PLAIN, calls), run(folder)
    searched = build(settings, calls)
    assert searched != original
    assert run(folder) == answer
    assert build(kept(settings, folder), calls) == searched


def without_vectoriser(call, *files):
    pipeline = pipeline_of(call, "O3")
    passes = pipeline.passes.replace("loop-unroll<O3>", "dce").replace(
        "inject-tli-mappings,loop-vectorize<", "@"
    )
    passes = passes[: passes.index("@")] + passes[passes.index(">,", passes.index("@")) + 2 :]
    return CompilerSettings(pipeline=replace(pipeline, passes=passes, files=files))


def test_plain_flags_need_no_wrapper():
    assert wrapper_script(CompilerSettings(flags=("-O3",))) is None


def test_flags_for_one_file_reach_only_that_file(tmp_path):
    calls = c_project(tmp_path, GCC, "-O2")
    settings = CompilerSettings(("-DNAME='a @b@ $c'",), (("/my src/kernel.c", ("-O3", "-funroll-loops")),))
    assert ["-O3" in settings.commands(call, tmp_path, tmp_path)[0] for call in calls] == [True, False, False]
    check_reproduced(settings, calls)


@pytest.mark.parametrize("one_call", [False, True])
def test_a_clang_pipeline(tmp_path, one_call):
    calls = c_project(tmp_path, CLANG, "-O3", "-Werror", one_call=one_call)
    check_reproduced(without_vectoriser(calls[0], "/kernel.c", "/main.c"), calls)
    assert one_call or (tmp_path / "main.d").read_text().startswith("main.o: main.c")


def test_a_flang_pipeline(tmp_path):
    calls = fortran_project(tmp_path, FLANG, "-O3")
    check_reproduced(without_vectoriser(calls[0], "/sums.f90"), calls)


def test_another_compiler(tmp_path):
    check_reproduced(CompilerSettings(compilers=(("c", CLANG),)), c_project(tmp_path, GCC, "-O2"))


def test_huge_pages_for_static_arrays(tmp_path):
    check_reproduced(CompilerSettings(huge_static=GCC), c_project(tmp_path, GCC, "-O2"))


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_both_steps_of_a_profile_guided_build(tmp_path, compiler):
    calls = c_project(tmp_path, compiler, "-O2", "-Werror")
    original, answer = build(PLAIN, calls), run(tmp_path)
    settings = CompilerSettings(profile_guided=True, profiler=profiler_of(identify(compiler)))
    programs = []
    for way, data in ((settings, tmp_path / "counts a"), (kept(settings, tmp_path), tmp_path / "counts b")):
        build(way.training(data), calls)
        with pytest.raises(ProgramError, match="wrote no counts"):
            way.trained(data)
        run(tmp_path)
        programs.append(build(way.trained(data), calls))
        assert run(tmp_path) == answer
    assert programs[0] == programs[1] != original


def test_an_untrained_wrapper_says_what_to_do_but_answers_questions(tmp_path):
    script = kept(CompilerSettings(profile_guided=True), tmp_path).script
    refused = subprocess.run(["bash", script, GCC, "-c", "a.c"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "HOTLOOP_PROFILE=generate" in refused.stderr
    assert subprocess.run(["bash", script, GCC, "--version"], capture_output=True).returncode == 0


def test_counts_taken_without_a_late_flag_fit_a_build_with_it(tmp_path):
    calls = c_project(tmp_path, GCC, "-O3")
    first = CompilerSettings(profile_guided=True)
    late = replace(first, flags=("-funroll-loops", "-falign-loops=32", "-fprefetch-loop-arrays"))
    assert first.training_key == late.training_key != replace(first, flags=("-O2",)).training_key
    build(first.training(tmp_path / "counts"), calls)
    run(tmp_path)
    [command] = late.trained(tmp_path / "counts").commands(calls[0], tmp_path, tmp_path)
    assert subprocess.run([*command, "-Wmissing-profile"], cwd=tmp_path, capture_output=True).stderr == b""
