import json
import subprocess

import pytest

import hotloop
from hotloop.project.loading import load_project
from hotloop.starting import attempts
from tests.projects import contents
from tests.surveying.projects import write

# It works until it has used as many thousandths of a second as it is told, on any machine.
SOLVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double now(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}
int main(int count, char **words) {
    FILE *deck = count > 2 ? fopen(words[1], "r") : NULL;
    if (!deck) return puts("Usage: solver <input file> steps"), 0;
    double began = now(CLOCK_MONOTONIC);
    while (now(CLOCK_PROCESS_CPUTIME_ID) < atoi(words[2]) * 0.001) {}
    printf("energy = %.8f\n", fgetc(deck) / 7.0);
    printf("solve took %.6f s\n", now(CLOCK_MONOTONIC) - began);
}
"""
ANSWER = '#include <stdio.h>\nint main(void) { printf("sum = %d\\n", 42); }\n'


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(attempts, "SHORTEST", 0.03)


def test_a_makefile_in_a_subfolder_with_a_foreign_compiler_and_only_a_usage_message(tmp_path):
    files = {
        "src/solver.c": SOLVER,
        "src/Makefile": "CC = /nowhere/icc\nsolver: solver.c\n\t$(CC) -O2 solver.c -o solver\n",
        "cas d'été/small.in": "x",
    }
    folder = write(tmp_path / "mon modèle", files)
    before = contents(folder)
    draft = hotloop.init(folder)
    project = load_project(folder)

    assert draft.problem is None
    assert project.build.startswith("cd src && make") and project.build.endswith(" CC=gcc")
    program, _, steps = project.run.rpartition(" ")
    assert program == """src/solver 'cas d'"'"'été/small.in'""" and int(steps) > 16
    assert draft.values[0].regex.search("energy = 17.14285714")[1] == "17.14285714"
    assert {name: file for name, file in contents(folder).items() if name != "hotloop.yaml"} == before
    assert json.loads((folder / ".hotloop/schema.json").read_text()) == hotloop.schema()


def test_cmake_with_its_arguments_in_ctest(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.14)
        project(solver C)
        add_executable(solver solver.c)
        enable_testing()
        add_test(NAME quick COMMAND solver ${CMAKE_SOURCE_DIR}/deck 40)
    """
    draft = hotloop.init(write(tmp_path, {"CMakeLists.txt": lists, "solver.c": SOLVER, "deck": "x"}))
    assert (draft.problem, draft.run) == (None, "cd build && ./solver ../deck 40")
    assert load_project(tmp_path).configure == "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release"


def test_the_build_is_narrowed_to_the_program_that_the_readme_runs(tmp_path):
    files = {"Makefile": "all: one two three", "README.md": "    ./two\n"}
    draft = hotloop.init(write(tmp_path, files | {f"{name}.c": ANSWER for name in ("one", "two", "three")}))
    assert draft.run == "./two" and draft.build.endswith(" two")


def test_an_existing_file_is_replaced_only_when_asked_and_is_kept(tmp_path):
    write(tmp_path, {"a.c": ANSWER, "Hotloop.yml": "mine"})
    with pytest.raises(hotloop.InputError, match="--force"):
        hotloop.init(tmp_path)
    assert (tmp_path / "Hotloop.yml").read_text() == "mine"
    hotloop.init(tmp_path, build="cc a.c -o b", run="./b", force=True)
    assert load_project(tmp_path).run == "./b"
    hotloop.init(tmp_path, build="cc a.c -o c", run="./c", force=True)
    assert (tmp_path / ".hotloop/replaced-Hotloop.yml").read_text() == "mine"
    assert "./b" in (tmp_path / ".hotloop/replaced-2-Hotloop.yml").read_text()


