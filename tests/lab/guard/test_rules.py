"""Hidden folders of the home, and shared memory. Each test makes its own home and files."""

import ctypes
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.guard.rules import WriteAccess, rules_for
from hotloop.lab.system import native
from hotloop.project.loading import load_project
from tests.projects import contents, write_project

FILES = {
    "save.f90": """
character(500) home
call get_environment_variable('HOME', home)
open(10, file=trim(home)//'/.solver/restart.dat')
write(10, *) 'trial'
end
""",
    "share.c": """
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words) { return ftruncate(shm_open(words[1], O_RDWR | O_CREAT, 0600), 1) != 0; }
""",
}
STATIC = """
#include <stdio.h>
int main(int count, char **words) {
    while (*++words)
        puts(fopen(*words, "w") ? "written" : "denied");
}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    native.cache_folder()  # the compiled helpers stay where they are
    home = tmp_path / "home"
    for name in (".solver/restart.dat", ".config/solver/state", ".cache/solver/table", ".solverrc"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("precious\n")
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "CCACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    return home


def tune(tmp_path, run, build="true", **settings):
    folder = write_project(tmp_path / "app", FILES, build=build, run=run, knobs={"K": [1, 2]}, **settings)
    return hotloop.tune(folder, space="knobs", trials=1)


@pytest.mark.parametrize(
    ("build", "run"),
    [
        ("true", "echo trial {K} > ~/.solver/restart.dat"),
        ("true", "echo trial >> ~/.solverrc || true # {K}"),
        ("true", "sed -i s/p/{K}/ ~/.config/solver/state"),
        ("true", "mv ~/.solver ~/.solver.{K}"),
        ("true", "echo {K} > ~/.cache/solver/table"),
        ("rm -rf ~/.config/solver", "echo {K}"),
        ("true", "LD_PRELOAD=libm.so.6 sh -c 'echo {K} > ~/.solverrc'"),
        ("true", 'env -i sh -c "echo {K} > $HOME/.solverrc"'),
        ("gfortran save.f90", "./a.out {K}"),
    ],
)
def test_no_file_in_a_hidden_folder_is_changed(tmp_path, home, build, run):
    before = contents(home)
    with pytest.raises(hotloop.InputError, match=re.escape(f"tried to write {home}/.")):
        tune(tmp_path, run, build)
    assert before.items() <= contents(home).items()


@pytest.mark.parametrize("run", ["echo {K} > /dev/shm/NAME", "./a.out /NAME {K}"])
def test_no_file_in_shared_memory_is_changed(tmp_path, home, run):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        Path(file.name).write_text("precious\n")
        with pytest.raises(hotloop.InputError, match=f"tried to write {file.name}"):
            tune(tmp_path, run.replace("NAME", os.path.basename(file.name)), "gcc share.c -lrt")
        assert Path(file.name).read_text() == "precious\n"


def test_the_kernel_keeps_a_static_program_in_its_copy(tmp_path, home):
    run = "./a.out own.dat $TMPDIR/part ../app/moved.dat $(cat deck)"
    files = {"save.c": STATIC, "deck": str(home / ".solver" / "restart.dat")}
    folder = write_project(tmp_path / "app", files, build="gcc -static save.c", run=run)
    has_landlock = ctypes.CDLL(None).syscall(444, None, 0, 1) >= 2
    with open_bench(load_project(folder)) as bench:
        printed = bench.run(bench.original).launch.stdout.read_text()
    assert printed.split() == ["written"] * 3 + ["denied" if has_landlock else "written"]


def test_run_has_the_rule_of_shared_memory(home):
    first = next(rule for rule in rules_for([], [], {}) if "/run/media/me/data".startswith(rule.prefix))
    assert first.access is WriteAccess.NEW_FILES


def test_a_new_file_in_a_hidden_folder_is_checked_and_removed(tmp_path, home):
    before = contents(home)
    assert tune(tmp_path, "echo 42; echo sum {K} >> ~/.solver/new.dat").trials.outcomes == {"wrong": 1}
    assert contents(home) == before


def test_a_hidden_folder_can_be_made_writable(tmp_path, home):
    run = "echo 42 > ~/.solver/restart.dat # {K}"
    assert tune(tmp_path, run, writable=[str(home / ".solver")]).trials.new == 1
    assert (home / ".solver" / "restart.dat").read_text() == "42\n"


def test_ccache_works_in_a_build_and_updates_its_cache_in_a_run(tmp_path, home, monkeypatch):
    monkeypatch.setenv("CCACHE_TEMPDIR", str(home / ".cache" / "ccache" / "tmp"))
    command = "ccache gcc -c share.c"
    folder = write_project(tmp_path / "app", FILES, build=command, run=command)
    subprocess.run(command.split(), cwd=folder, check=True)
    with open_bench(load_project(folder)) as bench:
        assert bench.run(bench.original).usage.status == 0
    assert "direct_cache_hit\t1" in subprocess.check_output(["ccache", "--print-stats"], text=True)


def test_a_log_in_a_hidden_folder_can_be_ignored(tmp_path, home):
    run, check = "echo 42; echo $RANDOM {K} > ~/.solver/run.log", {"ignore_files": ["temporary-file-*"]}
    assert tune(tmp_path, run, check=check).trials.outcomes == {"timed": 1}
