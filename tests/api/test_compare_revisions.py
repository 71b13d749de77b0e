import json
import shutil

import pytest

import hotloop
from hotloop.lab.system.git import Repository
from hotloop.lab.workspace.trees import LARGE_INPUT
from tests.projects import contents, write_project
from tests.repositories import commit, git


def program(steps, answer="42"):
    """Its own timer reports a count of steps, so that no verdict depends on this machine."""
    return (
        '#include <stdio.h>\n#include "part/unit.h"\n'
        f'int main(void) {{ printf("answer {answer}\\ntook %g s\\n", {steps} * UNIT); }}\n'
    )


@pytest.fixture
def checkout(tmp_path):
    """The project lies in a folder, has a submodule and an input that git does not know, and is being edited."""
    commit(tmp_path / "part", "Begin", {"unit.h": "#define UNIT 0.001\n"})
    top = tmp_path / "a checkout"
    commit(top, "Begin", {"app/app.c": program(10), "app/old.c": "int old;\n"})
    git(top, "submodule", "--quiet", "add", tmp_path / "part", "app/part")
    commit(top, "Add the part", {})
    git(top, "tag", "test")
    commit(top, "Do more", {"app/app.c": program(12, "43"), "app/old.c": None, "app/new.c": "int new;\n"})
    files = {"app.c": "not C at all", "mesh.dat": "1\n"}
    settings = {"build": "gcc *.c -o app", "run": "cat mesh.dat && ./app", "link": ["mesh.dat"]}
    return write_project(top / "app", files, time=r"took (\S+) s", **settings)


def test_a_confirmed_slowdown_fails_the_job(checkout, hotloop_command):
    before = contents(checkout.parent)
    done = hotloop_command(
        "compare", "HEAD~1", "main", "--fail-if-slower", "--pairs", 4, "--json", cwd=checkout
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (3, "slower")
    assert result["speedup"]["estimate"] == pytest.approx(10 / 12)
    assert result["revisions"][1]["commit"] == git(checkout, "rev-parse", "HEAD").strip()
    assert "43" in result["notes"][0]
    assert contents(checkout.parent) == before
    assert hotloop.status(checkout).runs[0].summary.startswith("main against HEAD~1: slower")


def test_a_slowdown_within_the_threshold_passes(checkout, hotloop_command):
    options = "--git", "--fail-if-slower", "--threshold", 0.3, "--pairs", 4, "--folder", checkout
    done = hotloop_command("compare", "test", "main", *options)
    assert done.returncode == 0
    assert "runs at 0.833×" in done.stdout


def test_a_revision_must_pass_the_users_own_checks(checkout):
    settings = json.loads((checkout / "hotloop.yaml").read_text())
    write_project(checkout, **settings, check={"expect": ["answer 42"]})
    with pytest.raises(hotloop.ProgramError, match=r"main: .*wrong.*answer 42"):
        hotloop.compare("HEAD~1", "main", pairs=2, folder=checkout)


def test_a_revision_that_is_missing_or_does_not_build_is_named(checkout):
    with pytest.raises(hotloop.InputError, match="'mian' names no commit"):
        hotloop.compare("HEAD~1", "mian", folder=checkout)
    with pytest.raises(hotloop.ProgramError, match=r"HEAD~2 does not build"):
        hotloop.compare("main", "HEAD~2", folder=checkout)


def test_a_command_stays_a_command_though_a_tag_has_its_name(checkout):
    with pytest.raises(hotloop.ProgramError, match="`test` exited with status 1"):
        hotloop.compare("test", "test", folder=checkout)


def test_a_shallow_checkout_gives_the_base_that_was_fetched_into_it(tmp_path):
    base = commit(tmp_path / "origin", "Begin", {"a.c": "base"})
    git(tmp_path / "origin", "switch", "--quiet", "--create", "work")
    commit(tmp_path / "origin", "Edit", {"a.c": "edited"})
    git(tmp_path, "clone", "--quiet", "--depth=1", (tmp_path / "origin").as_uri(), "job")
    git(tmp_path / "job", "fetch", "--quiet", "--depth=1", "origin", "main")
    repository = Repository(tmp_path / "job")
    assert repository.commit_of("FETCH_HEAD") == base
    assert repository.check_out(base, tmp_path / "new" / "copy") == []
    assert (tmp_path / "new" / "copy" / "a.c").read_text() == "base"


def test_each_revision_runs_on_its_own_inputs_large_or_filled_in(tmp_path):
    padding = " " * LARGE_INPUT
    commit(tmp_path, "Begin", {"mesh": f"took 0.010 s\n{padding}", "deck": "n {n}\n"})
    commit(tmp_path, "Refine the mesh", {"mesh": f"took 0.020 s\n{padding}"})
    settings = {"parameters": {"n": [3]}, "templates": ["deck"], "check": {"expect": ["n 3"]}}
    write_project(tmp_path, build="true", run="cat deck; head -1 mesh", time=r"took (\S+) s", **settings)
    result = hotloop.compare("HEAD~1", "HEAD", pairs=2, folder=tmp_path)
    assert result.speedup.estimate == pytest.approx(0.5)


def test_an_absolute_path_neither_writes_nor_times_the_users_checkout(tmp_path):
    commit(tmp_path, "Begin", {"notes": ""})
    shutil.copy(shutil.which("pwd"), tmp_path / "app")
    with pytest.raises(hotloop.InputError, match="belongs to neither revision"):
        hotloop.compare("HEAD", "HEAD", folder=tmp_path, build="true", run=f"{tmp_path}/app --version")
    with pytest.raises(hotloop.InputError, match="tried to write"):
        hotloop.compare("HEAD", "HEAD", folder=tmp_path, build=f"touch {tmp_path}/new", run="echo 1")
    assert not (tmp_path / "new").exists()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(hotloop.InputError, match="absent: no such folder"):
        hotloop.compare("true", "true", folder=tmp_path / "absent")
