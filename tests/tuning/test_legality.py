"""An assumed change is handed over only if its facts held in every execution of its loop."""

import pytest

from hotloop.lab.bench import open_bench
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import SILENT
from hotloop.lab.timing.budget import Budget
from hotloop.project.loading import load_project
from hotloop.tuning import legality
from hotloop.tuning.domain import Choice
from hotloop.tuning.options import TuneOptions
from tests.projects import write_project

# The second call overlaps if the argument is 1. The file that LATE names holds that call back.
PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void add(int n, double (*to)[64], double (*from)[64]) {
    for (int j = 0; j < 64; j++)
        for (int i = 0; i < n; i++)
            to[i][j] += from[i][63 - j];
}
double a[64][64], b[64][64];
int main(int count, char **words) {
    add(64, a, b);
    while (access(getenv("LATE"), F_OK) == 0) usleep(1000);
    add(64, a, atoi(words[1]) ? a : b);
    printf("%g\\n", a[1][1]);
}
"""


def changes_of(bench):
    changes = legality.SourceChanges(bench, TuneOptions(), Profile(0, 0, (), ()), SILENT)
    choices = [Choice(found.name, option) for found in changes.space.dimensions for option in found.options]
    return changes, tuple(choice for choice in choices if changes.space.only((choice,)).facts)[:1]


def project(folder, overlap):
    knobs = {"OVERLAP": {"values": [0, 1], "default": overlap}}
    env = {"LATE": str(folder / "late")}
    settings = {"build": "gcc -O1 a.c", "run": "./a.out {OVERLAP}", "knobs": knobs, "env": env}
    return load_project(write_project(folder / "p", {"a.c": PROGRAM}, **settings))


def test_a_false_fact_refuses_the_change(tmp_path):
    with open_bench(project(tmp_path, 1)) as bench:
        changes, assumed = changes_of(bench)
        assert assumed == ()
        assert any("overlap" in refusal.reason for refusal in changes.space.refusals)


def test_a_knob_can_make_a_fact_false(tmp_path):
    with open_bench(project(tmp_path, 0)) as bench:
        changes, assumed = changes_of(bench)
        assert (len(assumed), changes.unsupported(assumed, {})) == (1, ())
        assert changes.unsupported(assumed, {"OVERLAP": "1"}) == assumed


@pytest.mark.parametrize("overlap", [0, 1])
def test_a_test_that_was_cut_short_is_finished_for_the_winner(tmp_path, monkeypatch, overlap):
    monkeypatch.setattr(legality, "_SCREENING_SECONDS", 3)
    monkeypatch.setattr(legality, "_SCREENING_SHARE", 0)
    (tmp_path / "late").touch()
    with open_bench(project(tmp_path, overlap), Budget(1000)) as bench:
        changes, assumed = changes_of(bench)
        assert changes.seconds_to_test(assumed) > 0
        (tmp_path / "late").unlink()
        assert changes.unsupported(assumed, {}) == (assumed if overlap else ())


@pytest.mark.parametrize(("given", "holds"), [("a + 32, a + 31", False), ("a, a + 32", True)])
def test_arrays_whose_ranges_meet_are_tested_byte_by_byte(tmp_path, given, holds):
    """The columns of one matrix: halves that lie apart in each row, or that share one."""
    program = PROGRAM.replace("j < 64", "j < 32").replace("63 - j", "31 - j").partition("double a[")[0]
    to, source = (f"(double (*)[64])({it})" for it in given.split(", "))
    program += f"double a[65 * 64];\nint main(void) {{ add(64, {to}, {source}); }}\n"
    write_project(tmp_path, {"a.c": program}, build="gcc -O1 a.c", run="./a.out")
    with open_bench(load_project(tmp_path)) as bench:
        assert bool(changes_of(bench)[1]) == holds


FORTRAN = """\
subroutine {name}(p, q)
real, pointer :: p(:, :), q(:, :)
do i = 1, 64
do j = 1, 64
p(i, j) = q(i, j) + 1
end do
end do
end
"""
MAIN = """\
real, pointer :: p(:, :), q(:, :)
interface
subroutine {}(p, q)
real, pointer :: p(:, :), q(:, :)
end
subroutine {}(p, q)
real, pointer :: p(:, :), q(:, :)
end
end interface
allocate(p(64, 64), q(64, 64), source=1.)
call newer(p, q)
call older(p, q)
print *, p(1, 1)
end
"""


def test_a_copy_that_does_not_compile_costs_only_its_own_changes(tmp_path):
    files = {f"{name}.f90": FORTRAN.format(name=name) for name in ("older", "newer")}
    files["main.f90"] = MAIN.format("older", "newer")
    build = "gfortran -std=f95 -c older.f90 && gfortran newer.f90 main.f90 older.o"
    with open_bench(load_project(write_project(tmp_path, files, build=build, run="./a.out"))) as bench:
        changes, _ = changes_of(bench)
    assert {fact.file for fact in changes.space.facts} == {"newer.f90"}
    assert any(note.startswith("The facts assumed in older.f90 could not") for note in changes.notes)
