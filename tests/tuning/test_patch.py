import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotloop.errors import InputError
from hotloop.tuning.patch import apply_patch, make_patch

PIECES = [b"a", b"\n", b"\n", b"\r\n", b"\r", b"\xb5", b"-- x", b"++ b/y", b"\\", b"\x0c", b"@@ -1 +1 @@"]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)


@given(texts, texts)
def test_a_patch_round_trips(old, new):
    assert apply_patch(make_patch({"f.c": (old, new)}), lambda _: old).get("f.c", old) == new


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_patch_that_was_saved_with_crlf_still_applies(end):
    old, new = end.join([b"a", b"b", b"last"]), end.join([b"a", b"c", b"last"])
    saved = make_patch({"k.c": (old, new)}).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    assert apply_patch(saved, {"k.c": old}.__getitem__) == {"k.c": new}


@pytest.mark.parametrize("name", ["a.c", "with space.c", "été.c", 'quo"te\\.c'])
@pytest.mark.parametrize(
    ("old", "new"), [(b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"), (b"\xb5\nend", b"\xb5\nx\nEND")]
)
@pytest.mark.parametrize("tool", [["patch", "-p1"], ["git", "apply"]])
def test_the_usual_tools_apply_it(tmp_path, name, old, new, tool):
    (tmp_path / name).write_bytes(old)
    patch = make_patch({name: (old, new)})
    subprocess.run(tool, input=patch, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / name).read_bytes() == new == apply_patch(patch, lambda _: old)[name]


def test_it_is_never_applied_with_fuzz():
    with pytest.raises(InputError, match=r"f\.c:1: the patch does not fit"):
        apply_patch(make_patch({"f.c": (b"a\nb\n", b"a\nc\n")}), lambda _: b"\na\nb\n")


@pytest.mark.parametrize("tool", [["patch", "-p1", "--fuzz=0"], ["git", "apply"]])
def test_the_usual_tools_apply_a_change_that_repeats_the_lines_after_it(tmp_path, tool):
    body = b"ip = i + 1\nim = i - 1\nwrap ip\nuse them\nend\n"
    old = b"a\nb\nc\nd\nloop\n" + body + b"w\nx\ny\nz\n"
    new = old.replace(b"loop\n", b"first\n" + body + b"last\n")
    (tmp_path / "k.c").write_bytes(old)
    subprocess.run(tool, input=make_patch({"k.c": (old, new)}), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "k.c").read_bytes() == new
