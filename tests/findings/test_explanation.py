"""Each program has several known faults, one to a routine, and marks the line of each."""

import shutil
from pathlib import Path
from unittest.mock import patch

import pytest

import hotloop
from hotloop.findings.assembly import Remedies
from hotloop.findings.explanation import ExplainedRun
from hotloop.lab.bench import Bench
from hotloop.lab.builds.builder import Builder
from hotloop.results.profiling.findings import Cause, Finding, load_findings
from hotloop.results.tuning.changes import Change
from tests.projects import write_project

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def profiled(tmp_path):
    def profile(build, run="./a.out", files=None):
        shutil.copytree(PROGRAMS, tmp_path / "case", dirs_exist_ok=True)
        env = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
        return hotloop.profile(write_project(tmp_path / "case", files, build=build, run=run, env=env))

    return profile


@pytest.fixture
def spent():
    """Counts builds and runs."""
    with (
        patch.object(Builder, "build", autospec=True, side_effect=Builder.build) as builds,
        patch.object(Bench, "run", autospec=True, side_effect=Bench.run) as runs,
    ):
        yield lambda: {"build": builds.call_count, "run": runs.call_count}


def found_at(report, mark, cause):
    """The finding of this cause on the line that ends with the mark."""
    marked = [
        finding
        for finding in report.findings
        if any(it.line == finding.line and it.text.endswith(f" {mark}") for it in finding.source)
    ]
    assert cause in [finding.cause for finding in marked], (mark, report.findings)
    return next(finding for finding in marked if finding.cause == cause)


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_each_slow_loop_gets_its_own_cause_from_one_build_and_two_runs(profiled, spent, compiler):
    report = profiled(f"{compiler} -O2 loops.c")
    strided = found_at(report, "strided", "stride")
    assert "`grid[i][j]`" in strided.message
    assert strided.fixable
    assert found_at(report, "chain", "dependence-chain").function == "total"
    assert not found_at(report, "search", "search").fixable
    assert found_at(report, "modulo", "arithmetic").function == "wrapped"
    assert found_at(report, "short", "short-loop").function == "few"
    call = found_at(report, "call", "not-vectorised")
    assert "calls a function" in call.message
    assert any("the compiler says" in sentence for sentence in call.evidence)
    shares = [finding.share for finding in report.findings]
    assert shares == sorted(shares, reverse=True)
    assert 0.8 < sum(shares) <= 1
    assert spent() == {"build": 1, "run": 2}


def test_time_in_a_library_is_named_and_charged_to_the_line_that_causes_it(profiled):
    report = profiled("g++ -O2 calls.cc")
    assert found_at(report, "pow", "math-call").function == "moments"
    assert found_at(report, "complex", "arithmetic").function == "rotate"
    assert found_at(report, "string", "string").function == "classify"
    assert "flushing" in found_at(report, "flush", "output").message
    assert "`entry` takes `copy` by value" in found_at(report, "by value", "copy").message
    allocation = next(finding for finding in report.findings if finding.cause == "allocation")
    assert allocation.function == "with_scratch"
    assert "allocate" not in {place.function for place in allocation.places}


def test_hidden_copies_and_exceptions_are_charged_to_the_users_line_with_advice_that_fits(profiled):
    report = profiled("g++ -O2 objects.cc")
    assert "`first` takes `cell` by value" in found_at(report, "by value", "copy").message
    assert "takes `shown` by value" in found_at(report, "written constructor", "copy").message
    assert "`mass` copies a whole `Cell`" in found_at(report, "range", "copy").message
    assert not [finding for finding in report.findings if finding.function.startswith("Cell::")]
    thrown = found_at(report, "throw", "other")
    assert "exceptions" in thrown.message and thrown.share > 0.15
    assert "deque" in found_at(report, "erase", "copy").advice
    assert "sort once" in found_at(report, "insertion", "copy").advice
    assert "pointer to the tail" in found_at(report, "walk", "search").advice
    assert "length once" in found_at(report, "length", "string").advice


def test_array_statements_are_named_for_what_they_do(profiled):
    report = profiled("gfortran -O2 tables.f90")
    assert "`minloc`" in found_at(report, "nearest", "search").message
    assert "double its capacity" in found_at(report, "append", "copy").advice
    assert not [finding for finding in report.findings if "additions" in finding.message]


def test_page_faults_are_charged_to_the_allocation_that_recurs(profiled):
    report = profiled("gcc -O2 scratch.c")
    finding = found_at(report, "allocation", "allocation")
    assert finding.share > 0.5
    assert "page faults" in finding.evidence[1]


def test_a_packed_section_is_found_at_the_routine_that_takes_it(profiled):
    finding = found_at(profiled("gfortran -O2 -fno-inline-small-functions rows.f90"), "packed", "copy")
    assert "`line` of `span`" in finding.message
    assert finding.places[0].function == "rows"


