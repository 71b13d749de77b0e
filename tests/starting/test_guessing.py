"""What `init` makes of a folder's files, before anything is built."""

from dataclasses import replace
from pathlib import PurePosixPath

import pytest

from hotloop.project.loading import load_project
from hotloop.project.model import Pattern
from hotloop.starting import decks, mentions, repairs
from hotloop.starting.builds import likely_builds
from hotloop.starting.commands import Command, Commands
from hotloop.starting.draft import Draft, as_yaml
from hotloop.starting.folder import Folder
from hotloop.starting.programs import Program
from tests.surveying.projects import write

MAIN = "int main(void) { return 0; }\n"


def first_plan(path, files):
    folder = Folder(write(path, files))
    return folder, replace(next(likely_builds(folder)), jobs=1)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"cuda/Makefile": "", "examples/Makefile": "", "my src/Makefile": ""}, "cd 'my src' && make"),
        ({"Makefile.gnu": "", "Makefile.intel": ""}, "make -f Makefile.gnu"),
        ({"Makefile": "F_GNU = -O3\nF = $(F_$(COMPILER))\n"}, "make COMPILER=GNU"),
        (
            {"CMakeLists.txt": "project(a)", "build/notes": ""},
            "cmake -S . -B build-hotloop -DCMAKE_BUILD_TYPE=Release; cmake --build build-hotloop",
        ),
        ({"meson.build": "project('a', 'c')"}, "meson setup build --buildtype=release; ninja -C build"),
        ({"configure.ac": "LT_INIT"}, "autoreconf -fi && ./configure --disable-shared; make"),
        ({"configure": "", "config.status": "", "Makefile": ""}, "make"),
        (
            {"configure": "", "Makefile.am": "SUBDIRS = doc lib src", "lib/a.f": "", "src/b.f": ""},
            "bash ./configure; make -C lib && make -C src",
        ),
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
        (
            {"CMakeLists.txt": "project(a)", "README": "cmake -DMODEL=<model> ."},
            "Models: cuda;serial;omp\nMODEL is not set",
            "-DMODEL=omp; cmake --build build",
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
        ("mpirun -np 4 --map-by core ../bin/gnu-app in.dat  # fast", [" in.dat "]),
        ("Type `gnu-app 3 4` to start.", [" 3 4"]),
        ("./build/<compiler>-app; rm -rf ~", []),
        ("./build/<compiler>-app -v; rm -rf ~", [" -v"]),
        ("./gnu-app --version", []),
        ("# gnu-app manual\nRemove gnu-app with rm gnu-app", []),
    ],
)
def test_only_a_programs_own_arguments_are_taken_from_a_document(text, arguments):
    assert list(mentions.argument_lines("gnu-app", text)) == arguments


def test_options_that_set_a_size_are_found_in_help():
    text = " -i <iterations>  steps\n -b, --block=N  block size\n -s, --cells=N  cells a side\n -v  talk"
    assert list(mentions.small_sizes(text)) == [("--cells=16",), ("-i", "16")]


@pytest.mark.parametrize(
    ("text", "shortest"),
    [
        ("x_cells=960\nend_step=87\ntl_max_iters=1000\nxmax=10", ["end_step=2", "x_cells=120"]),
        ("&GRID NX = 64, NY = 4, NSTEP=6400, NSTEP_OUT=10 /", ["NX = 8", "NSTEP=100"]),
        ("timestep 5\nrun\t640  # nx = 100", ["run\t10"]),
        ("max_step: 128\nnx = 32.5\nnt = 1e6\nstart_step = 100", ["max_step: 2"]),
        ("run 6400\nrun 100\nntimestep 640\ncheckpoint_steps 50", ["run 2", "ntimestep 10", "run 100"]),
        ("POINTS 300\n0 0 1\n0 1 1\n1 1 1", []),
    ],
)
def test_only_sizes_and_steps_are_shortened_in_a_file_of_settings(tmp_path, text, shortest):
    folder = Folder(write(tmp_path, {"deck": text, "unread": "nx = 100"}))
    series = decks.shortenings(folder, frozenset({PurePosixPath("deck"), PurePosixPath("../elsewhere")}))
    assert [new for each in series[-1:] for _, new in each.edits] == shortest


@pytest.mark.parametrize(
    "command", ["./a b: c", "'./é x' # y", "{ a; }", "a\n\tb", "a \\", "./a\u2028b", "~", "a:"]
)
def test_the_written_file_reads_back_as_what_was_found(tmp_path, command):
    timer = Pattern(r"^it's: (\S+)", "*.log")
    draft = Draft(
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
    folder = Folder(write(tmp_path, {"third_party/a.c": MAIN, ".git/b.c": "", "c.c": ""}))
    assert folder.sources == [PurePosixPath("c.c")]


@pytest.mark.parametrize(
    ("usage", "run"),
    [
        ("Old Usage: <program> <# iterations> <matrix order> [<tile_size>]", "./app 16 16"),
        ("usage: <executable> steps=<# steps> --deck=<input file> [tile=<n>]", "./app steps=16 --deck=a.in"),
        ("Usage: app <mesh file> <mesh size>", "./app a.in 16"),
        ("Usage: app <dims_file>", "./app a.in"),
        ("Usage: app <program> <steps>", "./app a.in"),  # no answer to it, so a guess
    ],
)
def test_a_usage_message_is_answered(tmp_path, usage, run):
    bare = Command(Program(PurePosixPath("app"), uses_mpi=False), PurePosixPath())
    commands = Commands(Folder(write(tmp_path, {"a.in": "x"})), None)
    assert next(commands.answering(bare, f"A solver\n{usage}\n")).text == run