def test_a_program_that_cannot_be_run_leaves_a_draft_and_says_what_is_missing(tmp_path, hotloop_command):
    done = hotloop_command("init", write(tmp_path, {"solver.c": SOLVER}), "--json")
    assert done.returncode == 1
    assert "Usage: solver <input file> steps" in done.stderr and "--run" in done.stderr
    assert json.loads(done.stdout)["error"]["kind"] == "program"
    assert load_project(tmp_path).run == "./solver"


@pytest.mark.parametrize(
    ("files", "error", "complaint"),
    [
        ({"notes": ""}, hotloop.InputError, "no build"),
        ({"a.c": "int main( {"}, hotloop.ProgramError, "a.c:1"),
    ],
)
def test_nothing_is_written_if_nothing_builds(tmp_path, files, error, complaint):
    with pytest.raises(error, match=complaint):
        hotloop.init(write(tmp_path, files))
    assert not (tmp_path / "hotloop.yaml").exists()


def test_a_build_that_reaches_above_its_folder_gets_a_root(tmp_path):
    write(tmp_path, {"common/a.c": ANSWER, "app/Makefile": "a: ../common/a.c\n\tcc $< -o $@\n"})
    assert hotloop.init(tmp_path / "app").run == "./a"
    assert load_project(tmp_path / "app").root == tmp_path


def test_a_given_build_may_make_only_a_library(tmp_path):
    write(tmp_path, {"a.c": ANSWER.replace("int main", "__attribute__((constructor)) void f")})
    draft = hotloop.init(
        tmp_path, build="cc -shared -fPIC a.c -o a.so", run="LD_PRELOAD+=' ./a.so' /bin/true"
    )
    assert (draft.problem, draft.programs, draft.check.numbers) == (None, (), 1)


def test_a_static_program_is_not_tried_on_arguments_that_lead_to_the_users_files(tmp_path):
    source = '#include <stdio.h>\nint main(int n, char **words) { if (n > 1) fopen(words[1], "w"); }\n'
    files = {"a.c": source, "state.dat": "mine", "README": f"    ./app {tmp_path}/state.dat\n"}
    hotloop.init(write(tmp_path, files), build="cc -static a.c -o app")
    assert (tmp_path / "state.dat").read_text() == "mine"


# It works for as many thousandths of a second as its deck has steps, and prints what PRINTED says.
DECK_READER = r"""
#include <stdio.h>
#include <time.h>
int main(void) {
    int cells, steps;
    if (fscanf(fopen("case [1].nml", "r"), "&run nx = %d, nsteps = %d", &cells, &steps) != 2) return 1;
    while (clock() < steps * (CLOCKS_PER_SEC / 1000) || cells > 500) {}
    PRINTED;
}
"""


@pytest.mark.parametrize(
    ("printed", "numbers", "ignored"),
    [
        ('printf("sum = %d\\n", cells + steps)', 1, ("case [[]1].nml",)),
        ("", 0, ("case [[]1].nml",)),
        ('fputs("state = 7\\n", fopen("case [1].nml", "w"))', 1, ()),
    ],
)
def test_a_run_whose_size_is_in_its_input_file_is_shortened_in_the_copy(
    tmp_path, monkeypatch, printed, numbers, ignored
):
    monkeypatch.setattr(attempts, "_LIMIT", 0.5)
    monkeypatch.setattr(attempts, "LONGEST", 0.4)
    monkeypatch.setattr(attempts, "_BUSY", 100)
    deck = "&run nx = 1000, nsteps = 800, output_steps = 100 /\r\n"
    folder = write(tmp_path, {"a.c": DECK_READER.replace("PRINTED", printed), "case [1].nml": deck})
    before = contents(folder)
    draft = hotloop.init(folder, build="cc a.c -o a")

    assert "nx = 1000" in draft.run and "output_steps" not in draft.run and draft.full_run == "./a"
    assert (draft.check.numbers if draft.check else 0) == numbers
    assert load_project(folder).check.ignore_files == ignored
    assert subprocess.run(["bash", "-c", draft.run], cwd=folder, capture_output=True).returncode
    assert {name: file for name, file in contents(folder).items() if name != "hotloop.yaml"} == before
