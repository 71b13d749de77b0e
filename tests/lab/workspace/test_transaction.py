import errno
import os
import signal
import subprocess
import sys

import pytest

import hotloop
from hotloop.lab.workspace import transaction
from hotloop.lab.workspace.transaction import rewrite, undo_unfinished
from tests.projects import contents, write_project

OLD = {"grow.c": "int a;\n", "src/shrink.f90": "! a long comment\nend\n"}
NEW = {"grow.c": "int a, b, c;\n", "src/shrink.f90": "end\n"}
STEPS = 15
"""The times that a rewrite of two files waits for the disk, before it is done."""

KILLED = f"""
import itertools, os, sys
from pathlib import Path
from hotloop.lab.workspace.transaction import rewrite
calls = itertools.count(1)
os.fsync = lambda _: next(calls) == int(sys.argv[1]) and os.kill(os.getpid(), 9)
rewrite(Path.cwd(), {{Path.cwd() / name: text.encode() for name, text in {NEW!r}.items()}})
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ".hotloop").mkdir()
    return write_project(tmp_path, OLD, build="true", run="true")


def texts(folder):
    return {name: (folder / name).read_text() for name in OLD}


def patch(folder):
    rewrite(folder, {folder / name: text.encode() for name, text in NEW.items()})


def kill_at(folder, step):
    assert subprocess.run([sys.executable, "-c", KILLED, str(step)], cwd=folder).returncode == -signal.SIGKILL


@pytest.mark.parametrize("step", range(1, STEPS + 1))
def test_a_disk_that_fills_at_any_step_changes_nothing(folder, monkeypatch, step):
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == step:
            raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(transaction.os, "fsync", fsync)
    with pytest.raises(hotloop.InputError, match=r"^/.*: No space left on device\. No file was changed"):
        patch(folder)
    assert {name: it[0] for name, it in contents(folder).items() if it} == {
        name: it[0] for name, it in before.items() if it
    }
    patch(folder)
    assert texts(folder) == NEW
    assert os.listdir(folder / ".hotloop") == ["apply.lock"]


@pytest.mark.parametrize("step", [3, 11, 12, 13, STEPS])
def test_a_kill_at_any_step_is_undone(folder, step):
    kill_at(folder, step)
    assert (texts(folder) != OLD) == (step > 11)
    undo_unfinished(folder / "src")
    assert texts(folder) == OLD
    patch(folder)
    undo_unfinished(folder)
    assert texts(folder) == NEW


@pytest.mark.parametrize("command", [hotloop.status, hotloop.clean, hotloop.survey, hotloop.mutations])
def test_the_next_command_restores_the_files_and_says_so(folder, caplog, command):
    kill_at(folder, 12)
    command(folder / "grow.c")
    assert texts(folder) == OLD
    assert f"Restored {folder / 'grow.c'}" in caplog.text


def test_a_file_that_was_edited_after_the_kill_keeps_the_edit(folder, caplog):
    kill_at(folder, 13)
    (folder / "grow.c").write_text("int a, b, c; /* mine */\n")
    undo_unfinished(folder)
    assert texts(folder) == OLD | {"grow.c": "int a, b, c; /* mine */\n"}
    (copy,) = folder.glob(".hotloop/before-apply-*/0.old")
    assert copy.read_text() == OLD["grow.c"]
    assert str(copy) in caplog.text


@pytest.mark.parametrize("is_killed", [False, True])
def test_new_files_and_their_folders_are_taken_away_again(folder, is_killed):
    script = f"""
import os
from pathlib import Path
from hotloop.lab.workspace.transaction import rewrite
new = Path.cwd() / "tuned" / "bin" / "cc"
os.fsync = lambda _: new.exists() and new.read_text() and {"os.kill(os.getpid(), 9)" if is_killed else "os.close(-1)"}
rewrite(Path.cwd(), {{Path.cwd() / "grow.c": b"int a, b;", new: b"#!/bin/sh"}})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True).returncode != 0
    assert (folder / "tuned").exists() == is_killed
    undo_unfinished(folder)
    assert texts(folder) == OLD
    assert not (folder / "tuned").exists()
