import json

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.modelling.taint.counts.iterations import LoopCounter
from hotloop.project.loading import load_project
from hotloop.results.modelling.taint import current_taint, spelled
from tests.projects import contents, write_project

C = r"""
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
long sink;
void work(int n) { for (int i = 0; i < n; i++) sink++; }
int square(int x) { return x * x; }
void siblings(int a, int b) {
    for (int i = 0; i < a; i++) sink += square(i);
    for (int i = 0; i < b; i++) sink++;
}
void nested(int a, int b) { for (int i = 0; i < a; i++) work(b); }
void two_calls(int a, int b) { work(a); work(b); }
void only_a(int a, int b) { for (int i = 0; i < a; i++) sink += b * i; }
void summed(int a, int b) { for (int i = 0; i < a + b; i++) sink++; }
void multiplied(int a, int b) { for (int i = 0; i < a * b; i++) sink++; }
void pointer(void (*f)(int), int a, int b) { int i = 0; do { f(b); } while (++i < a); }
int recursion(int a) { return a ? 1 + recursion(a - 1) : 0; }
void broken(int a, int b) { for (int i = 0; i < a; i++) if (i == b) break; }
void fixed(int a) { a = 7; while (a--) sink++; }
void no_trips(int a) { for (int i = 4; i < a; i++) sink++; }
void weighted(int a) {
    for (int r = 0; r < 2; r++)
        for (int k = 0; k < (r ? a : 1); k++)
            for (int i = 0; i < (r ? 50 : 3); i++) sink++; /* mixed */
}
void linear(int a) { for (int i = 0; i < a; i++) sink++; }
void logarithmic(int a) { for (; a; a /= 2) sink++; }
void choose(int a) {
    sink++;
    if (a < 4) /* fork */
        linear(a);
    else
        logarithmic(a);
}
void late(int c) { for (int i = 0; i < 3 + c / 100; i++) sink++; }
void shared(int a, int b) {
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 8 * a; i++) { /* dynamic */
        volatile int x = 0;
        for (int j = 0; j < b; j++) /* inner */
            x++;
    }
#pragma omp parallel for collapse(2)
    for (int i = 0; i < a; i++) /* collapsed */
        for (int j = 0; j < b; j++) {
            volatile int x = j;
        }
}
jmp_buf back;
void jump(void) { longjmp(back, 1); }
void after_jump(int b) { if (!setjmp(back)) jump(); for (int i = 0; i < b; i++) sink++; }
void never(int a) { for (int i = 0; i < a; i++) sink++; }
int main(int argc, char **argv) {
    int a = atoi(argv[1]), b = atoi(argv[2]);
    siblings(a, b); nested(a, b); two_calls(a, b); only_a(a, b); summed(a, b); multiplied(a, b);
    pointer(work, a, b); recursion(a); broken(a, b); fixed(a); no_trips(a); weighted(a); choose(a);
    late(atoi(argv[3])); shared(a, b); after_jump(b);
    if (argc > 9) never(a);
}
"""


def line_of(text, mark):
    return next(number for number, line in enumerate(text.split("\n"), 1) if mark in line)


def parameters_at(taint, text, mark):
    (found,) = (loop.parameters for loop in taint.loops if loop.line == line_of(text, mark))
    return found


