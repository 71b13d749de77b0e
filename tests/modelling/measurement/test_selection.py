import os

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.calltimes.loop_markers import mark_in_loop
from hotloop.lab.calltimes.paths import MARK, CallPath, CallTimes, Probes
from hotloop.modelling.measurement.regions import Regions
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.measurement.selection import choose_probes
from hotloop.project.loading import load_project
from hotloop.results.modelling.run_journal import Order, RunRecord
from tests.modelling.clocked import clocked_project
from tests.projects import write_project

TINY_CALLEE = """
static void dot(void) { now += 100; }
void dot_all(int n) { for (int i = 0; i < 10000 * n; i++) dot(); }
void descend(int depth) { MILLISECONDS(1); if (depth) descend(depth - 1); }
int main(int argc, char **argv) { dot_all(strtol(argv[1], NULL, 10)); descend(999); REPORT(0); }
"""


def run_with(folder, probes):
    with open_bench(load_project(folder)) as bench:
        runner = Runner(bench)
        probes = probes or choose_probes(runner, None, [{}])
        return probes, runner.measure([{}], probes=probes)[0]


def calls(reading):
    return {(path.rank, path.thread, *path.symbols): path.calls for path in reading.calls.paths}


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_tiny_callee_is_charged_to_its_caller_though_its_name_is_part_of_the_callers(tmp_path, compiler):
    probes, reading = run_with(clocked_project(tmp_path, TINY_CALLEE, {"n": [20]}, compiler), None)
    assert calls(reading) == {
        (0, 0, "main"): 1,
        (0, 0, "main", "dot_all"): 1,
        (0, 0, "main", "descend"): 1000,
    }
    parts = Regions([reading], probes, None).parts(reading)
    assert (parts["dot_all"].seconds, parts["descend"].seconds) == pytest.approx((0.02, 1))


def test_fortran_routines_are_timed_by_thread(tmp_path):
    source = """
    module kernels
    contains
      subroutine work()
        print *, 1
      end subroutine
      subroutine other()
        print *, 2
      end subroutine
    end module
    program main
      use kernels
      call other()
      !$omp parallel num_threads(2)
      call work()
      !$omp end parallel
    end program
    """
    write_project(tmp_path, {"a.f90": source}, build="gfortran -O2 -fopenmp a.f90", run="./a.out")
    _, reading = run_with(tmp_path, Probes(("__kernels_MOD_work",), ("__kernels_MOD_other",)))
    threads = {(path.thread, path.symbols[-1]) for path in reading.calls.paths if "MOD" in path.symbols[-1]}
    assert threads == {(0, "__kernels_MOD_work"), (1, "__kernels_MOD_work")}


def test_ranks_report_their_bytes_and_that_they_share_a_core(tmp_path):
    source = """
    #include <mpi.h>
    void exchange(int rank) {
        static double out[20], in[20];
        MPI_Sendrecv(out, 10 + rank, MPI_DOUBLE, 1 - rank, 0, in, 20, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    int main(int argc, char **argv) {
        int rank;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        exchange(rank);
        return MPI_Finalize();
    }
    """
    one_core = "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')"
    write_project(tmp_path, {"a.c": source}, build="mpicc -O2 a.c", run=f"{one_core} mpirun -n 2 ./a.out")
    _, reading = run_with(tmp_path, Probes())
    assert {p.rank: p.sent_bytes for p in reading.calls.paths if p.symbols[-1] == "exchange"} == {
        0: 80,
        1: 88,
    }
    assert (reading.calls.ranks, reading.calls.crowding) == (2, 2)


