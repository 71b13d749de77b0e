import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import hotloop
from hotloop.cli import application
from hotloop.lab.system.process_pool import Lost, run_all
from hotloop.surveying import cache
from hotloop.surveying.file_reader import digest_of
from tests.surveying.projects import callees, write

CASES = Path(__file__).parents[1] / "cases" / "fortran"
SWEEP = "subroutine sweep\n use grid\n do i = 1, 99\n  u(i) = 2 * u(i)\n end do\nend\n"
FILES = {
    "sweep.f90": SWEEP,
    "grid.f90": "module grid\n use kinds\n real(wp) u(99)\nend\n",
    "kinds.f90": "module kinds\n include 'WIDTH'\nend\n",
    "WIDTH": "integer, parameter :: wp = 4\n",
    "other.f90": "subroutine other\nend\n",
}


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(cache, "cache_folder", lambda: folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


def surveyed(folder):
    (project,) = hotloop.survey(folder).projects
    return project.parsed, next(project.loops).features.bytes[0]


def test_only_changed_files_and_their_dependents_are_parsed_again(tmp_path):
    write(tmp_path, FILES)
    assert surveyed(tmp_path) == (4, 12)
    assert surveyed(tmp_path) == (0, 12)
    write(tmp_path, {"sweep.f90": "! moved\n" + SWEEP})
    assert surveyed(tmp_path) == (1, 12)
    write(tmp_path, {"WIDTH": "integer, parameter :: wp = 8\n"})
    assert surveyed(tmp_path) == (3, 24)
    (tmp_path / "grid.f90").unlink()
    assert surveyed(tmp_path) == (1, 12)
    assert sorted(os.listdir(tmp_path)) == sorted(FILES.keys() - {"grid.f90"})


def test_folders_of_one_name_are_told_apart(tmp_path):
    write(tmp_path, {"old/src/a.f90": SWEEP, "new/src/a.f90": SWEEP})
    folders = [str(tmp_path / "old/src"), str(tmp_path / "new/src")]
    assert [project.name for project in hotloop.survey(*folders).projects] == folders


def test_a_damaged_cache_is_rebuilt(tmp_path, private_cache):
    write(tmp_path, FILES)
    first = hotloop.survey(tmp_path)
    (stored,) = (private_cache / "surveys").iterdir()
    stored.write_bytes(stored.read_bytes()[:-20])
    assert hotloop.survey(tmp_path) == first


def test_the_cache_gives_no_source_away(tmp_path, private_cache):
    files = {
        "a.f90": "subroutine secret_step(secret_n)\ninteger secret_n\ndo i = 1, secret_n\nend do\nend\n",
        "b.c": "void secret_scale(double *a, int secret_m) { for (int i = 0; i < secret_m; i++) a[i] = 0; }\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    first, again = (hotloop.survey(tmp_path).projects[0] for _ in range(2))
    assert (again.parsed, again.files) == (0, first.files)
    assert all("secret" in loop.header for loop in again.loops)
    (stored,) = (path.read_bytes() for path in (private_cache / "surveys").iterdir())
    assert b"secret" not in stored
    assert not [text for text in files.values() if digest_of(text.encode()) in stored]


def test_a_survey_that_lost_a_file_prints_the_rest_and_fails(tmp_path, monkeypatch, capsys):
    def losing_a(reader, tasks, *limits):
        for task, outcome in run_all(reader, tasks, *limits):
            yield task, Lost("it was ended by SIGKILL") if task.file == "a.f90" else outcome

    for name in "ab":
        (tmp_path / f"{name}.f90").write_text(f"subroutine {name}\ndo i = 1, 9\nend do\nend\n")
    with monkeypatch.context() as patch:
        patch.setattr("hotloop.surveying.survey.run_all", losing_a)
        assert application()(["survey", str(tmp_path), "--json"], standalone_mode=False) == 2
    printed = capsys.readouterr()
    assert [loop["file"] for loop in json.loads(printed.out)["loops"]] == ["b.f90"]
    assert "lacks a.f90" in printed.err
    assert len(hotloop.survey(tmp_path).loops) == 2


def test_c_uses_the_projects_headers_its_compile_commands_and_its_fortran(tmp_path):
    write(
        tmp_path,
        {
            **FILES,
            "include/lib/real.h": "typedef REAL real;\n",
            "src/step.c": '#define REAL float\n#include "lib/real.h"\nvoid sweep_(void);\n'
            "void step(real *x) { for (int i = 0; i < 99; i++) { x[i] = 0; sweep_(); } }\n",
            "src/built.c": "void built(REAL *x) { for (int i = 0; i < 99; i++) x[i] = 0; }\n",
            "build/compile_commands.json": json.dumps(
                [
                    {
                        "directory": str(tmp_path),
                        "file": "src/built.c",
                        "command": "cc -DREAL=short -c src/built.c",
                    }
                ]
            ),
        },
    )
    (project,) = hotloop.survey(tmp_path, jobs=1).projects
    loops = {loop.function: loop for loop in project.loops}
    assert (loops["step"].features.bytes[0], loops["built"].features.bytes[0]) == (8, 4)
    assert (callees(project, "step"), loops["sweep"].MLL) == ({"sweep_": ["sweep.f90:sweep"]}, 1)


def test_links_hidden_folders_and_strange_files_do_no_harm(tmp_path):
    write(tmp_path, {"a.f90": SWEEP, ".git/b.f90": SWEEP, "make.inc": "FC = gfortran\n", "empty.f": ""})
    (tmp_path / "copy.f90").symlink_to("a.f90")
    (tmp_path / "dangling.f90").symlink_to("absent")
    (tmp_path / "circle").symlink_to(".")
    (tmp_path / "binary.f90").write_bytes(bytes(range(256)) * 9)
    os.mkfifo(tmp_path / "pipe.f90")
    (project,) = hotloop.survey(tmp_path).projects
    assert [file.file for file in project.files] == ["a.f90", "binary.f90", "empty.f"]
    assert {diagnostic.file for diagnostic in project.diagnostics} == {"binary.f90"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "no such file"), ("notes.txt", "does not look like"), (".", "no Fortran")],
)
def test_bad_paths_are_explained(tmp_path, name, message):
    (tmp_path / "notes.txt").write_text("hello\n")
    with pytest.raises(hotloop.InputError, match=message):
        hotloop.survey(tmp_path / name)


