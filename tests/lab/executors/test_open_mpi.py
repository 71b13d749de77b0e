"""Programs under Open MPI 4, whose launcher differs from MPICH's in what it prints and passes on."""

import subprocess

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import Workload
from hotloop.project.loading import load_project
from tests.lab.executors.test_mpi import APART, SEARCH, outcomes
from tests.lab.executors.test_mpi import PROGRAM as RANKS
from tests.projects import processes_in, write_project

ENV = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}
# Stands in for ssh: runs the command here, in a fresh environment. It is static, so that the guard cannot see it.
AGENT = """
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    static char line[1 << 16];
    for (int i = 2; i < count; i++)
        strcat(strcat(line, words[i]), " ");
    execle("/bin/sh", "sh", "-c", line, (char *)0, (char *[]){"PATH=/usr/bin:/bin", "HOME=/nowhere", 0});
}
"""


def project(folder, **settings):
    return write_project(folder, {"a.c": RANKS}, build="mpicc.openmpi a.c -o app", env=ENV, **settings)


@pytest.fixture(scope="module")
def other_node(tmp_path_factory):
    """A command that starts one rank as on another node. The address is one of this machine's own."""
    agent = tmp_path_factory.mktemp("agent") / "agent"
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", agent], input=AGENT, text=True, check=True)
    return f"mpirun.openmpi --mca plm_rsh_agent {agent} --host 127.0.0.2:2 -np 1"


def test_raced_ranks_print_what_they_print_in_a_plain_run(tmp_path):
    with open_bench(load_project(project(tmp_path, run="mpirun.openmpi -np 2 ./app talks"))) as bench:
        first = first_run(bench, bench.project.run, "run")
        assert first.done.launch.stdout.read_text() == APART
        results = Workload(bench, first, timed=False).time_round([bench.original] * 2, by=Method.RACE)
        assert [result.outcome for result in results] == [Outcome.TIMED] * 2
        # A run that waits is repeated plainly, so the signal is sent once more here.
        paused = "mpirun.openmpi -np 1 sh -c 'kill -CONT $PPID; sleep 0.2'"
        assert bench.run(bench.original, paused).launch.stderr.read_text() == ""


def test_the_rank_count_is_a_knob(tmp_path):
    folder = project(tmp_path, run="mpirun.openmpi -np {RANKS} ./app quiet", knobs={"RANKS": [1, 2, 3]})
    hotloop.tune(folder, **SEARCH)
    assert outcomes(folder) == {"2": "timed", "3": "wrong"}
    assert not processes_in(folder)


@pytest.mark.parametrize(
    "command",
    [
        "{mpirun} -x OWN {show}",
        "{mpirun} true : -np 1 -x OWN {show}",
        "{mpirun} --mca mca_base_env_list OWN {show}",
        "OMPI_MCA_mca_base_env_list=OWN {mpirun} {show}",
        "echo 'mca_base_env_list = OWN' >site; OMPI_MCA_mca_base_param_files=$PWD/site {mpirun} true : -np 1 {show}",
        "printf 'mca_base_env_list = PATH,OWN\\nmca_base_env_list_delimiter = ,\\n' >site; "
        "OMPI_MCA_mca_base_param_files=$PWD/site {mpirun} {show}",
    ],
)
def test_a_rank_on_another_node_gets_the_variants_settings_and_the_users(tmp_path, other_node, command):
    with open_bench(load_project(write_project(tmp_path, build="true", run="true", env=ENV))) as bench:
        command = command.format(mpirun=other_node, show="""sh -c 'echo "$SETTING,$OWN,$UNTOLD"'""")
        done = bench.run(bench.build(Recipe(env={"SETTING": "a; b"})), f"export OWN=own UNTOLD=x; {command}")
        assert done.launch.stdout.read_text() == "a; b,own,\n"


def test_a_rank_on_another_node_cannot_write_the_users_files(tmp_path, other_node):
    run = f"{other_node} sh -c 'echo lost >{tmp_path}/results'"
    folder = write_project(tmp_path, {"results": "mine"}, build="true", run=run, env=ENV)
    with open_bench(load_project(folder)) as bench, pytest.raises(hotloop.InputError, match="tried to write"):
        bench.run(bench.original)
    assert (folder / "results").read_text() == "mine"
