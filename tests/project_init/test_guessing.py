"""What `init` makes of a folder's files, before anything is built."""

from dataclasses import replace
from pathlib import PurePosixPath

import pytest

from hotloop.project.loading import load_project
from hotloop.project.model import Pattern
from hotloop.project_init.builds import repairs
from hotloop.project_init.builds.guesses import is_clear, likely_builds
from hotloop.project_init.draft import ProjectDraft, as_yaml
from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram
from hotloop.project_init.runs import run_guesses
from hotloop.project_init.runs.run_paths import named_paths
from tests.surveying.projects import write

MAIN = "int main(void) { return 0; }\n"


def first_plan(path, files):
    folder = SourceFolder(write(path, files))
    return folder, replace(likely_builds(folder)[0][0], jobs=1)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"cuda/Makefile": "", "examples/Makefile": "", "my src/Makefile": ""}, "cd 'my src' && make"),
        ({"Makefile.gnu": "", "Makefile.intel": ""}, "make -f Makefile.gnu"),
        ({"Makefile": "F_GNU = -O3\nF = $(F_$(COMPILER))\n"}, "make COMPILER=GNU"),
        (
            {"CMakeLists.txt": "project(a)", "build/notes": ""},
            "cmake -S . -B build-hotloop -DCMAKE_BUILD_TYPE=Release && cmake --build build-hotloop",
        ),
        ({"meson.build": "project('a', 'c')"}, "meson setup build --buildtype=release && ninja -C build"),
        ({"configure.ac": "LT_INIT"}, "autoreconf -fi && ./configure --disable-shared && make"),
        ({"configure": "", "config.status": "", "Makefile": ""}, "make"),
        (
            {"configure": "", "Makefile.am": "SUBDIRS = doc lib src", "lib/a.f": "", "src/b.f": ""},
            "bash ./configure && make -C lib && make -C src",
        ),
        ({"configure.py": "", "Makefile.in": ""}, "python3 ./configure.py && make"),
        ({"compile.sh": "cc a.c", "a.c": MAIN}, "bash compile.sh"),
        (
            {"build_all.sh": "id=$(sbatch job)", "compile.sh": "# not with sbatch yet\ncc a.c"},
            "bash compile.sh",
        ),
        (
            {
                "app.c": f'#include "a/b.h"\n#pragma omp x\n{MAIN}',
                "b.c": "",
                "inc/a/b.h": "",
                "test/t.c": MAIN,
            },
            "gcc -O2 -fopenmp -Iinc b.c app.c -o app -lm",
        ),
        (
            {
                "a.f90": "program a\nuse b\nend",
                "b.f90": "module b\nuse, non_intrinsic :: c",
                "m/c.f90": "module c",
            },
            "gfortran -O2 m/c.f90 b.f90 a.f90 -o a",
        ),
    ],
)
def test_a_build_is_recognised(tmp_path, files, command):
    assert first_plan(tmp_path, files)[1].whole_command == command


@pytest.mark.parametrize(
    ("names", "clear"),
    [
        ("Makefile tools/Makefile", True),
        ("src/Makefile tests/Makefile", True),
        ("Makefile configure", True),
        ("Makefile compile.sh", False),
        ("c/Makefile fortran/Makefile", False),
        ("Makefile.serial Makefile.omp", False),
    ],
)
def test_a_build_is_clear_only_without_a_rival(tmp_path, names, clear):
    assert is_clear(likely_builds(SourceFolder(write(tmp_path, dict.fromkeys(names.split(), "x"))))) == clear


@pytest.mark.parametrize(
    ("run", "command"),
    [
        ("cd 'gpu/old one' && mpirun -n 2 ./app", "cd 'gpu/old one' && make"),
        ("fortran/app <c/deck", "cd c && make"),
        ("cd cases; ../fortran/app", "cd fortran && make"),
    ],
)
def test_builds_on_the_way_to_what_the_run_names_come_first(tmp_path, run, command):
    files = {f"{place}/Makefile": "" for place in ("c", "fortran", "gpu/old one")}
    ways = likely_builds(SourceFolder(write(tmp_path, files)), named_paths(run))
    assert replace(ways[0][0], jobs=1).whole_command == command


