"""MPI programs under mpirun and srun, and hotloop inside an allocation that the user made."""

import json
import shlex
import sys

import pytest

import hotloop
from hotloop.errors import ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.progress import Progress
from hotloop.lab.workload import Workload
from hotloop.project.loading import load_project
from hotloop.results.tuning.journal import read_trials
from tests.projects import processes_in, wait_until, write_project

# Ranks print a word at a time, at once, and nothing in a line says whose it is. With 3 ranks the sum is wrong.
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    int rank, size, own = 0, sum;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    while (!strcmp(words[1], "hangs"))
        sleep(1);
    for (int i = 0; i < 4 && !strcmp(words[1], "talks"); i++, usleep(getpid() % 7 * 300))
        printf("%d%c", 10 * rank + i, i % 2 ? '\n' : ' '), fflush(stdout);
    for (int i = 0; i < 4 / size; i++)
        own += 1 + i + rank * (4 / size);
    MPI_Reduce(&own, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %d on %d tasks\n", sum, size);
    MPI_Finalize();
}
"""
APART = "0 1\n2 3\nsum 10 on 2 tasks\n10 11\n12 13\n"
SEARCH = {"space": "knobs", "search": "random", "repetitions": 1, "threshold": 99}


def project(folder, **settings):
    return write_project(folder, {"a.c": PROGRAM}, build="mpicc a.c -o app", **settings)


def outcomes(folder):
    return {
        trial.choices[0][1]: trial.outcome for trial in read_trials(folder / ".hotloop" / "journal.jsonl")
    }


def test_ranks_output_comes_in_order_of_rank_unless_the_user_takes_it(tmp_path):
    with open_bench(load_project(project(tmp_path, run="mpirun -np 2 ./app talks"))) as bench:
        assert bench.run(bench.original).launch.stdout.read_text() == APART
        counted = bench.run(bench.original, "mpirun -np 2 ./app talks | wc -c")
        assert int(counted.launch.stdout.read_text()) == len(APART)


def test_the_slowest_rank_and_each_ranks_host_are_masked(tmp_path):
    program = r"""
    #include <mpi.h>
    #include <stdio.h>
    int main(void) {
        struct { double seconds; int rank; } own, slowest;
        char host[MPI_MAX_PROCESSOR_NAME];
        int length;
        MPI_Init(0, 0);
        MPI_Comm_rank(MPI_COMM_WORLD, &own.rank);
        double began = MPI_Wtime();
        MPI_Get_processor_name(host, &length);
        own.seconds = MPI_Wtime() - began;
        MPI_Allreduce(&own, &slowest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
        printf("%d at %s\n", own.rank, host);
        if (own.rank == 0)
            printf("sum 42\nhalo %d: %f\n", slowest.rank, slowest.seconds);
        MPI_Finalize();
    }
    """
    write_project(tmp_path, {"a.c": program}, build="mpicc a.c -o app", run="mpirun -np 2 ./app")
    with open_bench(load_project(tmp_path)) as bench:
        workload = Workload(bench, first_run(bench, bench.project.run, "run"), timed=False)
    assert [note.partition(": ")[2] for note in workload.summary().masked] == [
        "0 at <host>",
        "halo <slowest or fastest rank>: <time>",
    ]


def test_the_rank_count_is_a_knob(tmp_path):
    hotloop.tune(
        project(tmp_path, run="mpirun -np {RANKS} ./app quiet", knobs={"RANKS": [1, 2, 3]}), **SEARCH
    )
    assert outcomes(tmp_path) == {"2": "timed", "3": "wrong"}


def test_ranks_under_srun_are_not_raced_and_end_with_their_trial(slurm, tmp_path):
    # Were the ranks that hang left running, the next step would wait for their processors.
    settings = {"run": "srun -n 2 ./app {HOW}", "knobs": {"HOW": ["talks", "hangs", "silent"]}}
    folder = project(tmp_path, slurm={"tasks_per_node": 2, "exclusive": False}, **settings)
    tuning = hotloop.tune(folder, executor="slurm", **SEARCH)
    assert tuning.method == "Plain runs: srun starts work that hotloop cannot pause."
    assert outcomes(folder) == {"hangs": "timed-out", "silent": "wrong"}
    assert not processes_in(folder)


def test_inside_an_allocation_the_budget_fits_and_term_stops_it_cleanly(slurm, tmp_path):
    files = {"a.c": '#include <stdio.h>\nint main(void) { puts("answer 42"); }'}
    settings = {"build": "gcc a.c -o app", "run": "./app {K}; sleep 0.05", "knobs": {"K": list(range(900))}}
    folder = write_project(tmp_path / "project", files, **settings)
    command = [sys.executable, "-m", "hotloop", "tune", str(folder), "--json", "--budget=5h", "--space=knobs"]
    streams = ["-o", tmp_path / "out", "-e", tmp_path / "err"]
    job = slurm(
        "sbatch", "--parsable", "-t", 30, *streams, "--wrap", f"exec {shlex.join(command)} --search=random"
    )
    wait_until(lambda: outcomes(folder))
    slurm("scancel", job)
    wait_until(lambda: not slurm("squeue", "-h"))

    said = (tmp_path / "err").read_text()
    assert "so the budget is cut to fit" in said and "may take 29m" in said and "login node" not in said
    assert json.loads((tmp_path / "out").read_text())["error"]["kind"] == "stopped"  # so KILL was not needed
    assert not processes_in(folder) and not (folder / ".hotloop" / "work").exists()


def test_a_login_node_gets_a_warning_before_anything_is_built(slurm, tmp_path):
    notes = []
    progress = Progress()
    progress.note = notes.append
    with pytest.raises(ProgramError):
        hotloop.tune(tmp_path, build="false", run="true", progress=progress)
    assert "looks like a login node" in notes[0]
