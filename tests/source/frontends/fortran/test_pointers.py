"""Loops over Fortran pointers: what is proven, what is assumed, and what the patch tests."""

import os
import subprocess
import textwrap

import pytest

from hotloop.source.legality.verdicts import Legality
from tests.source.rewrites.kernels import kernel_in

TYPES = """\
type field
real, pointer :: u(:), v(:)
real, allocatable :: own(:)
real :: dt
end type
"""


@pytest.mark.parametrize(
    ("declarations", "body", "legality"),
    [
        ("real, pointer :: p(:), q(:)", "p(i) = q(i)", "assumed"),
        ("real, pointer :: p(:)\nreal :: q(9), s", "p(i) = s * q(i + 1)", "proven"),
        ("real, pointer :: p(:)\nreal, save :: w(9)", "p(i) = w(i + 1)", "assumed"),
        ("real, pointer :: p(:)\nreal, allocatable :: w(:)", "w(i) = p(i + 1)", "assumed"),
        ("real, pointer :: p(:)\nreal, target :: w(9)", "p(i) = w(i)", "assumed"),
        ("real, pointer :: p(:)\nreal w(9)\ntarget w", "p(i) = w(i)", "assumed"),
        ("real, pointer :: p(:)\nreal, target :: s", "p(i) = s", "assumed"),
        ("real, pointer :: p(:)\nreal, target :: q(0:)", "p(i) = q(i)", "assumed"),
        ("real, pointer :: p(:)\nreal, target :: q(*)", "p(i) = q(i)", "assumed"),
        ("real, pointer :: p(:)\nreal, target :: q(1)", "p(i) = q(i)", "assumed"),
        ("real, pointer :: p(:)\nreal w(9)\npointer (at, w)", "p(i) = w(i)", "unproven"),
        ("real, pointer :: p(:), q(:), r(:)", "r => q\np(i) = r(i)", "unproven"),
        ("real, pointer :: p(:), loc(:)", "p(i) = loc(i)", "refused"),
        (TYPES + "type(field) :: p", "p%u(i) = p%dt", "proven"),
        (TYPES + "type(field) :: p", "p%u(i) = p%v(i)", "assumed"),
        (TYPES + "type(field) :: p", "p%u(i) = p%own(i)", "assumed"),
        (TYPES + "type(field) :: p, q", "p%u(i) = q%own(i)", "proven"),
        (TYPES + "type(field), pointer :: p, q", "p%own(i) = q%own(i)", "assumed"),
        ("real, pointer :: p(:)\nreal, pointer, optional :: q(:)", "if (k > 3) p(i) = q(i)", "unproven"),
        (TYPES + "type(field) :: p(:)", "p(k)%u(i) = p(2)%v(i)", "assumed"),
        (TYPES + "type(field) :: p(:)\nreal, pointer :: q(:)", "q(i) = p(i)%v(1)", "unproven"),
        (TYPES + "type(field) :: p(:)\nreal, pointer :: q(:)", "k = 2\nq(i) = p(k)%v(i)", "assumed"),
    ],
)
def test_a_pointer_may_overlap_any_array_but_a_separate_argument(tmp_path, declarations, body, legality):
    text = f"subroutine f(p, q)\n{declarations}\ndo i = 1, 8\n{body}\nend do\nend\n"
    assert kernel_in(tmp_path / "kernel.f90", text, declarations.count("\n") + 3).legality("simd") == legality


PROGRAM = """\
program main
implicit none
type state
real(8), pointer :: old(:, :)
end type
type(state) :: s
real(8), pointer :: new(:, :)
real(8), target :: pool(8, 16)
character :: layout
integer :: i, j, round
call get_command_argument(1, layout)
pool = reshape([(i, i = 1, 128)], [8, 16])
do round = 1, 2
new => pool(:, 1:8)
s%old => pool(:, 9:16)
if (layout == 'r') s%old => pool(8:1:-1, 16:9:-1)
if (layout == 's') s%old => pool(:, 1:8)
if (layout == 'o') s%old => pool(8:1:-1, 15:8:-1)
if (layout == 'l' .and. round == 2) s%old => pool(:, 8:15)
{directive}
rows: do i = 1, 8
do j = 1, 8
new(i, j) = s % old(j, i) + 1
end do
end do rows
{ending}
end do
print *, sum(pool)
end
"""
DIRECTIVES = {
    "serial": ("", ""),
    "threads": ("!$omp parallel default(none) shared(new, s) private(i, j)\n!$omp do", "!$omp end parallel"),
}