def test_a_plain_script_needs_no_main_guard(tmp_path):
    script = "import hotloop\nprint('once', len(hotloop.survey('.').loops))\n"
    write(tmp_path, {**FILES, "script.py": script})
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "once 1\n"


def test_the_command_prints_json_for_many_projects(tmp_path, hotloop_command):
    write(tmp_path, {"one.f90": SWEEP})
    document = json.loads(hotloop_command("survey", CASES, "./one.f90", "--json", cwd=tmp_path).stdout)
    expected = json.loads((CASES / "expected.json").read_text())
    found = {}
    for loop in document["loops"]:
        found.setdefault(loop["file"], []).append([loop["line"], loop["end_line"], loop["depth"]])
    assert found == {"./one.f90": [[3, 5, 1]], **{name: case["loops"] for name, case in expected.items()}}
    assert [(each["file"], each["line"]) for each in document["diagnostics"]] == [("syntax_error.f90", 4)]
    assert set(document["loops"][0]["metrics"]) == {"FOP", "St", "Br", "MLL", "AR", "DAR", "IAR", "BF"}
    assert [project["name"] for project in document["projects"]] == ["fortran", "one.f90"]
    assert "topics" in document


def test_the_table_shows_names_as_text(tmp_path, hotloop_command):
    write(tmp_path, {"[bold]\x1b.f90": SWEEP})
    done = hotloop_command("survey", tmp_path, "--all")
    assert done.returncode == 0
    assert "[bold]?.f90:3-5" in done.stdout and "1 loop" in done.stdout
