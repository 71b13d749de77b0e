"""Rarer statements of the standards and of vendors: each is read, and the loop around it is counted."""

import pytest

from tests.surveying.projects import fortran_project

STATEMENTS = [
    ("", "block\nreal(8) :: k\nk = k * 2\nend block", 1),
    ("", "outer: block\nif (i > 1) exit outer\nend block outer", 0),
    ("", "associate (k => a(i), m => a(1:i))\nx = k * m(1)\nend associate", 1),
    ("", "associate (k => i + x)\nj = k * 2\nend associate", 1),
    ("class(*) u", "select type (u)\ntype is (double precision)\nu = u * 2\nclass default\nend select", 1),
    ("real u(..)", "select rank (u)\nrank (1)\nu(i) = u(i) * 2\nrank (*)\nrank default\nend select", 1),
    ("type(real(8)) k\ntype(integer) y", "k = k * 2; y = y * 2", 1),
    ("real u(9)[2, *]", "u(i)[1, 2] = u(i)[i, 1] * 2\nsync all\nsync images (*)", 1),
    ("", "critical\nx = x + 1\nend critical", 1),
    ("", "change team (t, u[*] => v)\nx = x + 1\nend team (stat=k)", 1),
    ("", "event post (e[1])\nlock (l[1])\nunlock (l[1])\nfail image\nerror stop 1, quiet=.true.", 0),
    ("type(t) u[*]", "call u[1]%go(x * 2)", 0),
    ("", "do concurrent (integer :: j = 1:9, a(j) > 0) local(y) shared(a)\ny = a(j) * 2\nend do", 1),
    ("", "a = [(x * j, integer :: j = 1, 9)]", 1),
    ("", "a(::2) = [real(8) :: 1, 2, 3, 4, 5] * x", 1),
    ("f(y) = y * y", "x = f(x) * 2", 1),
    ("", "if (x - 1) 10, 20, 10\n10 assign 20 to k\ngo to k, (20)\n20 go to (10, 20), k", 1),
    ("", "k = iand(k, z'ff') + int(b\"01\") + '1F'x + '17'O", 0),
    ("", "k = %loc(a); call t(%val(k), %ref(a), 3habc, *10)\n10 continue", 0),
    ("structure /p/\nreal w\nend structure\nrecord /p/ r(9)", "r(i).w = r(i).w * 2\ntype *, x", 1),
    ("pointer (p, k(9))\nreal k\nbyte b\nautomatic b", "k(i) = k(i) * 2", 1),
    ("complex z", "x = z%re * z%im", 1),
    ("character(9) c", "c(i:i) = 'it''s'(i:i) // c_char_'!'", 0),
    ("", "where (a > 0)\na = a * 2\nelse where (a < 0)\na = 0\nend where", 1),
]


@pytest.mark.parametrize(("declarations", "body", "flops"), STATEMENTS)
def test_a_statement_is_read_and_counted(tmp_path, declarations, body, flops):
    text = f"subroutine s(a, u)\nreal a(9)\n{declarations}\nentry e(a)\ndo i = 1, 9\n{body}\nend do\nend\n"
    project = fortran_project(tmp_path, {"s.f90": text})
    loop = next(project.loops)
    assert list(project.diagnostics) == []
    assert (loop.function, loop.end_line, loop.metrics.FOP) == ("s", text.count("\n") - 1, flops)


@pytest.mark.parametrize(
    ("line", "family"),
    [
        ("!pgi$l novector", "pgi"),
        ("CSMP$ PARALLEL DO", "smp"),
        ("*IBM*UNROLL(2)", "ibm"),
        ("!OCL SIMD", "ocl"),
    ],
)
def test_vendors_directives_stay_with_their_loops(tmp_path, line, family):
    text = f"@PROCESS OPT(3)\n      subroutine s\n{line}\n      do i = 1, 9\n      end do\n      end\n"
    project = fortran_project(tmp_path, {"s.f": text})
    (loop,) = project.loops
    assert list(project.diagnostics) == []
    assert [directive.family for directive in loop.directives] == [family]
