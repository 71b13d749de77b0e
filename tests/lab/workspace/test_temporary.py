import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import hotloop
from hotloop.lab.workspace.temporary import temporary_folder

HOLDER = """
from hotloop.lab.workspace.temporary import temporary_folder
with temporary_folder() as folder:
    print(folder, flush=True)
    input()
"""


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Another process, and its folder."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    command = [sys.executable, "-c", HOLDER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        yield holder, Path(holder.stdout.readline().strip())
        holder.kill()


def use_another(tmp_path):
    with temporary_folder() as own:
        assert not list(own.iterdir())


@pytest.mark.parametrize("command", [use_another, hotloop.clean])
def test_a_folder_goes_once_its_command_is_killed_and_no_sooner(held, tmp_path, command):
    holder, folder = held
    command(tmp_path)
    assert folder.is_dir()
    holder.kill()
    holder.wait()
    command(tmp_path)
    assert not list(tmp_path.iterdir())


def test_clean_works_when_no_file_can_be_written(held, tmp_path):
    holder, folder = held
    holder.kill()
    holder.wait()
    command = ["sh", "-c", 'ulimit -f 0; exec "$0" -m hotloop clean', sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not folder.exists()


def test_the_folder_of_another_host_stays(held, tmp_path, monkeypatch):
    holder, folder = held
    holder.kill()
    holder.wait()
    monkeypatch.setattr(socket, "gethostname", lambda: "another-node")
    use_another(tmp_path)
    assert folder.is_dir()
