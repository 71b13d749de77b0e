"""The changes to Fortran's array statements, scratch arrays and array arguments."""

from functools import cache
from pathlib import Path

import pytest

import hotloop
from hotloop.source.compilation import Compilation
from hotloop.source.emit.files import rewritten_files
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.strategies import array_memory, array_statements, registry
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.rewrites.programs import Offered, is_golden

HERE = Path(__file__).with_name("fortran_arrays")
STRICT = "-fopenmp", "-std=f2008", "-fcheck=bounds"
EXAMPLES = {
    "chain": ("smoothing", "fuse statements in lines 10 to 16 + drop residual and step"),
    "sums": ("smoothing", "fuse statements in lines 25 to 26"),
    "jam": ("smoothing", "unroll statements of l by 4 + fuse statements"),
    "blend": ("smoothing", "where to merge"),
    "count": ("smoothing", "sum to count of mask"),
    "small": ("columns", "small arrays for slope"),
    "keep-allocatable": ("columns", "keep slope allocated"),
    "keep-automatic": ("columns", "keep old allocated"),
    "assumed-shape": ("columns", "assumed shape for row of between"),
    "result": ("columns", "result to argument of tendency"),
}


def findings(*paths, compilation=None, unread=None, **allowances):
    """For the first of the files."""
    sources = read_unbuilt(paths, paths[0].parent)
    program = Program(tuple(Reading(it, compilation) for it in sources), unread or {})
    found = find_mutations(program, paths[0].name, Allowances(**allowances))
    assert not [it for it in found.refused if FAULT in it.reason]
    return found


@pytest.fixture(autouse=True)
def only_these_strategies(monkeypatch):
    for table in (registry.AT_LOOPS, registry.AT_REGIONS, registry.AT_ROUTINES):
        for kind, strategy in list(table.items()):
            if strategy.__module__ not in (array_memory.__name__, array_statements.__name__):
                monkeypatch.delitem(table, kind)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    @cache
    def read(name):
        files, found = {name: (HERE / name).read_text()}, findings(HERE / name)
        program = Offered(tmp_path_factory.mktemp("example"), files, found.mutations, found.refused)
        return program, program.output(options=STRICT)

    return read


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_change_is_its_golden_diff_and_keeps_the_output(example, name):
    file, title = EXAMPLES[name]
    program, expected = example(f"{file}.f90")
    (change,) = (it for it in program.mutations if it.title == title and (name != "blend" or it.line > 30))
    assert not faults_of([change])
    assert change.legality is (Legality.ASSUMED if name == "sums" else Legality.PROVEN)
    assert is_golden(program.diff(change), f"arrays-{name}")
    assert program.output(change, options=STRICT) == expected


def in_module(folder, body, declarations="", prefix="", others="", **options):
    text = f"""\
module m
  implicit none
  real(8), allocatable :: g(:)
  real(8), parameter :: half = 0.5d0
contains
{prefix} subroutine work(n, a, b, e, s)
  integer, intent(in) :: n
  real(8), intent(inout) :: a(n), b(n), e(n, n), s
  integer :: l
  {declarations}
{body}
end subroutine
{others}
end module
"""
    (folder / "m.f90").write_text(text)
    return findings(folder / "m.f90", **options)


def offered(found, kind):
    return [it for it in found.mutations if it.kind == kind and it.legality is not Legality.UNPROVEN]


def reasons(found, kind):
    return " ".join(it.reason for it in found.refused if it.kind == kind)


