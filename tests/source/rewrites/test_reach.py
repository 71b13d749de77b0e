"""Scripts that start at a routine as a whole, and that edit other routines and files."""

from dataclasses import dataclass, replace

import pytest

from hotloop.api.mutations import mutations
from hotloop.source.emit.edits import edit
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.expressions import Call, Literal
from hotloop.source.ir.loops import Assign, Evaluate
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.scripts import Draft, Rewritten, Transform, replaced
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.strategies.registry import AT_ROUTINES
from hotloop.source.unbuilt import read_unbuilt

C = {
    "a.c": '#include "b.h"\nvoid caller(int *p) {\n  callee(p);\n}\n',
    "b.c": '#include "b.h"\nvoid callee(int *p) {\n  p[0] = 1;\n}\n',
    "b.h": "void callee(int *p);\n",
}
FORTRAN = {
    "a.f90": "subroutine caller(k)\n  use b\n  call callee(k)\nend\n",
    "b.f90": "module b\ncontains\nsubroutine callee(k)\n  k = 1\nend subroutine\nend module\n",
}


@dataclass(frozen=True)
class Store(Transform):
    verb = "store"
    number: int

    def apply(self, site):
        (old,) = site.view.routine.body
        return replaced(site, (replace(old, value=Literal(self.number, old.value.type)),), PROVEN)


@dataclass(frozen=True)
class Prepend(Transform):
    verb = "prepend"
    file: str
    text: str

    def apply(self, site):
        return Rewritten(site.view.with_edit(edit(0, 0, self.text), self.file), PROVEN, "", (site.node,))


def in_callees(*further):
    def strategy(start):
        for node in start.view.routine.body:
            if isinstance(node, Evaluate) and isinstance(node.value, Call):
                (callee,) = start.view.callees(node.value)
                draft = Draft.at(start.site(node)).visiting(callee).then(Store(2))
                for step in further:
                    draft = draft.then(step)
                yield Candidate("far", draft, "", 0.5)

    return strategy


def in_place(start):
    if isinstance(start.view.routine.body[0], Assign):
        yield Candidate("near", start.then(Store(3)), "", 0.5)


@pytest.fixture(autouse=True)
def only_the_scripts_of_these_tests(monkeypatch):
    monkeypatch.delitem(AT_ROUTINES, "header")


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(("files", "line"), [(C, "+  p[0] = 2;"), (FORTRAN, "+  k = 2")])
def test_a_script_that_starts_at_a_call_changes_the_callee_in_its_file(tmp_path, monkeypatch, files, line):
    write(tmp_path, files)
    monkeypatch.setitem(AT_ROUTINES, "far", in_callees())
    (change,) = mutations(tmp_path).mutations
    assert (change.file, change.line, change.legality) == (next(iter(files)), 3, "proven")
    assert line in change.diff


def test_the_diff_holds_every_file(tmp_path, monkeypatch):
    write(tmp_path, C)
    monkeypatch.setitem(AT_ROUTINES, "far", in_callees(Prepend("b.h", "extern int more;\n")))
    (change,) = mutations(tmp_path).mutations
    assert [it[-3:] for it in change.diff.splitlines() if it.startswith("+++")] == ["b.c", "b.h"]


def test_a_header_that_changes_what_a_routine_means_does_not_read_back(tmp_path, monkeypatch):
    write(tmp_path, C)
    monkeypatch.setitem(AT_ROUTINES, "far", in_callees(Prepend("b.h", "#define callee other\n")))
    found = mutations(tmp_path)
    assert not found.mutations
    assert "is not what was meant" in found.refused[0].reason


def test_changes_to_one_routine_conflict_wherever_they_start(tmp_path, monkeypatch):
    write(tmp_path, C)
    monkeypatch.setitem(AT_ROUTINES, "far", in_callees())
    monkeypatch.setitem(AT_ROUTINES, "near", in_place)
    program = Program(tuple(map(Reading, read_unbuilt(sorted(tmp_path.iterdir()), tmp_path))))
    (far,), (near,) = (find_mutations(program, file).mutations for file in ("a.c", "b.c"))
    assert far.conflicts(near)
    assert near.conflicts(far)
    assert find_mutations(program, "b.c", wanted=lambda _: False).mutations == ()
