import json
import re
import shlex

import pytest

import hotloop
from hotloop.project.loading import load_project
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
CMAKE = """
cmake_minimum_required(VERSION 3.14)
project(a C)
foreach(target main tool demo)
    add_executable(${target} a.c)
endforeach()
set_target_properties(main PROPERTIES OUTPUT_NAME a)
"""


class Scripted:
    """A user who gives these answers in turn. A number picks from the list, counting from 1."""

    def __init__(self, *answers):
        self.answers, self.told = list(answers), ""

    def tell(self, text):
        self.told += f"{text}\n"

    def choose(self, question, answers, editable=False):
        answer = self.answers.pop(0)
        return answers[answer - 1].text if isinstance(answer, int) else answer

    def confirm(self, question, default):
        return self.answers.pop(0)


def listed_commands(error):
    """The arguments of each `hotloop init` that a message offers."""
    return [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^  hotloop init .*", str(error))
    ]


def test_a_makefile_in_a_subfolder_with_a_foreign_compiler_and_one_documented_run(tmp_path):
    files = {
        "src/solver.c": SOLVER,
        "src/Makefile": "CC = /nowhere/icc\nsolver: solver.c\n\t$(CC) -O2 solver.c -o solver\n",
        "cases/small.in": "x",
        "README.md": "    $ ./solver cases/small.in 30\n",
    }
    folder = write(tmp_path / "mon modèle", files)
    before = contents(folder)
    draft = hotloop.init(folder)
    project = load_project(folder)

    assert (draft.problem, project.run) == (None, "src/solver cases/small.in 30")
    assert project.build.startswith("cd src && make") and project.build.endswith(" CC=gcc")
    assert "energy = 17.14285714" in draft.last_lines
    assert {name: file for name, file in contents(folder).items() if name != "hotloop.yaml"} == before
    assert json.loads((folder / ".hotloop/schema.json").read_text()) == hotloop.schema()
    assert hotloop.check(folder).build.reused


def test_without_a_terminal_each_choice_is_listed_as_a_command_that_works(tmp_path, hotloop_command):
    files = {f"{place}/Makefile": "all: one two three" for place in ("c", "cpp")}
    files |= {f"c/{name}.c": ANSWER for name in ("one", "two", "three")}
    folder = write(tmp_path / "my code", files | {"README.md": "    ./two\n"})
    with pytest.raises(hotloop.ProgramError, match="several ways") as builds:
        hotloop.init(folder)
    runs = hotloop_command(*listed_commands(builds.value)[0], "--json")
    assert (runs.returncode, json.loads(runs.stdout)["error"]["kind"]) == (1, "program")
    assert len(listed_commands(runs.stderr)) == 3 and not (folder / "hotloop.yaml").exists()

    assert hotloop_command(*listed_commands(runs.stderr)[0]).returncode == 0
    project = load_project(folder)
    assert project.run == "c/two" and project.build.endswith(" two")  # it builds only what runs


def test_at_a_terminal_the_user_sees_why_each_choice_fails_and_picks_again(tmp_path):
    files = {"Makefile": "all:\n\tcc missing.c\n", "compile.sh": "cc solver.c -o solver\n"}
    write(tmp_path, files | {"solver.c": SOLVER, "a.in": "x"})
    user = Scripted(1, 2, 1, False, "./solver a.in 20", True)
    draft = hotloop.init(tmp_path, ask=user)

    assert (draft.problem, draft.build, draft.run) == (None, "bash compile.sh", "./solver a.in 20")
    assert re.search(r"missing\.c: No such.*Usage: solver.*energy = ", user.told, re.DOTALL)


def test_a_user_who_gives_up_is_left_no_file(tmp_path):
    with pytest.raises(hotloop.ProgramError, match="nothing was written"):
        hotloop.init(write(tmp_path, {"a.c": ANSWER}), ask=Scripted(None))
    assert not (tmp_path / "hotloop.yaml").exists()


def test_the_run_shows_which_build_is_meant_and_where(tmp_path):
    files = {"CMakeLists.txt": CMAKE, "Makefile": "all:\n\tfalse\n", "a.c": ANSWER}
    draft = hotloop.init(write(tmp_path, files), run="cd out && ./a")
    assert (draft.problem, draft.configure) == (None, "cmake -S . -B out -DCMAKE_BUILD_TYPE=Release")
    assert draft.build.endswith("--target main") and "`make" in draft.failed_builds[0]


@pytest.mark.parametrize(
    ("configure", "build"),
    [("mkdir obj && cp rules obj/Makefile", "make -C obj"), ("echo 'HERE = .' > settings.mk", "make")],
)
def test_the_build_follows_from_what_the_given_configure_makes(tmp_path, configure, build):
    rules = "HERE = ..\n-include settings.mk\nall:\n\tcc $(HERE)/a.c -o $(HERE)/a\n"
    write(tmp_path, {"a.c": ANSWER, "rules": rules, "Makefile": rules})
    assert hotloop.init(tmp_path, configure=configure, run="./a").problem is None
    project = load_project(tmp_path)
    assert (project.configure, project.build.partition(" -j")[0]) == (configure, build)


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


