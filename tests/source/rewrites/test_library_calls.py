"""Loops that become calls of a library: MATMUL, and vector versions of mathematical functions."""

import random

import pytest

from tests.source.rewrites.kernels import run
from tests.source.rewrites.programs import is_golden, offered
from tests.source.rewrites.test_arithmetic import TOLERANT

HEADING = """\
subroutine {name}(n, m, l, a, b, c)
  integer :: n, m, l, i, j, k
  real(8) :: a(0:40, 0:40), b(0:40, 0:40), c(0:40, 0:40), s
{body}end subroutine
"""
DRIVER = """\
subroutine trial(product)
  external product
  real(8) :: a(41, 41), b(41, 41), c(41, 41)
  integer :: round, i
  do round = 0, 7
    a = reshape([(mod(i, 7), i = 1, 41 * 41)], [41, 41])
    b = transpose(a) + 1
    c = 2
    call product(33 * ibits(round, 0, 1), 35 * ibits(round, 1, 1), 37 * ibits(round, 2, 1), a, b, c)
    print *, sum(c * reshape([(i, i = 1, 41 * 41)], [41, 41]))
  end do
end subroutine
"""
HEADS = {"i": "do i = 1, n", "j": "do j = 2, m", "k": "do k = 0, l - 1"}


def nest(order, update, before="", after=""):
    x, y, z = (HEADS[it] for it in order)
    lines = [(1, x), (2, y), (3, before), (3, z), (4, update), (3, "end do"), (3, after)]
    return "".join(f"{'  ' * n}{it}\n" for n, it in [*lines, (2, "end do"), (1, "end do")] if it)


def products(tmp_path, monkeypatch, bodies):
    """The entries are small whole numbers, so no order of a sum changes a bit."""
    routines = "".join(HEADING.format(name=name, body=body) for name, body in bodies.items())
    main = "".join(f"external {it}\n" for it in bodies) + "".join(f"call trial({it})\n" for it in bodies)
    files = {"products.f90": f"{routines}{DRIVER}{main}end\n"}
    found = offered(tmp_path, monkeypatch, files, ["matmul"], allowances=TOLERANT)
    assert found.output(*found.mutations, options=("-O0",)) == found.output(options=("-O0",))
    return found


def test_products_become_matmul_and_their_like_do_not(tmp_path, monkeypatch):
    update, in_s = "c(i, j) = c(i, j) + a(i, k) * b(k, j)", "s = s + b(k, j) * a(i, k)"
    bodies = {
        "adds": nest("jki", update),
        "dots": nest("ijk", in_s, "s = 0", "c(i, j) = s"),
        "resets": nest("jik", update, "c(i, j) = 0.0d0"),
        "in_place": nest("jki", "c(i, j) = c(i, j) + mod(c(i, k), 2d0) * b(k, j)"),
        "squares": nest("ijk", "s = s + a(i, k) * b(k, j)", "s = 0", "a(i, j) = s"),
        "kept": nest("ijk", in_s, "s = 0", "c(i, j) = s").replace("  do i", "  s = 0\n  do i")
        + "c(0, 0) = s\n",
        "triangle": nest("ijk", update).replace("l - 1", "i"),
        "transposed": nest("jki", update.replace("a(i, k)", "a(k, i)")),
        "outer_sum": nest("jki", update, "c(k, j) = 0"),
    }
    found = products(tmp_path, monkeypatch, bodies)
    assert [it for it in bodies if found.titles(it)] == ["adds", "dots", "resets"]
    assert is_golden(found.diff(*found.mutations), "matmul")


@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=pytest.mark.long) for it in range(1, 20))])
def test_generated_products(tmp_path, monkeypatch, seed):
    pick = random.Random(seed).choice

    def body():
        target = pick(["c(i, j)", "c(i, j)", "c(j, i)"])
        total, reset = pick([(target, ""), (target, f"{target} = 0"), ("s", "s = 0"), ("s", "s = 1")])
        factors = pick(["a(i, k) * b(k, j)", "b(k, j) * a(i, k)", "a(j, k) * b(k, i)", "a(i, k) * a(k, j)"])
        order = pick(["ijk", "jik"] if reset else ["ijk", "kji", "jki"])
        return nest(order, f"{total} = {total} + {factors}", reset, f"{target} = s" * (total == "s"))

    assert products(tmp_path, monkeypatch, {f"nest_{n}": body() for n in range(12)}).mutations


RATES = """\
#include <math.h>
#include <stdio.h>

double t[64], rate[64];

void rates(int n) {
    for (int i = 0; i < n; i++)
        rate[i] = exp(-1 / t[i]) * log(t[i]);
}

int main(int count, char **words) {
    for (int i = 0; i < 64; i++)
        t[i] = 2 + i;
    rates(62 + count);
    printf("%.12e %.12e\\n", rate[0], rate[62]);
}
"""


@pytest.mark.parametrize("name", ["rates.c", "rates.cpp"])
def test_vector_functions_are_called(tmp_path, monkeypatch, name):
    found = offered(tmp_path, monkeypatch, {name: RATES}, ["vector-functions"], allowances=TOLERANT)
    (change,) = found.mutations
    assert change.reorders
    assert is_golden(found.diff(change), f"vector-functions-{name.partition('.')[2]}")
    assert found.output() == found.output(change)
    if run(tmp_path, "uname", "-m").strip() == "x86_64":
        assert b"_ZGVbN2v_exp" in (tmp_path / "program").read_bytes()


def test_vector_functions_need_a_tolerance_and_no_errno(tmp_path, monkeypatch):
    assert "no tolerance" in offered(tmp_path, monkeypatch, {"r.c": RATES}, ["vector-functions"]).reasons()
    files = {"r.c": "#include <errno.h>\n" + RATES}
    found = offered(tmp_path, monkeypatch, files, ["vector-functions"], allowances=TOLERANT)
    assert (found.mutations, "errno" in found.reasons()) == ([], True)
