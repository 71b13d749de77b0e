"""Commands through a real Slurm, and what befalls jobs on a real cluster."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

import hotloop
from hotloop.errors import InputError, MissingToolError, ProgramError
from hotloop.lab.executors.mailbox import Mailbox
from hotloop.lab.progress import Progress
from hotloop.modelling.screening.relevance import LEAST_RUNS
from hotloop.results.tuning.journal import read_trials
from tests.projects import contents, processes_in, wait_until, write_project

# Every K but 0 is far faster. The driver's original waits while the journal has more lines than the gate allows,
# so that a test can strike in the middle of a search however fast the machine is.
GATE = """
if [[ $PWD = */work/copy* && -e $GATE ]]; then
    while (( $(cat "$JOURNAL" 2>/dev/null | wc -l) > $(cat "$GATE") + 0 )); do sleep 0.1; done
fi
"""
PROGRAM = f'cat answer; [ "$1" = 0 ] || exit 0; sleep 0.15 {GATE}'
MODELLED = """
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    long n = atol(words[1]);
    volatile long sum = 0;
    for (long i = 0; i < n * 100000; i++)
        sum += i;
    printf("sum %ld\\n", sum);
}
"""
TUNE = ["tune", "--space", "knobs", "--search", "random", "--repetitions", "1"]


def project(parent, **slurm):
    """It builds only where the set-up lines have run."""
    folder = parent / "project"
    return write_project(
        folder,
        {"app": PROGRAM},
        build="echo answer ${FROM_MODULE?} > answer",
        run="bash app {K}",
        env={"GATE": str(parent / "gate"), "JOURNAL": str(folder / ".hotloop" / "journal.jsonl")},
        timeout="10m",
        knobs={"K": list(range(100))},
        slurm={"exclusive": False, "setup": ["export FROM_MODULE=42"], **slurm},
    )


def allow(folder, lines):
    (folder.parent / "gate").write_text(str(lines))


def start(folder, *arguments, name=TUNE):
    command = [
        sys.executable,
        "-m",
        "hotloop",
        *name,
        str(folder),
        "--executor=slurm",
        "--json",
        *map(str, arguments),
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def reach(command, condition):
    wait_until(lambda: command.poll() is not None or condition() or time.sleep(0.1))
    assert command.poll() is None, command.communicate()[1]


def finish(command):
    out, said = command.communicate()
    assert command.returncode == 0, said
    return json.loads(out), said


def trials(folder):
    return list(read_trials(folder / ".hotloop" / "journal.jsonl"))


def mailbox(folder):
    return Mailbox(wait_until(lambda: next(folder.glob(".hotloop/jobs/hotloop-*"), None)))


def driving_job(folder):
    box = mailbox(folder)
    ids = {number: job for job, number in box.get("roll").numbers.items()}
    return ids[box.get(f"term-{box.term()}")]


def assert_nothing_is_left(slurm, folder):
    assert slurm("squeue", "-h") == ""
    assert not processes_in(folder)
    assert not list(folder.glob(".hotloop/w*/copy00"))


def test_an_array_outlives_a_killed_command_and_a_cancelled_job(slurm, tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_JOB_NAME", "mine")
    monkeypatch.setenv("SBATCH_ACCOUNT", "chemistry")
    folder = project(tmp_path, jobs=3, time="20m", account="physics")
    before = contents(folder)
    allow(folder, 0)
    with start(folder, "--trials", 50) as first:
        reach(first, lambda: trials(folder) and len(list(mailbox(folder).folder.glob("ready-*"))) == 2)
        allow(folder, len(trials(folder)) + 1)
        reach(first, lambda: len(list(mailbox(folder).folder.glob("reply-*"))) == 2)
        first.kill()
    assert sorted(slurm("squeue", "-h", "-r", "-o", "%K %l %a").splitlines()) == [
        f"{task} 20:00 physics" for task in range(3)
    ]

    slurm("scancel", driving_job(folder))
    wait_until(lambda: mailbox(folder).term() == 2)  # a helper takes over, with no command watching
    second = start(folder, "--trials", 50)
    reach(second, lambda: len(mailbox(folder).get("roll").numbers) == 4)
    allow(folder, 1000)
    tuning, said = finish(second)

    assert "Picking up the jobs" in said and "was cancelled" in said and "cannot help" not in said
    assert tuning["verdict"] == "faster" and tuning["knobs"]
    assert tuning["trials"]["reused"] > 0 and tuning["trials"]["reused"] + tuning["trials"]["new"] == 50
    searched = [trial.choices for trial in trials(folder) if not trial.base]
    assert len(set(searched)) == len(searched) <= len(trials(folder)) == 50
    assert contents(folder) == before
    assert_nothing_is_left(slurm, folder)


def test_ctrl_c_cancels_the_jobs_and_a_second_command_is_kept_out(slurm, tmp_path):
    folder, scratch = project(tmp_path, jobs=5), tmp_path / "scratch"  # more than an array may hold here
    allow(folder, 0)
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
    try:
        command = start(folder, "--trials", 99, "--workdir", scratch)
        reach(command, lambda: len(slurm("squeue", "-h", "-r").splitlines()) == 2)
        with pytest.raises(InputError, match="another hotloop"):
            hotloop.tune(folder, executor="slurm")
        copy = project(tmp_path / "copy", partition="absent")
        (copy / ".hotloop/jobs").mkdir(parents=True)
        shutil.copy(folder / ".hotloop/jobs/request", copy / ".hotloop/jobs")
        queued = set(slurm("squeue", "-h", "-r", "-o", "%i").split())
        with pytest.raises(InputError, match="rejected"):
            hotloop.tune(copy, executor="slurm")
        assert queued <= set(slurm("squeue", "-h", "-r", "-o", "%i").split())
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")
    reach(command, lambda: trials(folder))
    assert list(scratch.glob("*/work/copy00/project/app"))
    with pytest.raises(InputError, match="another hotloop"):
        hotloop.tune(folder)
    command.send_signal(signal.SIGINT)
    _, said = command.communicate()

    assert command.returncode == 130 and "Traceback" not in said and "fewer are used" in said
    assert_nothing_is_left(slurm, tmp_path)
    assert not list(scratch.iterdir())


def test_preemption_and_a_lost_node_cost_no_trial_and_the_queue_no_budget(slurm, tmp_path):
    folder = project(tmp_path)
    allow(folder, 0)
    command = start(folder, "--trials", 15, "--fresh", "--threshold", 9999)
    reach(command, lambda: trials(folder))
    urgent = slurm(
        "sbatch", "--parsable", "-p", "urgent", "--exclusive", "-o", "/dev/null", "--wrap", "sleep 600"
    )
    reach(command, lambda: "hotloop" in slurm("squeue", "-h", "-t", "PENDING", "-o", "%j"))
    allow(folder, 6)
    slurm("scancel", urgent)
    reach(command, lambda: len(trials(folder)) == 10)
    slurm("scontrol", "update", "NodeName=localhost", "State=DOWN", "Reason=test")
    reach(command, lambda: "hotloop" in slurm("squeue", "-h", "-t", "PENDING", "-o", "%j"))
    charged = mailbox(folder).driver_heartbeat(2).charged
    allow(folder, 1000)
    resumed = time.monotonic()
    slurm("scontrol", "update", "NodeName=localhost", "State=RESUME")
    tuning, said = finish(command)

    assert "was pre-empted" in said and "lost its node" in said
    assert len({trial.choices for trial in trials(folder)}) == len(trials(folder)) == 15
    assert 0 < charged < tuning["seconds"]["total"] < charged + time.monotonic() - resumed
    assert_nothing_is_left(slurm, folder)


@pytest.mark.long
def test_jobs_that_reach_their_time_limit_are_replaced_until_none_gets_anywhere(slurm, tmp_path):
    folder = project(tmp_path, time=1)
    allow(folder, 0)
    command = start(folder, "--trials", 15)
    _, said = command.communicate()
    assert command.returncode == 2 and len(trials(folder)) == 5
    assert said.count("reached its time limit") == 4 and "Raise `slurm.time`" in said


def test_model_outlives_a_killed_command_and_a_cancelled_job(slurm, tmp_path):
    folder = tmp_path / "project"
    readings = folder / ".hotloop" / "readings.jsonl"
    write_project(
        folder,
        {"a.c": MODELLED, "gate": GATE},
        build="gcc -O1 a.c -o app",
        run=". ./gate; ./app {n}",
        env={"GATE": str(tmp_path / "gate"), "JOURNAL": str(readings)},
        parameters={"n": [10, 20, 30, 40, 50]},
        slurm={"exclusive": False},
    )
    allow(folder, 0)
    model = ["model", "--at=n=200", "--method=counts", "--repetitions=2"]
    with start(folder, name=model) as first:
        reach(first, lambda: readings.exists() and readings.read_text().endswith("\n"))
        first.kill()
    measured = readings.read_text()
    slurm("scancel", driving_job(folder))
    wait_until(lambda: not slurm("squeue", "-h"))
    allow(folder, 1000)
    forecast, said = finish(start(folder, name=model))

    assert "Picking up the jobs" in said and "was cancelled" in said
    (total,) = (found for found in forecast["models"] if found["region"] == "total")
    assert total["prediction"]["value"] > 0
    assert readings.read_text().startswith(measured)
    assert_nothing_is_left(slurm, folder)


def test_screen_runs_in_one_job(slurm, tmp_path):
    settings = {"build": 'test "$SLURM_JOB_ID"', "run": "sleep 0.{A}; : {B}"}
    write_project(tmp_path, knobs={"A": ["01", "2"], "B": [1, 2]}, slurm={"jobs": 3}, **settings)
    assert "A" in hotloop.screen(tmp_path, executor="slurm", runs=LEAST_RUNS).relevant
    assert mailbox(tmp_path).get("roll").last_number == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partition": "nowhere"}, r"(?s)hotloop.yaml:\d+: Slurm rejected the job.*invalid partition"),
        ({"time": "2-0"}, "can never start, for Slurm's reason Partition"),
        (
            {"setup": "module load gcc/99", "exclusive": True},
            "(?s)before hotloop started.*failed: module load gcc/99",
        ),
    ],
)
def test_a_job_that_cannot_run_is_explained(slurm, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        hotloop.tune(project(tmp_path, **settings), executor="slurm")
    assert_nothing_is_left(slurm, tmp_path)


def test_a_reason_that_may_pass_is_waited_out(slurm, tmp_path):
    notes, progress = [], Progress()

    def note(text):
        notes.append(text)
        if "That may pass" in text:
            slurm("scontrol", "update", "PartitionName=main", "MinNodes=0")

    progress.note = note
    slurm("scontrol", "update", "PartitionName=main", "MinNodes=2")
    try:
        with pytest.raises(ProgramError, match="exited with status 1"):  # so the job did start
            hotloop.tune(project(tmp_path, jobs=1), build="false", executor="slurm", progress=progress)
    finally:
        slurm("scontrol", "update", "PartitionName=main", "MinNodes=0")
    assert any("That may pass" in text for text in notes)


def test_without_slurm_nothing_runs_here_instead(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="needs sbatch"):
        hotloop.tune(project(tmp_path), executor="slurm")