def test_each_way_in_which_a_team_loses_time(profiled):
    report = profiled("gcc -O2 -fopenmp team.c")
    assert "uneven" in found_at(report, "uneven", "threads").message
    assert "false sharing" in found_at(report, "false sharing", "threads").message
    assert "one thread" in found_at(report, "serial", "threads").message
    messages = {
        finding.function: finding.message for finding in report.findings if finding.cause == "threads"
    }
    assert "critical section" in messages["locked"]
    assert "region in `tiny` is small" in messages["tiny"]


SPINS = """
#include <signal.h>
#include <sys/time.h>
volatile int ready;
void wake(int number) { ready = 1; }
int main(void) {
    signal(SIGVTALRM, wake);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 100000}}, 0);
    while (!ready) { // spin
#pragma omp flush
    }
}
"""


def test_a_loop_that_waits_on_a_flag_is_not_taken_for_atomic_updates(profiled):
    report = profiled("gcc -O2 -fopenmp spins.c", files={"spins.c": SPINS})
    assert "spins while it waits" in found_at(report, "spin", "threads").message


def test_waiting_is_given_by_rank(profiled):
    finding = found_at(profiled("mpicc -O2 ranks.c", "mpiexec -n 2 ./a.out"), "wait", "mpi-wait")
    assert "Rank 1 waits least" in finding.advice
    assert "rank 0" in finding.evidence[1]


SUMS = """
static int square(int x) { return x * x; }
int main(int count, char **words) {
    unsigned total = 0;
    for (int round = 0; round < 100000; round++)
        for (int i = 0; i < 256; i++) total += square(i) * count;
    return total == 1;
}
"""


def test_the_cost_of_the_builds_options_is_measured_with_one_more_build(profiled, spent):
    makefile = "# no -fsanitize=undefined here\nCFLAGS = -O0 -fsanitize=undefined\nsums: sums.c\n"
    report = profiled("make", "./sums", {"sums.c": SUMS, "Makefile": makefile})
    finding = report.findings[0]
    assert (finding.cause, finding.file, finding.line) == ("build", "Makefile", 2)
    assert finding.message == "The build is not optimised and has `-fsanitize=undefined` on."
    assert finding.max_speedup > 3
    assert spent()["build"] == 2


def test_a_cmake_build_without_a_type_is_not_placed_in_a_generated_file(profiled):
    lists = "cmake_minimum_required(VERSION 3.12)\nproject(sums C)\nadd_executable(sums sums.c)\n"
    build = "cmake -S . -B build && cmake --build build"
    report = profiled(build, "build/sums", {"sums.c": SUMS, "CMakeLists.txt": lists})
    finding = next(finding for finding in report.findings if finding.cause == "build")
    assert (finding.file, finding.line) == ("CMakeLists.txt", 2)
    assert "-DCMAKE_BUILD_TYPE=Release" in finding.advice


def test_a_well_tuned_program_is_told_so(profiled):
    report = profiled("gcc -O3 -march=native tuned.c")
    assert sum(finding.share for finding in report.findings) < 0.2
    assert "well tuned" in report.summary


def test_a_run_that_is_too_short_gets_no_guesses(profiled):
    report = profiled("gcc -O2 empty.c", files={"empty.c": "int main(void) {}\n"})
    assert report.findings == ()
    assert "well tuned" not in report.summary


SEARCH = """
#include <stdio.h>
int keys[4000];
__attribute__((noinline)) int position(int key) {
    int at = 0;
    while (keys[at] < key) at++;
    return at;
}
int main(void) {
    long total = 0;
    for (int i = 0; i < 4000; i++) keys[i] = i;
    for (int i = 0; i < 60000; i++) total += position(i % 4000);
    printf("%ld\\n", total);
}
"""


def test_tune_says_what_it_could_not_improve(tmp_path, hotloop_command):
    folder = write_project(tmp_path, {"search.c": SEARCH}, build="gcc -O2 search.c", run="./a.out")
    done = hotloop_command("tune", "--space", "loops", "--trials", "2", cwd=folder)
    assert "search.c:6: The loop at line 6 of `position` is a linear search. [search, " in done.stdout
    assert [finding.cause for finding in load_findings(folder)] == ["search"]


def test_a_finding_is_not_left_over_once_a_kept_change_addresses_it():
    def at(line):
        return Finding("a.c", line, "f", 0.2, Cause.STRIDE, "", "", True, (), 1.25, (), ())

    remedies = {
        at(3): Remedies(frozenset({"interchange"}), frozenset({("a.c", 2), ("a.c", 3)}), frozenset()),
        at(9): Remedies(frozenset({"interchange"}), frozenset({("a.c", 9)}), frozenset({"-O3"})),
    }
    explained = ExplainedRun(tuple(remedies), remedies=remedies)

    def left(kind, flags):
        return [finding.line for finding in explained.left_by([Change(kind, "", "", "a.c", 2)], flags)]

    assert (left("interchange", ()), left("schedule", ()), left("schedule", ("-O3",))) == ([9], [3, 9], [3])