SCRATCH = "real(8), allocatable :: t(:)"
USED = "t(1) = s\nt(n) = 2\ns = t(1) * t(n)"
ROW = "subroutine f(n, x, y)\ninteger, intent(in) :: n\nreal(8) :: x(n), y\n{}\nend subroutine"
VALUES = """\
function f(x) result(r)
real(8), intent(in) :: x(:)
real(8) :: r(size(x))
r = x(size(x):1:-1){}
end function"""
TRAPS = {
    "a later element": ("fuse-statements", "another writes", "a(2:n) = b(2:n)\nb(2:n) = a(1:n-1) + a(n)"),
    "its own shifted elements": ("fuse-statements", "another writes", "a(2:n) = a(1:n-1)\nb(2:n) = a(2:n)"),
    "a sum that the next needs": ("fuse-statements", "must use s in turn", "s = sum(a)\na = a / s"),
    "a store that the next sums": ("fuse-statements", "must use a in turn", "a(1) = sum(b)\ns = sum(a)"),
    "workshare": (
        *("fuse-statements", "workshare"),
        "!$omp parallel workshare\na = b + 1\nb = a * a\n!$omp end parallel workshare",
    ),
    "a shape that is not known": ("fuse-statements", "may allocate g anew", "g = a(2:n)\nb(2:n) = g"),
    "rows of other lengths": ("jam-statements", None, "do l = 1, n\na(l) = sum(e(1:l, l))\nend do"),
    "a recurrence": ("jam-statements", "must use a in turn", "do l = 1, n\na(l) = sum(e(:, l) * a)\nend do"),
    "a division under its mask": ("blend", "the mask protects", "where (b /= 0) a = a / b"),
    "a shared target": (
        "blend",
        "threads may share",
        "!$omp critical\nwhere (b < 0) a = 0\n!$omp end critical",
    ),
    "another value": ("count", None, "t = 1\nt(1) = half\ns = sum(t)", "real(8) :: t(9)"),
    "a callee's store": ("count", None, "t = 1\ncall other(t)\ns = sum(t)", "real(8) :: t(9)"),
    "a source": ("count", None, "allocate(t(n), source=half)\nt(1) = 1\ns = sum(t)", SCRATCH),
    "a result with a source": (
        *("result-to-argument", "allocate its result", "a = f(n)", "", ""),
        "function f(n)\ninteger n\nreal(8), allocatable :: f(:)\nallocate(f(n), source=half)\nf(1) = 1\nend function",
    ),
    "an inquiry": (
        "small-arrays",
        "stay allocatable",
        f"if (.not. allocated(t)) allocate(t(n))\n{USED}",
        SCRATCH,
    ),
    "a new shape": ("small-arrays", "stay allocatable", f"allocate(t(n))\n{USED}\nt = [a, b]", SCRATCH),
    "handing it over": (
        "small-arrays",
        "stay allocatable",
        f"allocate(t(n))\n{USED}\ncall move_alloc(t, g)",
        SCRATCH,
    ),
    "private copies": (
        *("small-arrays", "threads may each"),
        *(f"allocate(t(n))\n!$omp parallel private(t)\n{USED}\n!$omp end parallel", SCRATCH),
    ),
    "recursion": ("small-arrays", "recursive", USED, "real(8) :: t(n)", "recursive"),
    "a pure routine": ("keep-arrays", "pure", USED, "real(8) :: t(n)", "pure"),
    "a declaration that asks": ("keep-arrays", "other declarations", USED, "real(8) :: t(n), u(size(t))"),
    "a status that asks": (
        *("keep-arrays", "stat="),
        *(f"allocate(t(n))\n{USED}\ndeallocate(t)\ndeallocate(t, stat=l)", SCRATCH),
    ),
    "a first element": (
        *("assumed-shape", "something else", "call f(n, e(1, :), s)\ncall f(n, e(1, 2), s)"),
        *("", "", ROW.format("y = x(2)")),
    ),
    "a longer row": (
        *("assumed-shape", "more elements", "call f(n - 1, e(1, :), s)"),
        *("", "", ROW.format("y = sum(x)")),
    ),
    "a copy that matters": (
        *("assumed-shape", "rely on the copy", "call f(n, e(1, :), e(1, 2))"),
        *("", "", ROW.format("y = 0\ny = x(2)")),
    ),
    "a sequence passed on": (
        *("assumed-shape", "may go on from there", "call f(n, e(1, :), s)"),
        *("", "", ROW.format("call daxpy(n, y, x(1))")),
    ),
    "a procedure as an argument": (
        *("assumed-shape", "has not read a call", "call f(n, e(1, :), s)\ncall solve(f)"),
        *("", "", ROW.format("y = x(2)")),
    ),
    "its own argument": ("result-to-argument", "may use a while", "a = f(a)", "", "", VALUES.format("")),
    "a target that it reads": (
        *("result-to-argument", "may use g while", "g(:) = f(a)"),
        *("", "", VALUES.format(" + g")),
    ),
    "a call in an expression": (
        *("result-to-argument", "not the whole value", "a = f(b)\nb = 2 * f(a)"),
        *("", "", VALUES.format("")),
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_refused(tmp_path, name):
    kind, why, *code = TRAPS[name]
    found = in_module(tmp_path, *code)
    assert not offered(found, kind)
    assert why is None or why in reasons(found, kind)


def test_a_row_of_the_declared_length_may_be_used_whole(tmp_path):
    found = in_module(tmp_path, "call f(n, e(1, :), s)", others=ROW.format("y = sum(x)"))
    assert offered(found, "assumed-shape")


def test_a_caller_in_a_file_that_was_not_read_keeps_an_interface(tmp_path):
    unread = {"cold.f90": b"use m\ncall f(4, x(1, 1), y)\nend\n"}
    found = in_module(tmp_path, "call f(n, e(1, :), s)", others=ROW.format("y = x(2)"), unread=unread)
    assert "cold.f90:2" in reasons(found, "assumed-shape")


def test_a_caller_that_the_build_leaves_out_keeps_an_interface(tmp_path):
    (tmp_path / "columns.f90").write_text((HERE / "columns.f90").read_text())
    (tmp_path / "extra.f90").write_text("use columns\nprint *, 2 * tendency([1d0], 1d0)\nend\n")
    (tmp_path / "hotloop.yaml").write_text("build: gfortran columns.f90 -o app\nrun: ./app\n")
    found = hotloop.mutations(tmp_path)
    assert "assumed-shape" in {it.kind for it in found.mutations}
    assert "extra.f90:2" in reasons(found, "result-to-argument")


def test_a_pure_routine_keeps_an_array_for_the_length_of_a_loop(tmp_path):
    body = f"do l = 1, n\nallocate(t(n))\n{USED}\ndeallocate(t)\nend do"
    (change,) = offered(in_module(tmp_path, body, SCRATCH, "pure"), "keep-arrays")
    assert not any(b"save" in it.text for it in change.edits)


def test_an_array_that_is_read_later_stays_an_array(tmp_path):
    (change,) = offered(
        in_module(tmp_path, "t = a + b\na = t * t\ns = t(1)", "real(8) :: t(n)"), "fuse-statements"
    )
    assert change.verbs == ("fuse statements",)
    assert any(b"t(i) = a(i) + b(i)" in it.text for it in change.edits)


def test_a_dropped_array_leaves_no_trace_in_a_stride(tmp_path):
    (change,) = offered(in_module(tmp_path, "t = a(n:1:-1) * b\nb = t * t", SCRATCH), "fuse-statements")
    assert change.verbs == ("fuse statements", "drop")
    assert not any(b"lbound" in it.text for it in change.edits)


def test_a_library_without_openmp_saves_nothing(tmp_path):
    serial = Compilation(tmp_path, tmp_path, "gfortran", (), (), None)
    found = in_module(tmp_path, USED, "real(8) :: t(n)", compilation=serial)
    assert "threads may call it" in reasons(found, "keep-arrays")
    assert offered(found, "small-arrays")


@pytest.mark.parametrize("kind", ["keep-arrays", "small-arrays"])
def test_an_automatic_array_that_an_option_zeroes_stays_automatic(tmp_path, kind):
    zeroing = Compilation(tmp_path, tmp_path, "gfortran", ("-fopenmp", "-finit-local-zero"), (), None)
    found = in_module(tmp_path, "t(1) = t(1) + s\ns = t(1)", "real(8) :: t(n)", compilation=zeroing)
    assert not offered(found, kind)
    assert "-finit-local-zero" in reasons(found, kind)


@pytest.mark.parametrize("precision", ["1.0", "1d0"])
def test_a_sum_of_mixed_kinds_is_added_in_the_widest(tmp_path, precision):
    text = """\
program energy
  implicit none
  integer, parameter :: wp = kind(1d0)
  real(wp) :: v(99), kinetic, momentum
  real :: m(99)
  integer :: i
  do i = 1, 99
    v(i) = 1.0 / i
    m(i) = 0.1 * i
  end do
  kinetic = sum(0.5d0 * v**2)
  momentum = sum(m * v)
  print '(2es30.20)', kinetic, momentum
end program
"""
    (tmp_path / "a.f90").write_text(text)
    (change,) = offered(findings(tmp_path / "a.f90"), "fuse-statements")
    assert not faults_of([change])
    ((old, new),) = rewritten_files(change.files).values()
    built = (it.decode().replace("wp = kind(1d0)", f"wp = kind({precision})") for it in (old, new))
    assert len({Offered(tmp_path, {"a.f90": it}, [], []).output(options=STRICT) for it in built}) == 1


def test_an_array_that_is_used_again_gets_its_source_again(tmp_path):
    text = """\
module m
  implicit none
  real(8), parameter :: zero = 0
contains
  subroutine binned(n, x)
    integer, intent(in) :: n
    real(8), intent(in) :: x
    real(8), allocatable :: bins(:), ends(:, :), asked(:), ones(:)
    integer, allocatable :: hits(:)
    integer :: i, status
    allocate(bins(0:n), ends(2, n), source=-0.5d0)
    allocate(hits(n), source=0, stat=status)
    allocate(asked(n), source=zero)
    allocate(ones(n), source=x)
    do i = 1, n, 2
      bins(i) = bins(i) + ends(2, i) * x
      ends(2, i) = asked(i)
      hits(i) = hits(i) + 1
      asked(i) = 3
      ones(i) = 1
    end do
    print *, sum(bins), sum(hits), status, lbound(bins)
    block
      real(8) :: total
      total = sum(ones)
      print *, total
    end block
  end subroutine
end module
program main
  use m
  integer :: i, sizes(6) = [3, 3, 0, 200, 200, 3]
  do i = 1, 6
    call binned(sizes(i), 0.25d0 * i)
  end do
end program
"""
    (tmp_path / "a.f90").write_text(text)
    changes = findings(tmp_path / "a.f90").mutations
    assert {it.kind for it in changes} == {"keep-arrays", "small-arrays"}
    assert not faults_of(changes)
    program = Offered(tmp_path, {"a.f90": text}, changes, [])
    expected = program.output(options=STRICT)
    for change in changes:
        assert "bins(0:n) = -0.5d0" in program.diff(change)
        assert program.output(change, options=STRICT) == expected


def test_another_compilers_sums_need_a_tolerance(tmp_path):
    flang, body = Compilation(tmp_path, tmp_path, "flang-new", (), (), None), "s = sum(a) + sum(b)"
    assert "another order" in reasons(in_module(tmp_path, body, compilation=flang), "fuse-statements")
    (change,) = offered(in_module(tmp_path, body, compilation=flang, reorder=True), "fuse-statements")
    assert change.reorders


def test_fixed_form_with_crlf(tmp_path):
    lines = """\
      SUBROUTINE STEP(N, A, B)
      INTEGER N
      DOUBLE PRECISION A(N), B(N),
     &   T(N), UNUSED
      T = A * B
     &   + 1
      A = T * T - B
      END
      PROGRAM MAIN
      DOUBLE PRECISION A(3), B(3)
      DATA A, B /1, 2, 3, 4, 5, 6/
      CALL STEP(3, A, B)
      PRINT *, A
      END
"""
    files = {"old.f": lines.replace("\n", "\r\n")}
    (tmp_path / "old.f").write_bytes(files["old.f"].encode())
    changes = findings(tmp_path / "old.f").mutations
    assert {"fuse-statements", "keep-arrays", "small-arrays"} == {it.kind for it in changes}
    assert not faults_of(changes)
    program = Offered(tmp_path, files, changes, [])
    expected = program.output(options=STRICT)
    for change in changes:
        ((_, new),) = rewritten_files(change.files).values()
        assert new.count(b"\n") == new.count(b"\r\n")
        assert program.output(change, options=STRICT) == expected