def terms_of(taint):
    return {name: spelled(function.terms) for name, function in taint.functions.items()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_project(
        tmp_path_factory.mktemp("c"),
        {"a.c": C},
        build="gcc -O2 -fopenmp -s a.c -o a",
        run="./a {a} {b} {c} {idle}",
        env={"OMP_NUM_THREADS": "2"},
        parameters={"a": [4, 2, 7], "b": [5, 3], "c": [1, 2, 3, 200], "idle": [1], "absent": [1, 2]},
    )


@pytest.fixture(scope="module")
def taint(project):
    before = contents(project)
    found = hotloop.taint(project, method="counts")
    assert contents(project) == before
    return found


@pytest.mark.parametrize(
    ("function", "terms"),
    [
        ("siblings", "a + b"),
        ("nested", "a × b"),
        ("two_calls", "a + b"),
        ("only_a", "a"),
        ("summed", "a + b"),
        ("multiplied", "a × b"),
        ("pointer", "a × b"),
        ("recursion", "a"),
        ("broken", "a × b"),
        ("fixed", "constant"),
        ("square", "constant"),
        ("no_trips", "a"),
        ("late", "c"),
        ("shared", "a × b"),
        ("after_jump", "b"),
    ],
)
def test_terms(taint, function, terms):
    assert terms_of(taint)[function] == terms


def test_a_loop_entered_more_often_does_not_depend_on_the_parameter(taint):
    assert parameters_at(taint, C, "mixed") == ()
    assert taint.functions["square"].called == (("a",),)


def test_openmp_loops_are_at_their_own_lines(taint):
    found = [parameters_at(taint, C, mark) for mark in ("/* dynamic", "/* inner", "/* collapsed")]
    assert found == [("a",), ("b",), ("a", "b")]


def test_loops_that_never_ran_are_unknown(taint):
    assert {loop.function for loop in taint.loops if loop.parameters is None} == {"never", "linear"}
    assert not taint.functions["never"].constant


def test_a_branch_between_kernels_is_reported(taint):
    (branch,) = taint.branches
    assert (branch.line, branch.parameters, branch.between) == (line_of(C, "/* fork"), ("a",), ("4", "2"))
    assert branch.sides == (("logarithmic",), ("linear",))


def test_unused_and_lost_parameters_are_told_apart(taint, project):
    assert [taint.parameters[name].status for name in ("c", "idle", "absent")] == [
        "relevant",
        "unused",
        "lost",
    ]
    assert current_taint(load_project(project)) == taint


def test_the_result_is_in_the_factbase(taint, project):
    rows = hotloop.query("parameters", project).rows
    assert [row[3:] for row in rows if row[1] == "c"] == [(line_of(C, "void late"), "late", 3)]
    unrun = hotloop.query("SELECT ?n { ?l a hl:UnrunLoop ; hl:routine/hl:name ?n } ORDER BY ?n", project)
    assert unrun.rows == (("linear",), ("never",))
    assert hotloop.query('SELECT ?t { ?r hl:name "nested" ; hl:terms ?t }', project).rows == (("a × b",),)


def test_iterations_are_exact(project):
    with open_bench(load_project(project)) as bench:
        (rank,) = LoopCounter(bench).iterations({"a": "7", "b": "3"})
    assert [rank[name] for name in ("siblings", "multiplied", "pointer", "work")] == [10, 21, 7, 52]


FORTRAN = """module kernels
contains
  subroutine sweep(x, steps)
    real :: x(:)
    integer :: steps, t
    do t = 1, steps ! steps
      x = x + 1 ! array
    end do
  end subroutine
end module
program run
  use kernels
  real, allocatable :: x(:)
  integer :: n, steps
  namelist /input/ n, steps
  open (10, file='in.nml')
  read (10, nml=input)
  allocate (x(n), source=0.0)
  call sweep(x, steps)
  call outside(n)
end program
subroutine outside(n)
  do concurrent (i = 1:n)
    k = i
  end do
  do i = 1, n
  end do
end subroutine
"""


def test_fortran_reads_a_filled_namelist_within_the_constraints(tmp_path, hotloop_command):
    write_project(
        tmp_path,
        {"a.f90": FORTRAN, "in.nml": "&input n={n}, steps={steps} /\r\n"},
        build="gfortran -O3 a.f90 -o a",
        run="./a",
        parameters={"n": [6, 9], "steps": [5, 8]},
        constraints=["steps < n"],
    )
    found = json.loads(hotloop_command("taint", tmp_path, "--method", "counts", "--json").stdout)
    assert {name: function["terms"] for name, function in found["functions"].items()} == {
        "main": [["n", "steps"]],
        "kernels::sweep": [["n", "steps"]],
        "outside": [["n"]],
    }
    loops = {loop["line"]: loop["parameters"] for loop in found["loops"]}
    assert [loops[line_of(FORTRAN, mark)] for mark in ("! steps", "! array")] == [["steps"], ["n"]]
    assert loops[line_of(FORTRAN, "concurrent")] == ["n"]


CXX = r"""
#include <algorithm>
#include <cstdlib>
static int values[99];
struct Solver { virtual void solve() {} };
struct Slow : Solver { void solve() override { for (int i = 0; i < SIZE; i++) values[i]++; } };
void library(int n) { std::reverse(values, values + n); }
void fail(int n) { for (int i = 0;; i++) if (i == n) throw i; }
int main(int, char **argv) {
    int n = atoi(argv[1]);
    Solver plain; Slow slow;
    try { fail(n); } catch (int) {}
    library(n);
    (*argv[2] == 's' ? slow : plain).solve();
    return n == 13;
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_cxx_with_a_parameter_in_the_build(tmp_path, compiler):
    write_project(
        tmp_path,
        {"a.cc": CXX},
        build=compiler + " -O2 -DSIZE={size} a.cc -o a",
        run="./a {n} {kind}",
        parameters={"n": [8, 13, 20], "size": [5, 90], "kind": ["slow", "plain"]},
    )
    taint = hotloop.taint(tmp_path, method="counts")
    terms = terms_of(taint)
    assert [terms[name] for name in ("library", "fail", "Slow::solve", "main")] == [
        "n",
        "n",
        "size",
        "n + size",
    ]
    assert [(each.parameters, each.sides) for each in taint.branches] == [(("kind",), (("Slow::solve",), ()))]
    assert "n=13" in taint.notes[0]


MPI = r"""
#include <mpi.h>
#include <stdlib.h>
static int data[99];
void share(int n, int p) { for (int i = 0; i < n / p; i++) data[i]++; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), p;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &p);
    share(n, p);
    MPI_Bcast(data, n, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


def test_ranks_are_merged_and_messages_follow_their_counts(tmp_path):
    parameters = {"n": [12, 24], "p": [2, 1]}
    write_project(
        tmp_path, {"a.c": MPI}, build="mpicc a.c -o a", run="mpiexec -n {p} ./a {n}", parameters=parameters
    )
    taint = hotloop.taint(tmp_path, method="counts")
    assert (taint.ranks, taint.ranks_parameter, terms_of(taint)["share"]) == (2, "p", "n × p")
    assert {each.routine: each.parameters for each in taint.messages} == {
        "MPI_Bcast": ("n", "p"),
        "MPI_Barrier": ("p",),
    }
    assert [loop.trips for loop in taint.loops] == [12]


def test_a_branch_high_in_the_range_is_found(tmp_path):
    text = "int main(int c, char **v) {\n  for (int i = 0; i < *v[1]; i++) c++;\n"
    text += "  if (*v[1] > '4')\n    while (c) c /= 2;\n}"
    write_project(
        tmp_path, {"a.c": text}, build="gcc a.c", run="./a.out {n}", parameters={"n": [1, 2, 3, 4, 5]}
    )
    (branch,) = hotloop.taint(tmp_path, method="counts").branches
    assert (branch.line, branch.between, branch.sides) == (3, ("1", "5"), ((), ("a.c:4",)))


def test_a_parameter_that_says_how_often_a_loop_is_entered_is_relevant(tmp_path):
    text = "int main(int c, char **v) {\n  for (int step = 0; step < 12; step++)\n"
    text += "    if (step % (*v[1] - '0') == 0)\n      for (int i = 0; i < 9; i++) c++;\n}"
    write_project(
        tmp_path, {"a.c": text}, build="gcc a.c", run="./a.out {every}", parameters={"every": [2, 4]}
    )
    taint = hotloop.taint(tmp_path, method="counts")
    assert [(each.line, each.sides) for each in taint.branches] == [(3, (("a.c:4",), ()))]
    assert taint.parameters["every"].status == "relevant"


def test_a_c99_inline_function_that_only_links_when_optimised(tmp_path):
    text = "inline void f(int n) { for (volatile int i = 0; i < n; i++); }\n"
    text += "int main(int c, char **v) { f(*v[1]); }"
    write_project(tmp_path, {"a.c": text}, build="gcc -O2 a.c -o a", run="./a {n}", parameters={"n": [1, 2]})
    assert terms_of(hotloop.taint(tmp_path, method="counts"))["f"] == "n"


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, {}, "no parameters"),
        ({"parameters": {"n": [1]}}, {"method": "gcov"}, "auto, llvm, counts"),
        ({"parameters": {"n": [1]}}, {"at": {"m": 2}}, "'m' is not a parameter"),
        ({"parameters": {"n": [1]}, "constraints": ["n < 2"]}, {"at": {"n": 2}}, "constraint"),
    ],
)
def test_bad_usage_is_explained(tmp_path, settings, options, message):
    write_project(tmp_path, build="true", run="true", **settings)
    with pytest.raises(hotloop.InputError, match=message):
        hotloop.taint(tmp_path, **options)


