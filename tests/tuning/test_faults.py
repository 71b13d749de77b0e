"""Faults of the machine, the user and the variant, in the middle of `tune`."""

import json
import resource
import subprocess
import sys

import pytest

import hotloop
from hotloop.lab.progress import Progress
from hotloop.results.tuning.journal import read_trials
from tests.projects import contents, processes_in, write_project

# No variant is faster by 900%, so there is none to confirm.
SEARCH = {"space": "knobs", "search": "random", "repetitions": 1, "threshold": 9}
PROGRAM = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static char block[1 << 20];
int main(int count, char **words) {
    if (!strcmp(words[1], "eats"))
        for (int i = 0; i < 1500; i++, usleep(200)) memset(malloc(sizeof block), 1, sizeof block);
    while (!strcmp(words[1], "prints"))
        fwrite(block, 1, sizeof block, stdout), usleep(1000);
    if (!strcmp(words[1], "fills"))
        for (FILE *file = fopen("dump", "w"); fwrite(block, sizeof block, 1, file);) {}
    if (!strcmp(words[1], "unlucky") && (getenv("ALWAYS") || !unlink(getenv("ONCE"))))
        raise(SIGKILL);
    puts("answer 42");
}
"""


def project(folder, *behaviours, **settings):
    settings = {
        "build": "gcc a.c -o app",
        "run": "./app {K}",
        "knobs": {"K": ["plain", *behaviours]},
    } | settings
    return write_project(folder, {"a.c": PROGRAM}, **settings)


def outcomes(folder):
    trials = read_trials(folder / ".hotloop" / "journal.jsonl")
    return {trial.choices[0][1]: f"{trial.outcome}: {trial.detail}" for trial in trials}


def tune_command(folder, *arguments):
    options = [f"--{name}={value}" for name, value in SEARCH.items()]
    return [sys.executable, "-m", "hotloop", "tune", str(folder), "--json", *options, *map(str, arguments)]


def test_a_variant_that_eats_memory_or_prints_without_end_harms_no_other(tmp_path):
    folder = project(tmp_path, "eats", "prints", "fine")

    def limit():
        resource.setrlimit(resource.RLIMIT_RSS, (100 << 20, 100 << 20))  # as Slurm states --mem

    done = subprocess.run(tune_command(folder), preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = outcomes(folder)
    assert found["eats"].startswith("crashed: took nearly all free memory")
    assert found["prints"].startswith("crashed: printed without end")
    assert found["fine"] == "timed: "
    assert not processes_in(folder)


def test_a_run_that_is_killed_from_outside_is_tried_again(tmp_path, monkeypatch):
    folder = project(tmp_path / "project", "unlucky", "fine", writable=str(tmp_path / "once"))
    monkeypatch.setenv("ONCE", str(tmp_path / "once"))
    monkeypatch.setenv("ALWAYS", "1")
    assert hotloop.tune(folder, **SEARCH).trials.outcomes == {"timed": 1, "crashed": 1}

    monkeypatch.delenv("ALWAYS")
    (tmp_path / "once").touch()
    again = hotloop.tune(folder, **SEARCH).trials
    assert (again.reused, again.new, again.outcomes) == (1, 1, {"timed": 2})
    assert not (tmp_path / "once").exists()


def test_a_build_that_runs_out_of_memory_is_not_held_against_the_variant(tmp_path, monkeypatch):
    build = "if [ {K} = fine ]; then ulimit -v $LIMIT; fi; dd bs=200M if=/dev/null && gcc -DK={K} a.c -o app"
    folder = project(tmp_path, "fine", build=build)
    monkeypatch.setenv("LIMIT", "100000")
    assert hotloop.tune(folder, **SEARCH).trials.outcomes == {"not-built": 1}
    monkeypatch.setenv("LIMIT", "unlimited")
    assert hotloop.tune(folder, **SEARCH).trials.outcomes == {"timed": 1}


def on_a_small_disk(disk, command):
    """`disk` holds 4 MB, for this command alone."""
    disk.mkdir(exist_ok=True)
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && "$@"; status=$?; ls -A "$0" >&2; exit $status'
    # Linux makes no user namespace inside a chroot, where root needs none.
    spaces = "-m" if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode else "-rm"
    return subprocess.run(
        ["unshare", spaces, "sh", "-c", mount, disk, *command], capture_output=True, text=True
    )


def test_a_variant_that_fills_the_disk_harms_no_other(tmp_path):
    folder, disk = project(tmp_path / "project", "fills", "fine", "good"), tmp_path / "disk"
    done = on_a_small_disk(disk, tune_command(folder, "--workdir", disk))
    assert done.returncode == 0, done.stderr
    assert outcomes(folder) == {"fills": "crashed: filled the disk", "fine": "timed: ", "good": "timed: "}


def test_a_full_disk_stops_the_search_and_spoils_no_trial(tmp_path):
    # The disk fills during the first build after the first race.
    journal, disk = tmp_path / "project" / ".hotloop" / "journal.jsonl", tmp_path / "disk"
    build = f"gcc a.c -o app; [[ ! -s {journal} || $PWD != {disk}/* ]] || cat /dev/zero > {{K}}.o"
    folder = project(tmp_path / "project", *"abcdef", build=build)
    done = on_a_small_disk(disk, tune_command(folder, "--workdir", disk))
    assert done.returncode == 2 and "Traceback" not in done.stderr and "hotloop-work" not in done.stderr[-30:]
    assert "the disk is full" in json.loads(done.stdout)["error"]["message"]

    again = hotloop.tune(folder, **SEARCH).trials
    assert (again.reused, again.outcomes) == (5, {"timed": 6})


def test_sources_edited_during_a_run_are_not_mixed_in_and_its_trials_are_not_reused(tmp_path):
    folder = project(tmp_path, *"abc", build="gcc -DK={K} a.c -o app")

    class Editor(Progress):
        def standing(self, **_):
            (folder / "a.c").write_text(PROGRAM.replace("42", "43"))

    assert hotloop.tune(folder, **SEARCH, progress=Editor()).trials.outcomes == {"timed": 3}
    assert hotloop.tune(folder, **SEARCH, trials=1).trials.reused == 0


@pytest.mark.parametrize("where", ["scratch", "project/scratch"])
def test_workdir_takes_the_copies_and_is_left_empty(tmp_path, where):
    folder = project(tmp_path / "project", "fine", run="./app {K} > result.txt")
    (tmp_path / where).mkdir()
    before, seen = contents(tmp_path), []

    class Watcher(Progress):
        def standing(self, **_):
            seen.extend(tmp_path.rglob("copy00"))

    tuning = hotloop.tune(folder, **SEARCH, workdir=tmp_path / where, progress=Watcher())
    assert tuning.trials.outcomes == {"timed": 1}
    assert {path.parents[2] for path in seen} == {tmp_path / where}
    assert contents(tmp_path) == before