def built(folder, name, text, compiler, *options):
    (folder / name).write_bytes(text)
    subprocess.run([compiler, "-O2", "-fopenmp", *options, name, "-o", f"{name}.x"], cwd=folder, check=True)

    def run(layout):
        env = os.environ | {"OMP_NUM_THREADS": "1"}
        return subprocess.check_output([f"./{name}.x", layout], cwd=folder, env=env)

    return run


@pytest.mark.parametrize(
    ("compiler", "options", "suffix", "threads"),
    [
        ("gfortran", ("-fcheck=all",), ".f90", "serial"),
        ("gfortran", (), ".F90", "threads"),
        ("gfortran", ("-ffixed-line-length-132",), ".f", "serial"),
        ("flang-new-19", (), ".f90", "serial"),
    ],
)
def test_the_patch_tests_whether_the_arrays_lie_apart(tmp_path, compiler, options, suffix, threads):
    directive, ending = DIRECTIVES[threads]
    text = PROGRAM.format(directive=directive, ending=ending)
    text = textwrap.indent(text, " " * 6 * (suffix == ".f"))
    kernel = kernel_in(tmp_path / f"a b{suffix}", text.replace("\n", "\r\n") if suffix == ".F90" else text)
    change = kernel.titled("interchange to j, i")
    assert change.assumptions == ("new does not overlap s.old",)
    changed = built(tmp_path, f"changed{suffix}", kernel.after(change).encode(), compiler, *options)
    original = built(tmp_path, f"original{suffix}", kernel.source.text, compiler, *options)
    for layout in "arsol":
        assert original(layout) == changed(layout)


SETTING = """\
module data
type field
real, pointer :: u(:) => null()
end type
type(field), pointer :: g => null()
type(field) :: x(2)
real, pointer :: p(:), q(:)
real, target :: w(9), o(9)
real :: v(9)
integer :: n = 8, m = 0
contains
subroutine keep(array)
real, target :: array(:)
q => array
end subroutine
end module
use data
use iso_c_binding
w = [(i, i = 1, 9)]; o = 2 * w; v = 3 * w
p => w
{setup}
{loops}
print *, w, o, v
end
"""


def require_the_same_output(folder, setup, loops, kind):
    kernel = kernel_in(folder / "main.f90", SETTING.format(setup=setup, loops=loops))
    (change,) = (
        it for it in kernel.findings.mutations if it.kind == kind and it.legality is Legality.ASSUMED
    )
    texts = {"original.f90": kernel.source.text, "changed.f90": kernel.after(change).encode()}
    original, changed = (
        built(folder, name, text, "gfortran", "-fcheck=all")("") for name, text in texts.items()
    )
    assert original == changed


@pytest.mark.parametrize(
    ("setup", "body"),
    [("n = 0", "p(i) = g%u(i)"), ("", "p(i) = v(i + 1)"), ("call keep(v)", "q(i + 1) = v(i)")],
)
def test_the_patch_follows_only_pointers_that_lead_somewhere(tmp_path, setup, body):
    require_the_same_output(tmp_path, setup, f"do i = 1, n\n{body}\nend do", "simd")


@pytest.mark.parametrize("second", ["o", "w"])
def test_a_fusion_has_the_arrays_of_both_loops_tested(tmp_path, second):
    loops = "do i = 1, 8\np(i) = 5 * x(1)%u(i)\nend do\ndo i = 1, 8\nv(i) = x(2)%u(i + 1)\nend do"
    require_the_same_output(tmp_path, f"x(1)%u => o; x(2)%u => {second}", loops, "fuse")