def test_collectives_count_what_each_rank_sends(tmp_path):
    calls = {
        "gather": (
            "MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 3 : 99, D, in, rank ? 99 : 3, D, 0, W)",
            3,
            3,
        ),
        "gatherv": ("MPI_Gatherv(out, counts[rank], D, in, rank ? 0 : counts, starts, D, 0, W)", 2, 5),
        "scatter": ("MPI_Scatter(out, 3, D, in, 3, D, 1, W)", 0, 6),
        "scatterv": ("MPI_Scatterv(out, rank ? 0 : counts, starts, D, in, counts[rank], D, 0, W)", 7, 0),
        "allgatherv": ("MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, starts, D, W)", 2, 5),
        "alltoall": ("MPI_Alltoall(out, 4, D, in, 4, D, W)", 8, 8),
        "alltoallv": ("MPI_Alltoallv(out, starts + 1, starts, D, in, starts + 1, starts, D, W)", 4, 4),
        "reduce_scatter": ("MPI_Reduce_scatter(out, in, counts, D, MPI_SUM, W)", 7, 7),
    }
    source = f"""
    #include <mpi.h>
    #define D MPI_DOUBLE
    #define W MPI_COMM_WORLD
    double out[20], in[20];
    int rank, counts[] = {{2, 5}}, starts[] = {{0, 2, 2}};
    {"".join(f"void {name}(void) {{ {call}; }}" for name, (call, _, _) in calls.items())}
    void in_fortran_(void);
    int main(int argc, char **argv) {{
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(W, &rank);
        {"".join(f"{name}();" for name in calls)}
        in_fortran_();
        return MPI_Finalize();
    }}
    """
    fortran = """
    subroutine in_fortran()
      use mpi
      real(8) :: sent(7), got(7)
      call mpi_scatterv(sent, [3, 3], [0, 3], MPI_REAL8, got, 3, MPI_REAL8, 1, MPI_COMM_WORLD, ierror)
    end subroutine
    """
    files = {"a.c": source, "b.f90": fortran}
    write_project(tmp_path, files, build="mpicc -c a.c && mpif90 a.o b.f90", run="mpirun -n 2 ./a.out")
    sent = {(p.symbols[-1], p.rank): p.sent_bytes / 8 for p in run_with(tmp_path, Probes())[1].calls.paths}
    expected = {name: tuple(doubles) for name, (_, *doubles) in calls.items()} | {"in_fortran_": (0, 6)}
    assert {name: (sent[name, 0], sent[name, 1]) for name in expected} == expected


@pytest.mark.parametrize(
    ("build", "source"),
    [
        ("gcc -O2 a.c", "\ufeffint main(void) { int i = 0;\r\ndo i++; while (i < 7);\r\n}"),
        (
            "clang++-19 -O2 a.cpp",
            "int main(int c, char **) { int a[7] = {};\nif (c) for (int x : a) c += x; else c++; }",
        ),
        ("gfortran -O2 a.f90", "program p\ndo i = 1, 7; k = i; end do\nend"),
        (
            "gfortran -O2 a.f",
            "      PROGRAM P\n      DO 10 I = 1,\n     &  7 ! steps\n   10 K = I\n      END",
        ),
    ],
)
def test_a_call_put_into_a_loop_counts_its_iterations(tmp_path, build, source):
    file = build.split()[-1]
    write_project(tmp_path, {file: source}, build=build, run="./a.out")
    with open_bench(load_project(tmp_path)) as bench:
        probes = Probes(("main", MARK), lap=MARK, mark=mark_in_loop(bench, file, 2))
        assert Runner(bench).measure([{}], probes=probes)[0].calls.laps.iterations == 7


def test_a_static_program_says_why_no_function_is_timed(tmp_path):
    write_project(tmp_path, {"a.c": "int main(void) {}"}, build="gcc -static a.c", run="./a.out")
    with open_bench(load_project(tmp_path)) as bench:
        assert "dynamic linking" in choose_probes(Runner(bench), None, [{}])


@pytest.mark.parametrize(("asleep", "seconds"), [(0.0, {"main": 5}), (4.0, {"main": 1, "worker": 4})])
def test_the_busiest_worker_stands_in_only_for_a_main_thread_that_waits(asleep, seconds):
    paths = [
        CallPath((name,), 0, thread, 1, 5 - thread)
        for thread, name in enumerate(["main", "worker", "worker"])
    ]
    reading = RunRecord(Order(()), 5, 5, calls=CallTimes(tuple(paths), asleep=asleep))
    parts = Regions([reading], None, None).parts(reading)
    assert {name: part.seconds for name, part in parts.items() if part.seconds} == seconds


def test_threads_bound_to_a_core_each_do_not_crowd_the_machine(tmp_path):
    source = "int main(void) {\n#pragma omp parallel\n{ volatile int at_work = 1; } }\n"
    env = {"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))}
    write_project(tmp_path, {"a.c": source}, build="gcc -O2 -fopenmp a.c", run="./a.out", env=env)
    _, reading = run_with(tmp_path, Probes())
    assert reading.calls.crowding == 1


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_words_that_a_function_copies_or_fills_count_as_its_work(tmp_path, compiler):
    source = """
    #include <string.h>
    double from[9000], to[9000];
    void copy(int n) { memcpy(to, from, n * sizeof *to); }
    void clear(int n) { memset(from, 0, n * sizeof *from); }
    int main(int argc, char **argv) { copy(8000 * argc); clear(3000 * argc); return to[argc]; }
    """
    write_project(tmp_path, {"a.c": source}, build=f"{compiler} -O2 -U_FORTIFY_SOURCE a.c", run="./a.out")
    _, reading = run_with(tmp_path, Probes(("clear", "copy", "main"), counts_work=True))
    work = {path.symbols[-1]: 1e9 * path.seconds for path in reading.calls.paths}
    assert (work["copy"], work["clear"]) == pytest.approx((8000, 3000), abs=10)
