"""Patches as people and tools write them, and edits as git sees them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotloop.errors import InputError
from hotloop.judging.edits import FileEdit, content_with, hunks_of
from hotloop.judging.patches import from_patch, uncommitted
from hotloop.project.loading import load_project
from tests.judging.series import FASTER, SOURCE, edited, write_patch, write_series
from tests.repositories import commit, git

SPELLINGS = {
    "as it is": lambda patch: patch,
    "from Windows": lambda patch: b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n"),
    "in colour": lambda patch: re.sub(rb"(?m)^-.*", b"\x1b[31m\\g<0>\x1b[m", patch),
    "no last newline": lambda patch: patch.rstrip(b"\n"),
    "no prefixes": lambda patch: re.sub(rb" [ab]/", b" ", patch),
    "miscounted": lambda patch: re.sub(rb"@@ .* @@", b"@@ -2,9 +2,3 @@", patch),
    "in a message": lambda patch: b"Try this:\n```diff\n" + patch + b"```\n",
    "from the repository's top": lambda patch: re.sub(rb" ([ab])/", rb" \1/project/", patch),
}


def changes(proposal, folder):
    return {str(edit.path.relative_to(folder)): (edit.old, edit.new) for edit in proposal.edits}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_patch_gives_the_same_edit(tmp_path, spelling):
    folder = write_series(tmp_path)
    git(tmp_path, "init", "--quiet")
    patch = SPELLINGS[spelling](write_patch(folder, FASTER).read_bytes())
    found = changes(from_patch(load_project(folder), patch, "fix"), folder)
    assert found == {"series.c": (SOURCE.encode(), edited(folder, FASTER)["series.c"].encode())}


def test_a_patch_that_is_already_applied_is_undone_for_the_original(tmp_path):
    folder = write_series(tmp_path)
    patch, new = write_patch(folder, FASTER).read_bytes(), edited(folder, FASTER)["series.c"]
    (folder / "series.c").write_text(new)
    proposal = from_patch(load_project(folder), patch, "fix")
    assert changes(proposal, folder) == {"series.c": (SOURCE.encode(), new.encode())}
    assert "already applied" in proposal.notes[0]


@pytest.mark.parametrize(
    ("patch", "complaint"),
    [
        (b"", "holds no unified diff"),
        (b"--- a/series.c\n+++ b/series.c\n@@ -3 +3 @@\n-no such line\n+nor this\n", "series.c:3"),
        (b"--- a/gone.c\n+++ b/gone.c\n@@ -1 +1 @@\n-a\n+b\n", "gone.c"),
        (b"--- /dev/null\n+++ b/../beside.c\n@@ -0,0 +1 @@\n+a\n", "lies outside"),
    ],
)
def test_a_bad_patch_is_refused_with_its_place(tmp_path, patch, complaint):
    with pytest.raises(InputError, match=complaint):
        from_patch(load_project(write_series(tmp_path)), patch, "fix")
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_staged_renamed_deleted_and_untracked_files(tmp_path):
    folder = write_series(tmp_path)
    project = load_project(folder)
    with pytest.raises(InputError, match="no git repository"):
        uncommitted(project, None)
    commit(tmp_path, "start", {"project/é b.h": "one\n", "project/old.c": "old\n", "notes": "a\n"})
    with pytest.raises(InputError, match="differs from the last commit"):
        uncommitted(project, None)
    git(folder, "mv", "old.c", "new.c")
    (folder / "é b.h").write_text("two\n")
    (tmp_path / "notes").write_text("outside the project\n")
    proposal = uncommitted(project, None)
    wanted = {"é b.h": (b"one\n", b"two\n"), "old.c": (b"old\n", None), "new.c": (None, b"old\n")}
    assert changes(proposal, folder) == wanted
    assert [edit.path.name for edit in proposal.untracked] == ["series.c"]
    assert "hotloop.yaml is not committed" in proposal.notes[0]
    patch = git(folder, "diff", "HEAD", "--find-renames", "--", ".").encode()
    git(folder, "reset", "--hard", "--quiet")
    assert changes(from_patch(project, patch, "fix"), folder) == wanted


TEXTS = st.none() | st.lists(st.sampled_from([b"a\n", b"b\r\n", b"c\n", b"\n", b"d"]), max_size=40).map(
    b"".join
)


@given(TEXTS, TEXTS)
def test_all_hunks_give_the_new_file_and_none_the_old(old, new):
    edit = FileEdit(None, old, new, 0o644)
    hunks = list(hunks_of(edit))
    assert (content_with(edit, []), content_with(edit, hunks)) == (old, new)
