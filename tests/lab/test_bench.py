"""Builds of variants: never stale, never wasted, and never in the user's folder."""

import subprocess

import pytest

from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.builds import provenance
from hotloop.lab.check.first_run import first_run
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import contents, write_project

MAIN = '#include <stdio.h>\nint part(void);\nint main(void) { printf("%d\\n", part()); }\n'
PART = (
    '#include "value.h"\n#ifndef EXTRA\n#define EXTRA 0\n#endif\nint part(void) { return VALUE + EXTRA; }\n'
)
FILES = {"main.c": MAIN, "part.c": PART, "value.h": "#define VALUE 1\n"}
NEW_VALUE = Recipe({"value.h": b"#define VALUE 7\n"})
EXTRA = Recipe(compiler=CompilerSettings(("-DEXTRA=10",)))
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(p C)
add_library(part SHARED part.c)
add_executable(app main.c)
target_link_libraries(app part)
"""
BUILDS = {
    "make without header dependencies": ({"Makefile": "app: main.o part.o\n\tcc $^ -o $@\n"}, "make -j2"),
    "a target without prerequisites": ({"Makefile": "app:\n\t/usr/bin/gcc main.c part.c -o app\n"}, "make"),
    "an emptied environment": ({}, "env -i PATH=/usr/bin:/bin gcc main.c part.c -o app"),
    "an MPI wrapper": ({}, "mpicc -c main.c part.c && mpicc main.o part.o -o app"),
    "a response file": ({"args": "main.c part.c -o app"}, "clang-19 @args"),
    "an archive": ({}, "gcc -c part.c && ar rcs part.a part.o && gcc main.c part.a -o app"),
    "CMake with an RPATH": ({"CMakeLists.txt": CMAKE}, "cmake -B out . && make -C out && cp out/app app"),
}


def printed(bench, recipe):
    return bench.run(bench.build(recipe)).launch.stdout.read_text().strip()


@pytest.mark.parametrize("name", BUILDS)
def test_changes_reach_the_program_even_after_the_users_own_build(tmp_path, name):
    files, build = BUILDS[name]
    folder = write_project(tmp_path / "a project", FILES | files, build=build, run="./app")
    subprocess.run(build, shell=True, cwd=folder, check=True, capture_output=True)
    before = contents(folder)
    with open_bench(load_project(folder)) as bench:
        variants = [bench.build(recipe) for recipe in (NEW_VALUE, EXTRA, Recipe())]
        assert [bench.run(variant).launch.stdout.read_text() for variant in variants] == [
            "7\n",
            "11\n",
            "1\n",
        ]
    assert contents(folder) == before
    assert not (folder / ".hotloop" / "work").exists()


def test_only_what_changed_is_compiled_again(tmp_path):
    warns = {name: f"#warning compiling {name}\n{FILES[name]}" for name in ("main.c", "part.c")}
    build = "gcc -MD -c main.c && gcc -c part.c && test -s main.d && gcc main.o part.o -o app"
    with open_bench(load_project(write_project(tmp_path, FILES | warns, build=build, run="./app"))) as bench:

        def compiled(**how):
            bench.build(NEW_VALUE, **how)
            log = (bench.workspace.sandbox(0).streams / "stderr").read_text()
            return [name for name in warns if f"compiling {name}" in log]

        assert compiled() == ["part.c"]
        assert compiled(clean=True) == ["main.c", "part.c"]


def test_a_changed_fortran_module_reaches_its_user(tmp_path):
    module = "module m\ninteger, parameter :: v = {}\nend module\n"
    files = {"m.f90": module.format(1), "p.f90": "use m\nprint '(i0)', v\nend\n"}
    build = "gfortran -c m.f90 && gfortran -c p.f90 && gfortran m.o p.o -o app"
    with open_bench(load_project(write_project(tmp_path, files, build=build, run="./app"))) as bench:
        assert printed(bench, Recipe({"m.f90": module.format(2).encode()})) == "2"
        assert printed(bench, Recipe({"p.f90": b"use m\nprint '(i0)', -v\nend\n"})) == "-1"


def test_the_same_code_is_one_binary_despite_debug_lines_and_build_dates(tmp_path):
    build = 'gcc -g -DWHEN="\\"$(date +%s%N)\\"" main.c part.c -o app'
    files = FILES | {"main.c": MAIN + "const char *when = WHEN __TIME__;\n"}
    with open_bench(load_project(write_project(tmp_path, files, build=build, run="./app"))) as bench:
        shifted = Recipe({"part.c": f"\n\n{PART}".encode()})
        same, other = (
            provenance.identity(bench, bench.build(recipe), frozenset()) for recipe in (shifted, NEW_VALUE)
        )
        assert same == provenance.identity(bench, bench.original, frozenset()) != other


def test_a_change_that_no_compiler_reads_is_not_a_variant(tmp_path):
    folder = write_project(tmp_path, FILES | {"unused.c": ""}, build="gcc main.c part.c -o app", run="./app")
    with open_bench(load_project(folder)) as bench, pytest.raises(ProgramError, match="did not compile"):
        bench.build(Recipe({"unused.c": b"int x;"}))


def test_one_folder_takes_one_command_at_a_time(tmp_path):
    project = load_project(write_project(tmp_path, build="true", run="true"))
    with open_bench(project), pytest.raises(InputError, match="another hotloop"), open_bench(project):
        pass


def start(folder):
    project = load_project(folder)
    with open_bench(project) as bench:
        return first_run(bench, project.run, "run").done.launch.stdout.read_text()


@pytest.mark.parametrize("step", ["build", "run"])
@pytest.mark.parametrize(
    "command",
    [
        "echo x > {folder}/new.txt",
        "echo x >> results/old.dat",
        "echo x > {results}/new.dat",
        "rm -rf results/old.dat",
        "mkdir -p {folder}/deep/er",
        "touch x && mv x {folder}/value.h",
        "sed -i s/1/2/ {folder}/value.h",
        "gcc -c part.c -o {folder}/part.o",
        "ln {folder}/value.h hard && echo x > hard",
        "echo x > mesh/cells || true",
    ],
)
def test_a_write_outside_the_copy_stops_before_harm(tmp_path, step, command):
    folder, results = tmp_path / "project", tmp_path / "results"
    commands = {"build": "true", "run": "true", step: command.format(folder=folder, results=results)}
    write_project(folder, FILES | {"mesh/cells": "1"}, link=["mesh"], **commands)
    results.mkdir()
    (results / "old.dat").write_text("a week of work")
    (folder / "results").symlink_to(results)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"the {step} tried to write {tmp_path}"):
        start(folder)
    assert contents(tmp_path) == before


def test_writable_places_and_temporary_files_are_allowed(tmp_path):
    (tmp_path / "scratch").mkdir()
    run = f"f=$(mktemp) && echo a > $f && rm $f && echo b > {tmp_path}/scratch/out && echo c > /dev/stdout"
    assert start(write_project(tmp_path / "p", build="true", run=run, writable=["../scratch"])) == "c\n"


def test_fortran_reads_a_linked_input_although_it_opens_it_for_writing(tmp_path):
    files = {"in/n.txt": "42\n", "p.f90": "open(10, file='in/n.txt')\nread(10, *) n\nprint '(i0)', n\nend\n"}
    assert start(write_project(tmp_path, files, build="gfortran p.f90", run="./a.out", link=["in"])) == "42\n"


def test_running_the_users_own_binary_is_refused(tmp_path):
    build = "gcc main.c part.c -o app"
    write_project(tmp_path, FILES, build=build, run=f"{tmp_path}/app")
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    with pytest.raises(InputError, match="not the one built in hotloop's private copy"):
        start(tmp_path)


def test_a_prebuilt_program_stays(tmp_path):
    write_project(tmp_path, FILES, build="true", run="./app")
    subprocess.run("gcc main.c part.c -o app", shell=True, cwd=tmp_path, check=True)
    assert start(tmp_path) == "1\n"


def test_a_job_script_may_run_a_copy_of_the_program(tmp_path):
    run = "mkdir job && cp app job && cd job && ./app"
    assert start(write_project(tmp_path, FILES, build="gcc main.c part.c -o app", run=run)) == "1\n"


def test_a_folder_configured_through_a_link_builds_the_copy(tmp_path):
    folder = write_project(
        tmp_path / "gpfs" / "a b", FILES | {"CMakeLists.txt": CMAKE}, build="make -C out", run="out/app"
    )
    (tmp_path / "home").symlink_to("gpfs")
    seen = tmp_path / "home" / "a b"
    subprocess.run(["cmake", "-S", seen, "-B", seen / "out"], check=True, capture_output=True)
    with open_bench(load_project(folder)) as bench:
        assert printed(bench, NEW_VALUE) == "7"


def test_a_run_that_ignores_the_build_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"uses nothing that the build makes \(app\)"):
        start(write_project(tmp_path, FILES, build="gcc main.c part.c -o app", run="echo 1"))


def test_a_static_binary_runs_unless_it_has_a_way_out(tmp_path):
    build = "gcc -static main.c part.c -o app"
    assert start(write_project(tmp_path, FILES, build=build, run="./app")) == "1\n"
    with pytest.raises(InputError, match="linked statically"):
        start(write_project(tmp_path, FILES, build=build, run=f"./app {tmp_path}/out"))


def test_a_makefile_that_lacks_a_dependency_is_built_on_one_core(tmp_path, monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    monkeypatch.setattr("hotloop.lab.builds.parallel_make.usable_processors", lambda: 2)
    makefile = """\
all: header app
header:
\tcase "$$MAKEFLAGS" in *-j*) echo parallel >> $(LOG); exit 1;; esac
app: main.o part.o
\tcc $^ -o $@
"""
    log = tmp_path / "log" / "builds"
    log.parent.mkdir()
    settings = {"build": f"make LOG={log}", "run": "./app", "writable": [str(log.parent)]}
    folder = write_project(tmp_path / "project", FILES | {"Makefile": makefile}, **settings)
    with open_bench(load_project(folder)) as bench:
        assert [printed(bench, it) for it in (NEW_VALUE, EXTRA)] == ["7", "11"]
    assert log.read_text() == "parallel\n"
