"""One output statement for many lines."""

import random

import pytest

from tests.source.rewrites.programs import is_golden, offered

TABLES = """\
subroutine columns(out, n, x, y)
  implicit none
  integer :: out, n, i
  real(8) :: x(n), y(n)
  do i = 1, n
    write(out, '(i6, 2(1x, es15.7))') i, x(i), y(i)
  end do
end subroutine
subroutine picture(n, x)
  implicit none
  integer :: n, i, grey
  real(8) :: x(n)
  do i = n, 1, -1
    grey = nint(255 * x(i))
    if (grey > 9) write(6, 10) 'at', grey, 2 * x(i)
  end do
10 format(a, ' ', i3, f8.3)
end subroutine
program tables
  real(8) :: x(200)
  x = [(abs(sin(1d0 * i)), i = 1, 200)]
  do n = 0, 200, 100
    call columns(6, n, x, -x)
    call picture(n, x)
  end do
end program
"""


def test_patches_and_their_results(tmp_path, monkeypatch):
    found = offered(tmp_path, monkeypatch, {"tables.f90": TABLES}, ["batch"])
    assert is_golden(found.diff(*found.mutations), "batch-f90")
    options = ("-fcheck=bounds",)
    assert found.output(*found.mutations, options=options) == found.output(options=options)


TRAPS = {
    "fine": "write(9, '(2f9.3)') x(i), x(1)",
    "listed": "write(9, *) x(i)",
    "unformatted": "write(9) x(i)",
    "same_line": "write(9, '(f9.3)', advance='no') x(i)",
    "dollar": "write(9, '(f9.3, $)') x(i)",
    "room_left": "write(9, '(10f9.3)') x(i), x(1)",
    "section": "write(9, '(f9.3)') x(1:i)",
    "gathered": "write(9, '(f9.3)') x([1, i])",
    "picked": "write(9, '(f9.3)') x(int(x))",
    "two_parts": "write(9, '(f9.3)') cmplx(x(i), 0)",
    "late_scale": "write(9, '(f9.3, 1p, e9.2)') x(i), x(1)",
    "last_group": "write(9, 7) i, x(i), x(1)",
    "string": "write(text, '(f9.3)') x(i)",
    "variable_format": "write(9, text) x(i)",
    "many_files": "write(10 + i, '(f9.3)') x(i)",
    "two_statements": "write(9, '(f9.3)') x(i); write(9, '(i3)') i",
    "calls": "write(9, '(f9.3)') x(i); call elsewhere()",
    "stops": "write(9, '(f9.3)') x(i); if (x(i) < 0) stop",
    "returns": "write(9, '(f9.3)') x(i); if (x(i) < 0) return",
}


def test_traps(tmp_path, monkeypatch):
    routine = "subroutine {}(n, x, text); real x(n); character(9) text; do i = 1, n; {}; end do"
    routine += "; 7 format(i3, 2(f9.3)); end; "
    text = "".join(routine.format(*it) for it in TRAPS.items()).replace("; ", "\n")
    found = offered(tmp_path, monkeypatch, {"traps.f90": text}, ["batch"])
    assert [it for it in TRAPS if found.in_routine(it)] == ["fine"]


FIELDS = [
    ("i4", "i"),
    ("f8.3,1x", "x(i)"),
    ("2(e11.3,2x)", "x(i), t"),
    ("1p,g12.4", "t"),
    ("/,a", "'b'"),
    ('"<",i0,">"', "i + n"),
    ("f6.2,/", "2 * t"),
    ("2f7.2", "t, x(i)"),
    ("t9,i3", "i"),
]


def generated(seed):
    chance = random.Random(seed)
    pick = chance.choice
    layout, items = (",".join(it) for it in zip(*chance.sample(FIELDS, pick([1, 2, 2])), strict=True))
    head = pick([f"write(6,'({layout})')", f"print '({layout})',", "write(*,9)", "write(unit=iu,fmt=9)"])
    write = f"{head}\n     & {items}"
    others = ["t = t + x(i)", "if (i .eq. 70) exit", "if (mod(i, 7) .eq. 0) cycle", "x(i) = -x(i)"]
    body = [pick(["", "", "if (x(i) .gt. 0)\n     & "]) + write, *chance.sample(others, pick([0, 0, 1, 2]))]
    chance.shuffle(body)
    loop = pick(["do i = 1, n", "do i = n, 1, -1", "do i = 2, n, 3", "do i = 1, 3"])
    lines = [f"subroutine s{seed}(n, x, iu)", "real x(*)", "t = 0.5", loop, *body, "end do"]
    lines += pick([[], ["print *, i"]])
    return "".join(f"      {it}\n" for it in lines) + f"    9 format({layout})\n      end\n"


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(40 * it, marks=pytest.mark.long) for it in range(1, 25))]
)
def test_generated_loops_write_the_same_bytes(tmp_path, monkeypatch, first):
    seeds = range(first, first + 40)
    main = ["real x(130)", "x = [(sin(1.0 * i), i = 1, 130)]", "do m = 0, 2"]
    main += [*(f"call s{it}(64 * m + m / 2, x, 6)" for it in seeds), "end do", "end"]
    text = "".join(map(generated, seeds)) + "".join(f"      {it}\n" for it in main)
    found = offered(tmp_path, monkeypatch, {"lines.f": text}, ["batch"])
    assert len(found.mutations) >= 10
    assert found.output(*found.mutations, options=("-O1",)) == found.output(options=("-O0",))