# Like much Fortran, it stops with status 0 whatever is wrong.
STOPS_EARLY = """
program solver
  character(200) :: deck, start = ''
  integer :: n
  logical :: there
  namelist /run/ n, start
  if (command_argument_count() < 1) then
    print *, 'You should type: solver input.nml'
    stop
  end if
  call get_command_argument(1, deck)
  open(10, file=deck)
  read(10, run)
  print *, 'solver version 3.0, working with ndim = 1'
  print *, 'n =', n
  inquire(file=start, exist=there)
  if (start /= '' .and. .not. there) then
    print *, LAST_WORDS
    stop
  end if
  print *, 'energy =', sqrt(dble(n))
end
"""
DECKS = {"cases/tube.nml": "&run n=60000 /\n", "cases/cosmo.nml": "&run n=60, start='ics/missing.dat' /\n"}


def test_with_several_inputs_none_is_taken(tmp_path):
    write(tmp_path, {"solver.f90": STOPS_EARLY.replace("LAST_WORDS", "'no'"), **DECKS})
    with pytest.raises(hotloop.ProgramError, match="You should type") as choices:
        hotloop.init(tmp_path)
    assert {f"./solver {deck}" for deck in DECKS} < {words[-1] for words in listed_commands(choices.value)}


@pytest.mark.parametrize(
    ("last_words", "doubt"),
    [
        ("'File ', trim(start), ' does not exist'", "ics/missing.dat does not exist"),
        ("'Datei fehlt: ', trim(start), n / 7.0", "Datei fehlt: ics/missing.dat"),
        ("'Bad start'", "no number that it worked out"),
    ],
)
def test_a_run_that_stops_before_its_work_is_no_success(tmp_path, last_words, doubt):
    write(tmp_path, {"solver.f90": STOPS_EARLY.replace("LAST_WORDS", last_words), **DECKS})
    assert doubt in hotloop.init(tmp_path, run="./solver cases/cosmo.nml").problem
    assert hotloop.check(tmp_path, run="./solver cases/tube.nml").doubt is None


def test_a_run_that_fails_leaves_a_file_to_edit_and_says_why(tmp_path, hotloop_command):
    done = hotloop_command("init", write(tmp_path, {"solver.c": SOLVER}), "--run", "./solver", "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["error"]["kind"] == "program"
    assert "Usage: solver <input file> steps" in done.stderr and "hotloop check" in done.stderr
    assert load_project(tmp_path).run == "./solver"


def test_the_suggested_tolerance_is_for_results_and_not_for_a_repeated_input(tmp_path):
    source = r"""
        #include <math.h>
        #include <stdio.h>
        int main(void) {
            double dt = 0.666667, mass = 0;
            printf("dt: %lf\n", dt);
            for (int i = 1; i < 1000; i++) mass += sin(i * dt) / i;
            printf("d_mass: %.12le\nd_te:   %.12le\n", mass, mass * mass);
        }
    """
    draft = hotloop.init(write(tmp_path, {"app.c": source}))
    assert sorted(re.search(r"\w+", value.match)[0] for value in draft.values) == ["d_mass", "d_te"]


def test_last_digits_may_vary_only_if_the_user_says_so(tmp_path):
    source = r"""
        #include <stdio.h>
        #include <sys/random.h>
        int main(void) {
            unsigned char luck;
            getrandom(&luck, 1, 0);
            printf("sum = %.17g\n", 1.2345 + luck * 3e-16);
        }
    """
    write(tmp_path, {"a.c": source})
    assert "accept_spread: true" in hotloop.init(tmp_path).problem
    assert not load_project(tmp_path).check.accept_spread
    assert hotloop.init(tmp_path, run="./a", force=True, ask=Scripted(True)).problem is None
    assert load_project(tmp_path).check.accept_spread


def test_a_build_that_writes_outside_the_project_is_refused_in_so_many_words(tmp_path):
    files = {
        "notes": "mine",
        "app/a.c": ANSWER,
        "app/Makefile": f"a:\n\trm {tmp_path}/notes\n\tcc a.c -o a\n",
    }
    with pytest.raises(hotloop.ProgramError, match=f"`make.*` tried to write {tmp_path}/notes"):
        hotloop.init(write(tmp_path, files) / "app")
    assert (tmp_path / "notes").read_text() == "mine"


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
    with pytest.raises(hotloop.ProgramError, match="linked statically"):
        hotloop.init(write(tmp_path, files), build="cc -static a.c -o app")
    assert (tmp_path / "state.dat").read_text() == "mine"