def test_a_configured_tree_keeps_its_settings(tmp_path):
    files = {
        "CMakeLists.txt": "project(a)",
        "opt/CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={tmp_path}\n",
    }
    assert first_plan(tmp_path, files)[1].whole_command == "cmake --build opt"


@pytest.mark.parametrize(
    ("files", "output", "ending"),
    [
        (
            {"Makefile": "F90 = ifort -r8\nLD = ifort"},
            "make: ifort: No such file or directory",
            "F90='gfortran -r8' LD=gfortran",
        ),
        ({"Makefile": "CXX=/opt/x/g++"}, "/bin/sh: 1: /opt/x/g++: not found", "make CXX=g++"),
        (
            {"Makefile": "OPT = -O2 -ansi-alias -qopenmp"},
            "gcc -O2 -ansi-alias -qopenmp a.c\ngcc: error: unrecognized command-line option '-ansi-alias'",
            "make OPT='-O2 -fopenmp'",
        ),
        (
            {"Makefile": "FC = gfortran"},
            "gfortran -c a.f\nError: Rank mismatch",
            "FC='gfortran -fallow-argument-mismatch'",
        ),
    ],
)
def test_a_failed_build_is_repaired(tmp_path, files, output, ending):
    folder, plan = first_plan(tmp_path, files)
    better = repairs.repaired(folder, plan, output)
    assert better.whole_command.endswith(ending)
    assert repairs.repaired(folder, plan, "a.c:1: error: expected ';'") is None


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("    $ OMP_NUM_THREADS=4 ./gnu-app -n 8 > log", [" -n 8"]),
        ("mpirun -np 4 --map-by core ../bin/gnu-app in.dat  # fast", [" in.dat"]),
        ("Type `gnu-app 3 4` to start.", [" 3 4"]),
        ("./build/gnu-app -v; rm -rf ~", [" -v"]),
        ("Then `gnu-app` is ready.", []),
        ("./gnu-app --version", []),
        ("# gnu-app manual\nRemove gnu-app with rm gnu-app", []),
    ],
)
def test_only_a_programs_own_arguments_are_taken_from_a_document(text, arguments):
    assert list(run_guesses.argument_lines("gnu-app", text)) == arguments


@pytest.mark.parametrize(
    ("line", "run", "is_complete"),
    [
        ("./app -n=4 small.in", "cd cases && ../app -n=4 small.in", True),
        ("./app <small.in", "cd cases && ../app <small.in", True),
        ("./app <deck> [steps]", "./app <deck> [steps]", False),
        ("./app $(whoami)", "./app $(whoami)", False),
    ],
)
def test_a_documented_command_is_complete_only_if_its_arguments_are_plain(tmp_path, line, run, is_complete):
    folder = SourceFolder(write(tmp_path, {"cases/README": f"\ufeff{line}\r\n", "cases/small.in": "x"}))
    (found,) = run_guesses.documented(folder, BuiltProgram(PurePosixPath("app"), False, "top/app"))
    assert (found.text, found.is_complete) == (run, is_complete)


@pytest.mark.parametrize(
    "command", ["./a b: c", "'./é x' # y", "{ a; }", "a\n\tb", "a \\", "./a\u2028b", "~", "a:"]
)
def test_the_written_file_reads_back_as_what_was_found(tmp_path, command):
    timer = Pattern(r"^it's: (\S+)", "*.log")
    draft = ProjectDraft(
        "Make", command, command, 1, ("a\nb: c",), (), command,
        env={"OMP_NUM_THREADS": "2"}, time=timer, time_share=1, accept_spread=True, values=(timer,),
    )  # fmt: skip
    (tmp_path / "hotloop.yaml").write_text(as_yaml(draft))
    project = load_project(tmp_path)
    assert (project.configure, project.build, project.run, project.timer.pattern) == (command,) * 3 + (timer,)
    assert project.check.accept_spread and not project.check.states_tolerance

    (tmp_path / "hotloop.yaml").write_text(as_yaml(draft).replace("#  ", "  "))
    assert load_project(tmp_path).check.values[0].pattern == timer


def test_other_peoples_code_is_left_out(tmp_path):
    folder = SourceFolder(write(tmp_path, {"third_party/a.c": MAIN, ".git/b.c": "", "c.c": ""}))
    assert folder.sources == [PurePosixPath("c.c")]
