import json
import shutil
import subprocess
from pathlib import Path

import pytest

import hotloop
from tests.projects import write_project

CASES = Path(__file__).parent.parent / "cases" / "tuning"


def case(name, folder):
    return Path(shutil.copytree(CASES / name, folder / name, symlinks=True))


def places(records):
    return {(it.kind, it.file, it.line) for it in records}


def test_a_file_that_is_compiled_twice(tmp_path):
    found = hotloop.mutations(case("compiled-twice", tmp_path))
    assert not [it for it in found.mutations if (it.file, it.line) == ("sweep.c", 5)]
    (refusal,) = (it for it in found.refused if (it.kind, it.file, it.line) == ("interchange", "sweep.c", 5))
    assert "one of the ways in which this code is compiled" in refusal.reason
    assert "grid[i - 1][j + SHIFT]" in refusal.reason


def test_crlf_and_pragmas_in_macros(tmp_path):
    found = hotloop.mutations(case("crlf-pragmas", tmp_path))
    assert {("interchange", "relax.c", 23), ("collapse", "relax.c", 23)} <= places(found.mutations)
    assert ("collapse", "relax.c", 11) in places(found.refused)
    assert all(it.line != 16 for it in (*found.mutations, *found.refused))


def test_a_link_is_named_by_its_target(tmp_path):
    folder = case("cmake-spaces-symlink", tmp_path)
    if not (folder / "product.cpp").exists():
        (folder / "product.cpp").symlink_to("common code/product.cpp")
    found = hotloop.mutations(folder)
    assert ("interchange", "common code/product.cpp", 13) in places(found.mutations)
    assert "parallelize" not in {it.kind for it in found.mutations}
    assert "simd" in {it.kind for it in found.mutations}


def test_unsafe_clauses_are_refused_even_on_trust(hotloop_command):
    done = hotloop_command("mutations", "fill.cpp", "--trust-tests", "--json", cwd=CASES / "unsafe-clauses")
    found = json.loads(done.stdout)
    offered, refused = ({(it["kind"], it["line"]) for it in found[key]} for key in ("mutations", "refused"))
    unsafe = {("nowait", 17), *((kind, line) for kind in ("simd", "parallelize") for line in (23, 28))}
    assert unsafe <= refused
    assert not unsafe & offered
    assert [it["title"] for it in found["mutations"] if it["kind"] == "firstprivate"] == [
        "firstprivate(step)"
    ]
    assert {it["file"] for it in found["mutations"]} == {"fill.cpp"}


def test_a_folder_with_no_project_file_is_read_as_it_is(tmp_path, hotloop_command):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "[red].f90").write_text(
        "real :: a(9)\ndo i = 1, 9\n  a(i) = i\nend do\nprint *, a\nend\n"
    )
    done = hotloop_command("mutations", tmp_path)
    assert "src/[red].f90:2" in done.stdout
    assert "1 simd" in done.stdout


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("missing.c", {}, "no such file"),
        ("notes.txt", {}, "not a C, C\\+\\+ or Fortran source"),
        (".", {}, "no C, C\\+\\+ or Fortran source files"),
        ("notes.txt", {"build": "make"}, "is a file"),
        (".", {"trust_tests": True, "proven_only": True}, "contradict"),
    ],
)
def test_bad_input(tmp_path, name, options, words):
    (tmp_path / "notes.txt").write_text("for (;;);")
    with pytest.raises(hotloop.InputError, match=words):
        hotloop.mutations(tmp_path / name, **options)


COLUMNS = """\
#include <stdio.h>
static double a[1500][1500], cold[9][9];
int main(void) {
    for (int j = 0; j < 9; j++)
        for (int i = 0; i < 9; i++) cold[i][j] = i; /* \xe9 */
    for (int round = 0; round < 12; round++) {
        for (int j = 0; j < 1500; j++)
            for (int i = 0; i < 1500; i++) a[i][j] += i;
        printf("%g\\n", a[round][1] + cold[1][1]);
    }
}
"""


def test_a_diff_applies_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.c").write_bytes(COLUMNS.replace("\n", "\r\n").encode("latin-1"))
    change = next(it for it in hotloop.mutations(tmp_path / "a.c").mutations if it.kind == "interchange")
    subprocess.run(
        ["patch", "-p1", "--binary"], input=change.diff.encode(errors="surrogateescape"), check=True
    )
    assert (
        b"i++)\r\n        for (int j = 0; j < 9; j++) cold[i][j] = i; /* \xe9 */\r\n"
        in Path("a.c").read_bytes()
    )


def test_only_hot_code_with_its_diffs(tmp_path, hotloop_command):
    write_project(tmp_path, {"a.c": COLUMNS}, build="gcc -O1 a.c", run="./a.out")
    shown = hotloop_command("mutations", tmp_path, "--hot", "--diff").stdout
    assert "# interchange to i, j at a.c:7 (proven)" in shown
    assert "+++ b/a.c" in shown
    assert "a.c:4" not in shown
    assert hotloop_command("mutations", tmp_path / "a.c", "--hot").returncode == 2