def test_a_run_that_counts_nothing_is_an_error(tmp_path):
    write_project(tmp_path, build="true", run="echo {n}", parameters={"n": [1, 2]})
    with pytest.raises(hotloop.ProgramError, match="no loop was counted"):
        hotloop.taint(tmp_path, method="counts")


IDLE_THREAD = r"""
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
pthread_barrier_t both;
sem_t done;
int main(int argc, char **argv) {
    int late = atoi(argv[1]) != 1;
    pthread_barrier_init(&both, 0, 2 - late);
    sem_init(&done, 0, 1 - late);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num()) sem_wait(&done);
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < 2; i++)
            pthread_barrier_wait(&both);
        sem_post(&done);
        if (atoi(argv[2]) > 1) {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 9; i++) omp_get_wtime();
        }
    }
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_thread_that_gets_no_trip_of_a_dynamic_loop_takes_no_branch(tmp_path, compiler):
    build, parameters = f"{compiler} -O2 -fopenmp a.c -o a", {"late": [1, 2], "more": [1, 2]}
    write_project(tmp_path, {"a.c": IDLE_THREAD}, build=build, run="./a {late} {more}", parameters=parameters)
    branches = hotloop.taint(tmp_path, method="counts", at={"late": 1, "more": 1}).branches
    assert [branch.parameters for branch in branches] == [("more",)]
