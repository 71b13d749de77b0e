import errno
import json
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from hotloop import InputError, survey
from hotloop.results.survey.classifications import classifications_path, classified, classify

SCALE = "do i = 1, n\n  a(i) = 2*b(i)\nend do\n"
SUM = "do i = 1, n\n  total = total + c(i)*d(i)\nend do\n"
FILL = "do k = 1, m\n  e(k) = 0\nend do\n"


def routine(name, *loops):
    declarations = "real :: a(n), b(n), c(n), d(n), e(m), total\ninteger :: i, j, k, m, n\n"
    return f"subroutine {name}(a, b, c, d, e, m, n)\n{declarations}{''.join(loops)}end\n"


@pytest.fixture
def surveyed(tmp_path):
    """Replaces the project's files, and surveys it."""

    def write(**files):
        for old in tmp_path.glob("*.f90"):
            old.unlink()
        for name, text in files.items():
            (tmp_path / f"{name}.f90").write_text(text)
        return survey(tmp_path, jobs=1, cache=False).projects[0]

    return write


def mark(project, number, label="kernel", note=None):
    classify(project, list(project.loops)[number], label, note)


def labels(project):
    found = classified(project).by_loop
    return [found[loop.id].label if loop.id in found else None for loop in project.loops]


def test_a_verdict_is_replaced_keeps_its_note_and_can_be_withdrawn(surveyed):
    project = surveyed(one=routine("work", SCALE, SUM))
    mark(project, 1, "unsure", "ask about this")
    mark(project, 1, "kernel")
    (entry,) = classified(project).by_loop.values()
    assert (labels(project), entry.note) == ([None, "kernel"], "ask about this")
    mark(project, 1, None)
    assert labels(project) == [None, None]
    assert not classified(project).waiting


def test_it_follows_a_loop_past_new_lines_and_loops(surveyed):
    mark(surveyed(one=routine("work", SCALE, SUM)), 0)
    project = surveyed(one="! new\n\n" + routine("work", FILL, SUM, SCALE))
    assert labels(project) == [None, None, "kernel"]
    assert not classified(project).edited


def test_identical_loops_keep_their_own_verdicts(surveyed):
    project = surveyed(one=routine("work", SCALE, SCALE))
    mark(project, 0, "kernel")
    mark(project, 1, "not-kernel")
    assert labels(surveyed(one=routine("work", FILL, SCALE, SCALE))) == [None, "kernel", "not-kernel"]


def test_editing_one_of_two_identical_loops_swaps_nothing(surveyed):
    project = surveyed(one=routine("work", SCALE, SCALE))
    mark(project, 0, "kernel")
    mark(project, 1, "not-kernel")
    assert labels(surveyed(one=routine("work", SCALE.replace("2*", "3*"), SCALE))) == ["kernel", "not-kernel"]


def test_it_follows_an_edited_loop_and_says_so(surveyed):
    mark(surveyed(one=routine("work", SCALE, SUM)), 1)
    project = surveyed(one=routine("work", FILL, SCALE.replace("2*", "3*"), SUM.replace("d(i)", "d(i)/a(i)")))
    assert labels(project) == [None, None, "kernel"]
    assert len(classified(project).edited) == 1


def test_the_loops_of_an_edited_nest_keep_their_own_verdicts(surveyed):
    nest = f"do j = 1, m\n{SCALE}end do\n"
    project = surveyed(one=routine("work", nest))
    mark(project, 0, "kernel")
    mark(project, 1, "not-kernel")
    assert labels(surveyed(one=routine("work", nest.replace("2*", "3*")))) == ["kernel", "not-kernel"]


@pytest.mark.parametrize(("file", "name"), [("two", "work"), ("one", "renamed"), ("two", "renamed")])
def test_it_follows_a_renamed_file_or_routine(surveyed, file, name):
    mark(surveyed(one=routine("work", SCALE, SUM)), 1)
    assert labels(surveyed(**{file: routine(name, SCALE, SUM)})) == [None, "kernel"]


def test_it_waits_for_a_vanished_loop_rather_than_jump_to_another(surveyed):
    whole = {"one": routine("work", SCALE, SUM), "two": routine("other", SCALE)}
    mark(surveyed(**whole), 0)
    meanwhile = surveyed(one=routine("work", FILL, SUM), two=whole["two"])
    assert labels(meanwhile) == [None, None, None]
    assert [entry.loop.function for entry in classified(meanwhile).waiting] == ["work"]
    mark(meanwhile, 1, "unsure")
    assert labels(surveyed(**whole)) == ["kernel", "unsure", None]


@pytest.mark.parametrize("has_locks", [True, False])
def test_simultaneous_saves_all_arrive(surveyed, monkeypatch, has_locks):
    if not has_locks:
        monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOSYS, "no locks")))
    project = surveyed(one=routine("work", *(SCALE.replace("2*", f"{factor}*") for factor in range(16))))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: mark(project, number), range(16)))
    assert labels(project) == ["kernel"] * 16


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"format": "hotloop-classifications",\n', "classifications.json:2: not valid JSON"),
        (json.dumps({"format": "hotloop-classifications", "version": 99}), "upgrade hotloop"),
        (json.dumps({"format": "hotloop-classifications", "version": "1"}), "whole number"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_overwritten(surveyed, content, complaint):
    project = surveyed(one=routine("work", SCALE))
    path = classifications_path(project.root)
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    with pytest.raises(InputError, match=complaint):
        mark(project, 0)
    assert path.read_text() == content
