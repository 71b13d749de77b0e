"""Whatever stops `tune`, nothing finished is lost and nothing is left running."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from hotloop.results.tuning.journal import read_trials
from tests.projects import contents, processes_in, wait_until, write_project

# The worker is in a session of its own, as an MPI rank is.
PROGRAM = """
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    if (fork() == 0) {
        setsid();
        for (volatile long i = 0; i < 40000000; i++) {}
        return 0;
    }
    wait(NULL);
    puts("answer 42");
}
"""


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_a_signal_in_the_middle_of_a_heat(tmp_path, hotloop_command, number, status):
    knobs = {"K": {"values": list(range(40)), "default": 0}}
    folder = write_project(tmp_path, {"a.c": PROGRAM}, build="gcc a.c -o app", run="./app {K}", knobs=knobs)
    before, journal = contents(folder), folder / ".hotloop" / "journal.jsonl"
    arguments = ["tune", str(folder), "--json", "--space", "knobs", "--search", "random"]
    command = [sys.executable, "-m", "hotloop", *arguments, "--trials", "39"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:

        def is_running_variants():
            try:
                return sum(found.name() == "app" for found in processes_in(folder)) >= 2
            except psutil.NoSuchProcess:
                return False

        wait_until(lambda: list(read_trials(journal)) and is_running_variants())
        driver.send_signal(number)
        _, complaints = driver.communicate()
    assert driver.returncode == status
    assert "Traceback" not in complaints
    wait_until(lambda: not processes_in(folder), seconds=20)
    assert contents(folder) == before

    finished = len(list(read_trials(journal)))
    again = json.loads(hotloop_command(*arguments, "--trials", finished + 1, "--threshold", 9).stdout)
    assert (again["trials"]["reused"], again["trials"]["new"]) == (finished, 1)
