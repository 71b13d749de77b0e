import errno
import fcntl
import os
from pathlib import Path

import pytest

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.builds import provenance
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace import bulk
from hotloop.lab.workspace.places import leftovers, state_folder
from hotloop.lab.workspace.workspace import open_workspace
from hotloop.project.loading import load_project
from tests.projects import write_project

MESH = "7" * (5 << 20)


def test_a_large_input_is_copied_once_until_a_run_writes_to_it(tmp_path):
    project = load_project(write_project(tmp_path, {"mesh": MESH}, build="true", run="wc -c < mesh"))
    with open_bench(project) as bench:
        assert (bench.run(bench.original).sandbox.folder / "mesh").samefile(bench.root / "mesh")
        assert not (bench.root / "mesh").samefile(tmp_path / "mesh")

        bench.run(bench.original, "echo more >> mesh")
        done = bench.run(bench.original)
        bench.show(bench.original)
        assert int(done.launch.stdout.read_text()) == len(MESH)
        assert (bench.root / "mesh").read_text() == (tmp_path / "mesh").read_text() == MESH
        assert not (done.sandbox.folder / "mesh").samefile(bench.root / "mesh")


def test_a_helpers_copy_has_the_drivers_context_and_binaries(tmp_path):
    files = {
        "a.c": "#include <stdio.h>\nint main(void) { puts(__FILE__); }",
        "config.status": f"ac_pwd='{tmp_path}'\n",
        "Makefile": f"app:\n\tgcc {tmp_path}/a.c -o app\n",
    }
    project = load_project(write_project(tmp_path, files, build="make", run="./app"))
    with open_bench(project) as driver, open_workspace(project, 7) as workspace:
        benches = driver, Bench(workspace, Budget())
        assert len(leftovers(project.folder)) == 2
        assert len({provenance.context(bench, frozenset(), "wall") for bench in benches}) == 1
        assert len({provenance.identity(bench, bench.original, frozenset()) for bench in benches}) == 1
    assert leftovers(project.folder) == []


def test_a_second_command_is_kept_out_where_the_file_system_has_no_locks(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    project = load_project(write_project(tmp_path, build="true", run="true"))
    for _ in range(2):
        with (
            open_workspace(project),
            pytest.raises(InputError, match="another hotloop"),
            open_workspace(project),
        ):
            pass

    lock = tmp_path / ".hotloop" / "lock"
    lock.write_text("another-node 4242 1700000000")
    with pytest.raises(InputError, match="process 4242 on another-node"), open_workspace(project):
        pass
    os.utime(lock, (0, 0))
    with open_workspace(project):
        assert "another-node" not in lock.read_text()


@pytest.mark.parametrize(
    ("workdir", "message"),
    [("$NO_SUCH/x", r"\$NO_SUCH is not set"), ("hotloop.yaml", "cannot make a folder")],
)
def test_a_bad_workdir_is_explained(tmp_path, workdir, message):
    project = load_project(write_project(tmp_path, build="true", run="true", workdir=workdir))
    with pytest.raises(InputError, match=f"hotloop.yaml:4: {message}"), open_workspace(project):
        pass


def test_forgotten_builds_give_their_room_back_and_can_be_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("hotloop.lab.bench._MOST_KEPT_BYTES", 1)
    files = {"a.c": "int main(void) { return 1; }"}
    with open_bench(
        load_project(write_project(tmp_path, files, build="gcc a.c -o app", run="./app"))
    ) as bench:
        loser, leader = (Recipe({"a.c": b"int main(void) { return %d; }" % status}) for status in (2, 3))
        (lost,), (kept,) = (bench.build(recipe).build.products.values() for recipe in (loser, leader))
        bench.make_room([leader])
        assert (lost.content.exists(), kept.content.exists()) == (False, True)
        variants = bench.original, bench.build(loser), bench.build(leader)
        assert [bench.run(variant).usage.status for variant in variants] == [1, 2, 3]


def test_a_workdir_that_every_run_may_write_is_refused(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    places = {"workdir": str(scratch), "writable": [str(scratch)]}
    project = load_project(write_project(tmp_path / "project", build="true", run="true", **places))
    with pytest.raises(InputError, match="`writable`"), open_bench(project):
        pass
    assert not list(scratch.iterdir())


def test_a_state_folder_that_cannot_be_written_is_named_as_the_cause(tmp_path, monkeypatch):
    def refuse(path, *_, **__):
        raise PermissionError(errno.EACCES, "Permission denied", path)

    folder = write_project(tmp_path / "app", build="true", run="true", workdir=str(tmp_path / "scratch"))
    project = load_project(folder)
    state_folder(folder)
    monkeypatch.setattr(Path, "open", refuse)  # the tests may run as root
    with pytest.raises(InputError, match=r"cannot write in .*\.hotloop.*--workdir"), open_workspace(project):
        pass


@pytest.fixture
def crowded(tmp_path, monkeypatch):
    """A project that counts as one of very many files."""
    monkeypatch.setattr(bulk, "MANY_FILES", 10)
    monkeypatch.setattr(bulk, "_LEAST_BULK", 5)
    names = [f"{folder}/{at}.dat" for folder in ("old", "cases/a", "cases/b", "src") for at in range(5)]
    files = dict.fromkeys([*names, "src/a.c", "out/log"], "x")
    return lambda **settings: load_project(write_project(tmp_path, files, build="true", **settings))


def test_of_many_files_the_folders_of_data_that_no_command_works_in_are_linked(crowded, tmp_path):
    with open_bench(crowded(run="cat old/1.dat && cd cases/a && echo > new")) as bench:
        assert set(bench.workspace.pristine.bulk) == {tmp_path / "old", tmp_path / "cases/b"}
        assert not bench.run(bench.original).failure


def test_a_write_to_such_a_folder_is_refused_with_the_way_out(crowded, tmp_path):
    with (
        pytest.raises(InputError, match=r"`link: \[\]`"),
        open_bench(crowded(run="echo > old/1.dat")) as bench,
    ):
        bench.run(bench.original)
    with open_bench(crowded(run="echo > old/1.dat", link=[])) as bench:
        assert not bench.run(bench.original).failure
    assert (tmp_path / "old/1.dat").read_text() == "x"


def test_a_project_that_is_too_large_is_refused_before_it_is_copied(tmp_path):
    project = load_project(write_project(tmp_path, {"meshes/big": ""}, build="true", run="true"))
    os.truncate(tmp_path / "meshes/big", 5 << 30)
    with pytest.raises(InputError, match="over 4 GiB, most of it in meshes/"), open_workspace(project):
        pass
