import subprocess
from pathlib import Path

import pytest

from hotloop.lab.compiling.calls import CompilerCall
from hotloop.lab.compiling.keeping import how_to_keep
from hotloop.lab.compiling.settings import CompilerSettings

FLAGS = CompilerSettings(flags=("-O3",))
GUIDED = CompilerSettings(profile_guided=True)


def advice(settings, folder, command, output="a.o"):
    calls = [CompilerCall("/usr/bin/gcc", ("-c", "a.c", "-o", output), folder)]
    return "\n".join(how_to_keep(settings, calls, command, root=folder, wrapper=Path("/p/wrap")))


def test_nothing_to_keep(tmp_path):
    assert advice(CompilerSettings(), tmp_path, "make") == ""


def test_a_compiler_named_outright_gets_an_edit(tmp_path):
    (tmp_path / "Makefile").write_bytes(b"\xef\xbb\xbf# gcc\r\na: a.c\r\n\t/usr/bin/gcc -O0 a.c -o a\r\n")
    assert "Makefile:3: add them at the end of `/usr/bin/gcc -O0 a.c -o a`" in advice(FLAGS, tmp_path, "make")
    assert "to `/p/wrap /usr/bin/gcc -O0 a.c -o a`" in advice(GUIDED, tmp_path, "make")
    assert "Makefile:1" not in advice(GUIDED, tmp_path, "make")


def test_included_makefiles_are_followed(tmp_path):
    (tmp_path / "Makefile").write_text("arch = other\nsetup = Make.$(arch)\ninclude $(setup)\n")
    (tmp_path / "Make.omp").write_text("CC = gcc\nCFLAGS = -O2\n")
    (tmp_path / "Make.other").write_text("CC = gcc\n")
    assert "Make.omp:2: add them at the end of CFLAGS" in advice(FLAGS, tmp_path, "make arch=omp")
    wrapped = advice(GUIDED, tmp_path, "make arch=omp")
    assert "Make.omp:1: change `CC = gcc` to `CC = /p/wrap gcc`" in wrapped
    assert "Make.other" not in wrapped


def test_a_build_command_that_names_the_compiler_is_rewritten(tmp_path):
    command = "gcc -O1 -DT='a;b' a.c -o a && strip a"
    assert "Build with: gcc -O1 -DT='a;b' a.c -o a -O3 && strip a" in advice(FLAGS, tmp_path, command)
    assert 'Build with: make CC="/p/wrap mpicc"' in advice(GUIDED, tmp_path, "make CC=mpicc")


@pytest.mark.parametrize(
    ("line", "edited"),
    [
        ("CC = $(shell which gcc || which cc)", "CC = /p/wrap $(shell which gcc || which cc)"),
        ("CC = $(if $(MPI),mpicc,gcc)", "CC = $(if $(MPI),/p/wrap mpicc,/p/wrap gcc)"),
        ("\tgcc a.c `gcc -print-file-name=m.a`", "/p/wrap gcc a.c `gcc -print-file-name=m.a`"),
        ("RELEASE = $(shell gcc -dumpversion)", None),
        ("ifeq ($(CC),gcc)", None),
        ("CC := $(strip gcc)", "CC := $(strip /p/wrap gcc)"),
        ("CC := $(firstword gcc cc)", "CC := /p/wrap $(firstword gcc cc)"),
        ("\tif which gcc; then gcc a.c; fi", "if which gcc; then /p/wrap gcc a.c; fi"),
        ("\tif [ $(CC) = gcc ]; then", None),
    ],
)
def test_only_calls_of_the_compiler_are_wrapped(tmp_path, line, edited):
    (tmp_path / "Makefile").write_text(line + "\n")
    told = advice(GUIDED, tmp_path, "make")
    assert f"to `{edited}`" in told if edited else "Makefile:1" not in told


def test_a_compiler_that_the_shell_looks_up(tmp_path):
    assert 'Build with: make CC="/p/wrap $(which gcc)"' in advice(GUIDED, tmp_path, "make CC=$(which gcc)")


def test_cmake_compiles_and_links_fortran_through_the_wrapper(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(a Fortran)\nadd_executable(a a.f90)\n")
    (tmp_path / "a.f90").write_text("end\n")
    wrapper = tmp_path / "wrap"
    wrapper.write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\nexec "$@"\n')
    wrapper.chmod(0o755)
    calls = [CompilerCall("/usr/bin/gfortran", ("-c", "a.f90", "-o", "CMakeFiles/a.dir/a.o"), tmp_path)]
    variables = how_to_keep(GUIDED, calls, "./go", root=tmp_path, wrapper=wrapper)[1].partition(": ")[2]
    command = f"{variables} cmake -B build && : > calls && cmake --build build"
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)
    assert [" -c " in call for call in (tmp_path / "calls").read_text().splitlines()] == [True, False]


def test_makes_default_compiler_and_cmake(tmp_path):
    assert "CC='/p/wrap gcc'" in advice(GUIDED, tmp_path, "make a")
    assert "-DCMAKE_C_LINKER_LAUNCHER=/p/wrap" in advice(GUIDED, tmp_path, "./go", "CMakeFiles/a.dir/a.o")
    assert "add_compile_options(-O3)" in advice(FLAGS, tmp_path, "./go", "CMakeFiles/a.dir/a.o")
