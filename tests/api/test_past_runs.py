"""`status`, `report` and `clean`."""

import json
import shutil
import tempfile

import pytest

import hotloop
from hotloop.lab.workspace.lock import locked
from hotloop.lab.workspace.ownership import make_own
from tests.projects import contents, write_project
from tests.results.releases import copy_released


@pytest.fixture(autouse=True)
def _own_tmpdir(tmp_path_factory, monkeypatch):
    """`clean` also removes what killed commands left there."""
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
    monkeypatch.setattr(tempfile, "tempdir", None)


@pytest.fixture
def folder(tmp_path):
    """With the copy that a killed command left, which holds a link to the user's files."""
    folder = copy_released("0.1.0", tmp_path)
    copy = folder / ".hotloop" / "work" / "copy00"
    make_own(copy.parent)
    copy.mkdir()
    (copy / "sums").write_bytes(bytes(50_000))
    (copy / "inputs").symlink_to(folder)
    return folder


def state_of(folder):
    state = folder / ".hotloop"
    return {
        str(path.relative_to(state))
        for path in state.rglob("*")
        if path.is_file() and "lock" not in path.name
    }


def test_status_lists_each_kind_of_run(folder, hotloop_command):
    status = json.loads(hotloop_command("status", folder / "hotloop.yaml", "--json").stdout)
    runs = {run["command"]: (run["result"], run["summary"]) for run in status["runs"]}
    assert runs == {
        "tune": (1, "faster: 14.34× (4.61 to 44.64); changes: 1, trials: 8"),
        "profile": (None, runs["profile"][1].partition("%")[0] + "% in main"),
        "view": (None, "classified loops: 1"),
    }
    assert (status["journals"], status["running"]) == ({"journal.jsonl": 8}, False)
    assert 50_000 < status["reclaimable"] < 51_000 < status["bytes"]


def test_a_damaged_record_costs_only_its_own_line(folder, hotloop_command):
    (folder / ".hotloop" / "profile.json").write_text('{"profile": [')
    shown = hotloop_command("status", folder).stdout
    assert "damaged" in shown
    assert "14.34×" in shown


def test_a_folder_with_no_run_is_left_untouched(tmp_path):
    assert (hotloop.status(tmp_path).runs, hotloop.clean(tmp_path).removed) == ((), ())
    with pytest.raises(hotloop.InputError, match="no result yet"):
        hotloop.report(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_report_is_remade_after_the_project_moved(folder, tmp_path):
    page = hotloop.report(folder).report
    assert page == str(folder / ".hotloop" / "results" / "0001" / "report.html")
    hotloop.report(folder, result=1, output=tmp_path / "copy.html")
    text = (tmp_path / "copy.html").read_text()
    assert "14.340×" in text
    assert "sweep += 8" in text
    with pytest.raises(hotloop.InputError, match="no result 2"):
        hotloop.report(folder, result=2)
    with pytest.raises(hotloop.InputError, match=r"\.html"):
        hotloop.report(folder, output=folder / "sums.c")


def test_clean_removes_only_the_copies(folder):
    own, kept = contents(folder), {name for name in state_of(folder) if not name.startswith("work/")}
    planned = hotloop.clean(folder, dry_run=True)
    assert (folder / ".hotloop" / "work").exists()
    assert hotloop.clean(folder).removed == planned.removed != ()
    assert (contents(folder), state_of(folder)) == (own, kept)


def test_results_and_journals_go_when_asked_and_classifications_never(folder, hotloop_command):
    results = folder / ".hotloop" / "results"
    shutil.copytree(results / "0001", results / "0002")
    hotloop.clean(folder, results=True, keep=1)
    assert [path.name for path in results.iterdir()] == ["0002"]
    assert "journal.jsonl" in state_of(folder)
    assert hotloop_command("clean", folder, "--results", "--journals").returncode == 0
    assert state_of(folder) == {"classifications.json", "profile.json"}


def test_nothing_is_removed_while_a_command_works(folder):
    before = state_of(folder)
    with locked(folder / ".hotloop"):
        assert (hotloop.status(folder).running, hotloop.status(folder).reclaimable) == (True, 0)
        with pytest.raises(hotloop.InputError, match="at work"):
            hotloop.clean(folder, results=True)
    assert state_of(folder) == before


def test_the_folders_of_jobs_that_may_live_stay(folder):
    (folder / ".hotloop" / "jobs").mkdir()
    (folder / ".hotloop" / "jobs" / "request").touch()
    assert hotloop.clean(folder).removed == ()
    assert len(hotloop.clean(folder, abandoned_jobs=True).removed) == 2


USERS_FILES = (
    "work/thesis.dat",
    "w001/copy00/run.dat",
    "jobs/night.sh",
    "results/7/field.json",
    "measurements.jsonl",
)


@pytest.fixture
def linked(tmp_path):
    """A project whose `.hotloop` leads to a scratch folder, where the user has names that hotloop uses too."""
    for name in USERS_FILES:
        (tmp_path / "scratch" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "scratch" / name).write_text('{"precious": 1}\n')
    folder = write_project(tmp_path / "app", build="true", run="echo 42 # {K}", knobs={"K": [1, 2]})
    (folder / ".hotloop").symlink_to("../scratch")
    return folder


def test_the_users_files_behind_a_linked_state_folder_outlive_tune_and_clean(linked):
    scratch = linked.parent / "scratch"
    before = contents(scratch)
    assert hotloop.tune(linked, space="knobs", trials=1).trials.new == 1
    with pytest.raises(hotloop.ProgramError):
        hotloop.tune(linked, build="false")
    cleaned = hotloop.clean(linked, results=True, journals=True, abandoned_jobs=True)
    removed = sorted(each.what for each in cleaned.removed)
    assert removed == ["a journal", "a result", "kept builds", "the output of failed commands"]
    assert any("work stays" in note for note in cleaned.notes)
    assert before.items() <= contents(scratch).items()
    assert not (scratch / ".gitignore").exists()


@pytest.mark.parametrize("name", ["lock", "journal.jsonl"])
def test_a_users_file_with_the_name_of_a_record_is_not_changed(linked, name):
    (linked / ".hotloop" / name).write_text("precious\n")
    with pytest.raises(hotloop.InputError, match=f"{name} .* Move it"):
        hotloop.tune(linked, space="knobs", trials=1)
    assert (linked / ".hotloop" / name).read_text() == "precious\n"
