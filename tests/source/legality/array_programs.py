"""Seeded Fortran routines made of array statements, sums and scratch arrays, and a driver that compares two."""

import random

HEAD = """\
module shared
  implicit none
#ifdef OTHER
  integer, parameter :: wp = kind(1.0)
  real(wp), parameter :: zero = 0.0_wp, one = 0.3_wp
#else
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: zero = 0.0_wp, one = 1.0_wp
#endif
  type :: state
    real(wp), allocatable :: u(:)
  end type
  real(wp), allocatable :: g(:), h(:)
  real(wp), pointer :: p(:), q(:)
  type(state) :: st
end module
"""

DRIVER = """\
subroutine trial(routine)
  use shared
  implicit none
  interface
    subroutine routine(n, m, a, b, c, e, s)
      import :: wp
      integer, intent(in) :: n, m
      real(wp) :: a(n), b(0:), c(:), e(n, m), s(12)
    end subroutine
  end interface
  integer, parameter :: sizes(8) = [5, 0, 1, 17, 17, 140, 6, 6]
  real(wp), allocatable :: a(:), b(:), c(:), e(:, :), all(:)
  real(wp), allocatable, target, save :: pool(:)
  real(wp) :: s(12)
  integer :: round, n, m, i
  integer(8) :: digest
  integer(4), allocatable :: words(:)
  digest = 0
  do round = 1, size(sizes)
    n = sizes(round)
    m = 2 + round
    if (allocated(g)) deallocate(g, h, st%u, pool)
    allocate(g(-2:n-3), h(n + mod(round, 2)), st%u(2:n+1), pool(2*n + 1))
    a = filled(n, 1); b = filled(n, 2); c = filled(2*n, 3); e = reshape(filled(n*m, 4), [n, m])
    g(:) = filled(n, 5); h(:) = filled(size(h), 6); st%u(:) = filled(n, 7); pool(:) = filled(2*n + 1, 8)
    s = filled(12, 9)
    p => pool(1:n)
    q => pool(merge(2, n + 1, round > 4):merge(n + 1, 2*n, round > 4))
    call routine(n, m, a, b, c(::2), e, s)
    all = [a, b, c, g, h, st%u, pool, s, reshape(e, [n*m]), real(lbound(h, 1), wp)]
    words = transfer(all, [0])
    do i = 1, size(words)
      digest = modulo(digest * 1000003 + words(i), 1000000000039_8)
    end do
  end do
  print *, digest
contains
  function filled(count, k) result(values)
    integer, intent(in) :: count, k
    real(wp) :: values(count)
    values = [(sin(0.7_wp * i * k + round), i = 1, count)]
  end function
end subroutine
"""

_VECTORS = "a", "b", "c", "g", "st%u", "a(:)", "b(0:n-1)", "e(:, 1)", "e(1:n, m)", "h(:n)", "p", "q"
_AWKWARD = "a(n:1:-1)", "g(:)", "c(n:1:-1)"
_LOCALS = {
    "automatic": ("real(wp) :: t(n), u(size(c))", "", ""),
    "from zero": ("real(wp), dimension(0:n-1) :: t, u", "", ""),
    "allocated": ("real(wp), allocatable :: t(:), u(:)", "allocate(t(n), u(-1:n-2))", "deallocate(t, u)"),
    "checked": ("real(wp), allocatable :: t(:), u(:)", "allocate(t(n), u(n), stat=l)\n  s(12) = l", ""),
}


def routine(seed, name):
    chance = random.Random(seed)
    vectors = [*chance.sample(_VECTORS, 4), *chance.sample(_AWKWARD, chance.random() < 0.3)]
    targets, pick = list(vectors), chance.choice

    def value():
        x, y = pick(vectors), pick(vectors)
        scalar = pick(("0.3_wp", "s(1)", "s(2)", "2", "one"))
        return pick(
            (f"{x} * {y}", f"{x} - {scalar} * ({y} + {x})", f"abs({x}) + {y}", f"-{x}", f"max({x}, {y})")
        )

    def total():
        masked = f"sum({value()}, {pick(('', 'mask='))}{pick(vectors)} > 0.3)"
        return pick((f"sum({value()})", masked, f"dot_product({pick(vectors)}, {pick(vectors)})"))

    def statement():
        x, at = pick(targets), chance.randint(1, 4)
        return pick(
            (
                *[f"{x} = {value()}"] * 4,
                f"s({at}) = s({at}) + 0.01_wp * {total()}",
                f"r = 0.1_wp * ({total()} - {total()})",
                f"{x} = {x} * r",
                f"h = {pick(vectors)} + h(:n)" if chance.random() < 0.5 else f"h = 2 * {pick(vectors)}",
                f"where ({value()} > 0.1) {x} = {pick(('0', 'zero', '0.5', pick(vectors)))}",
                f"where ({x} > {pick(vectors)})\n    {x} = {value()}\n    {pick(targets)} = r\n"
                f"  elsewhere ({value()} < 0)\n    {pick(targets)} = {value()}\n  end where",
                "e(2:n, :) = 0.5_wp * e(2:n, :)\n  e(2:n, :) = e(2:n, :) - " + pick(("r", "e(1:n-1, :)")),
                f"do l = 1, m\n    s(l) = s(l) + 0.1_wp * sum(e(:, l) * {pick(vectors)})\n  end do",
                f"do l = 2, m\n    {x} = {x} + 0.1_wp * e(:, l{pick(('', ' - 1'))}) * s(l)\n  end do",
                f"do l = 1, m\n    r = r + sum(e({pick(('1:min(l, n)', ':'))}, l))\n  end do",
                f"k = {pick(('one', '1'))}\n  where ({x} < 0) k = zero\n  s(11) = s(11) + sum(k)",
            )
        )

    declaration, start, end = _LOCALS[pick(list(_LOCALS))]
    lines = [start, "r = 0.25_wp", *(statement() for _ in range(chance.randint(0, 2)))]
    for temporary in "tu":
        lines.append(f"{temporary}{pick(('', '', '(:)'))} = {value()}")
        vectors += [temporary] * 2
    lines += [statement() for _ in range(chance.randint(1, 4))]
    lines += ["s(10) = r", end]
    if start and chance.random() < 0.3:
        lines = ["do round = 1, 2", *lines[:-1], "deallocate(t, u)", "end do"]
    body = "".join(f"  {it}\n" for it in lines if it)
    return f"""\
subroutine {name}(n, m, a, b, c, e, s)
  use shared
  implicit none
  integer, intent(in) :: n, m
  real(wp) :: a(n), b(0:), c(:), e(n, m), s(12)
  {declaration}
  real(wp) :: r, k(n)
  integer :: l, round
{body}end subroutine
"""
