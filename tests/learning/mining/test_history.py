import json

import pytest

import hotloop
from tests.learning.mining.planted import NO_KERNEL_EDITS, OTHER_EDITS, REWRITES
from tests.projects import contents
from tests.repositories import commit, git

EDITS = REWRITES | OTHER_EDITS | NO_KERNEL_EDITS


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a history")
    names = {subject: f"src/é {number}{edit[0]}" for number, (subject, edit) in enumerate(EDITS.items())}
    commit(folder, "Begin", {names[subject]: edit[1] for subject, edit in EDITS.items()})
    for subject, edit in EDITS.items():
        commit(folder, subject, {names[subject]: edit[2]})
    return folder


@pytest.fixture(scope="module")
def found(history):
    before = contents(history)
    mined = hotloop.evidence().mine(history, jobs=1)
    assert contents(history) == before
    assert (mined.read, mined.stored, mined.skipped) == (len(EDITS), len(REWRITES), ())
    return {each.subject: [it for kernel in each.kernels for it in kernel.changes] for each in mined.commits}


@pytest.mark.parametrize("subject", REWRITES | OTHER_EDITS)
def test_an_edit_of_a_kernel_is_found_and_named(found, subject):
    assert found[subject] == EDITS[subject][3]


def test_other_edits_are_passed_over(found):
    assert found.keys().isdisjoint(NO_KERNEL_EDITS)


def test_a_commit_in_a_bare_clone_is_stored_once(history, tmp_path, hotloop_command):
    git(tmp_path, "clone", "--quiet", "--bare", history, "bare.git")
    back = len(EDITS) - 1 - list(EDITS).index("interchange in Fortran")
    done = hotloop_command(
        "evidence", "mine", tmp_path / "bare.git", "--revisions", f"main~{back}", "--limit", 1, "--json"
    )
    assert json.loads(done.stdout)["stored"] == 1
    assert hotloop.evidence().mine(history, revisions=f"main~{back + 1}..main~{back}").stored == 0
    (record,) = hotloop.evidence().listing().records
    assert (record.change, record.result, record.language) == ("interchange", "committed", "fortran")
    assert (record.source.text, record.features["strided_references"]) == ("", 2)
    hotloop.evidence().mine(history, revisions=f"main~{back}", limit=1, with_source=True)
    assert hotloop.evidence().listing().records[0].source.text.startswith("do i = 1, n\ndo j")


def test_what_is_no_history_is_refused(tmp_path, history, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(hotloop.InputError, match="not a git repository"):
        hotloop.evidence().mine(tmp_path)
    with pytest.raises(hotloop.InputError, match="bad revision"):
        hotloop.evidence().mine(history, revisions="--output=x")
