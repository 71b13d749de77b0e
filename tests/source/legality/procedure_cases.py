"""Fortran procedures that take sections, return arrays and flush, and nests that must first be spelled plainly."""

from itertools import chain

from tests.source.legality.families import Family, in_turn, shapes_for

LIBRARY = """\
module shared
  implicit none
  real(8), allocatable, target :: g(:, :)
  real(8), allocatable :: h(:)
  real(8), pointer :: view(:)
  real(8) :: kept, fixed(9) = [3, 1, 4, 1, 5, 9, 2, 6, 5]
  integer :: unit = 11
contains
  function blend(x, y) result(z)
    real(8), intent(in) :: x, y
    real(8) :: z, t
    t = x / 2
    if (t > y) t = y
    z = t + x
  end function
  subroutine exchange(x, y)
    real(8) :: x, y, t
    t = x
    x = y + 1
    y = t
  end subroutine
  integer function on_disk()
    integer :: found(13)
    call stat('11.txt', found)
    on_disk = found(8)
  end function
end module
"""
_DRIVER = """\
program trials
  character(8) :: first
  call get_command_argument(1, first)
  read (first, *) skipped
CALLS
end program
subroutine trial(entry)
  use shared
  implicit none
  external entry
  integer, parameter :: sizes(2, 5) = reshape([0, 3, 3, 0, 1, 1, 4, 4, 7, 5], [2, 5])
  real(8) :: e(9, 9), a(9)
  integer(8) :: digest
  integer :: round, i, found(13)
  integer, allocatable :: words(:)
  character(200) :: line
  open (11, file='11.txt', status='replace')
  open (12, file='12.txt', status='replace')
  digest = 0
  do round = 0, 9
    if (allocated(g)) deallocate(g, h)
    allocate(g(9, 9), h(0:3 + round / 5))
    e = reshape([(1d0 / i, i = 1, 81)], [9, 9])
    g(:, :) = 2 * transpose(e)
    h(:) = e(1:size(h), 2)
    a = e(3, :)
    kept = 1
    unit = 11
    view => g(2 + round / 5, :)
    call entry(sizes(1, mod(round, 5) + 1), sizes(2, mod(round, 5) + 1), e, a)
    call stat('12.txt', found)
    words = [transfer([e, a, g, h, kept], [0]), lbound(h), on_disk(), found(8)]
    do i = 1, size(words)
      digest = modulo(digest * 1000003 + words(i), 1000000000039_8)
    end do
  end do
  rewind (11)
  do
    read (11, '(a)', iostat=round) line
    if (round /= 0) exit
    do i = 1, len_trim(line) + 1
      digest = modulo(digest * 1000003 + ichar(line(i:i)), 1000000000039_8)
    end do
  end do
  close (11)
  close (12)
  print *, digest
  flush (6)
end subroutine
"""


def sections(pick, turn):
    """Some calls break the rules of aliasing, and work only because the section is copied."""
    low = pick(("1", "1", "0"))
    high = "n" if low == "1" else "n - 1"
    each = f"do i = {low}, {high}\n"
    harmless = (
        f"{each}row(i) = row(i) * 2 + other(i + 1 - {low})\nend do",
        f"row({low}:{high}) = 2 * row({low}:{high})\nkept = kept + sum(row({low}:{high}))",
        f"if (n < 2) return\nrow({low}) = 5",
    )
    whole = pick(("sum(row)", "size(row)", "sum(row(2:))", "ubound(row, 1)"))
    any_row = pick(("e(2, 1:n)", "e(2, :)", "g(2, 1:n)", "e(2, n:1:-1)", "view(1:n)"))
    rest = pick((f"row({low} + 1)", f"row({low} + 1:{high})"))
    use, row, other = in_turn(
        (
            (pick(harmless), any_row, "a"),
            (f"kept = kept + {whole}", "e(2, :)", "a"),
            (f"{each}{pick(('g(2, 2)', 'view(2)'))} = i\nkept = kept + row(i)\nend do", "g(2, 1:n)", "a"),
            (f"{each}row(i) = row(i) + 1\nend do\nkept = kept + other(2)", "e(2, 1:n)", "e(:, 2)"),
            (f"kept = kept + {whole}", "e(2, 1:n)", "a"),
            (f"{harmless[0]}\nif (n > 1) call part_@(n - 1, {rest}, other)", any_row, "a"),
            ("kept = kept + size(work)", "e(2, :)", "a"),
        ),
        turn,
    )
    procedure = [
        "recursive " * ("call" in use) + "subroutine part_@(n, row, other)",
        "integer :: n, i",
        f"real(8) :: row({low}:{high}), other(9)" + ", work(size(row))" * ("work" in use),
        use,
        pick(("", *harmless)),
        "end subroutine",
    ]
    second = f"call part_@(m, {pick(('a', 'e', 'e(2, 2)'))}, g(:, 5))"
    return procedure, [f"call part_@(n, {row}, {other})", second * (turn > 3 and pick((0, 0, 1)))]


def results(pick, turn):
    shape = pick(("(n)", "(size(x))", "(0:n - 1)", "(:)"))
    each = "do i = 1, n\n" + ("r(i - 1)" if "0" in shape else "r(i)")
    harmless = "r = r * x\nr = r + 1", "if (n > 3) return\nr = -r", "kept = kept + 1"
    any_target = pick(("a(1:n)", "e(2, 1:n)", "g(2, 1:n)", "h", "a(n:1:-1)"))
    use, target, argument = in_turn(
        (
            (pick(harmless), any_target, "fixed(1:n)"),
            (f"{each} = x(n + 1 - i)\nend do", "a(1:n)", "a(1:n)"),
            (f"{each} = {pick(('size(work)', 'length'))}\nend do", "h", "fixed(1:n)"),
            (f"{each} = {pick(('g(1, 1)', 'view(1)'))} + i\nend do", "g(1:n, 1)", "fixed(1:n)"),
            (pick(harmless), "h", "fixed(1:n)"),
            (f"{each} = size(h)\nend do", "h", "fixed(1:n)"),
            (pick(harmless), f"{pick(('where (e(1:n, 1) < 0.4)', 'if (m > 0)'))} a(1:n)", "fixed(1:n)"),
            (pick(harmless), "if (m > 0) h", "a(1:n)"),
            (pick(harmless), "view(1:n)", "g(1:n, 1)"),
        ),
        turn,
    )
    procedure = [
        "function made_@(n, x) result(r)",
        "integer :: n, i, length",
        "real(8), intent(in) :: x(:)",
        f"real(8){', allocatable' * (shape == '(:)')} :: r{shape}",
        "real(8) :: work(size(h))\nlength = size(work)" * ("work" in use or "length" in use),
        pick(("allocate(r(n))\nr = 1", "r = 2 * x")) if shape == "(:)" else "r = 1",
        use,
        "end function",
    ]
    return procedure, [f"{target} = made_@(n, {argument})"]


def output(pick, turn):
    unit = pick(("11", "unit", "u"))
    writer = [
        "subroutine record_@(to, i)",
        "integer :: to, i",
        "write (to, *) i",
        "flush (to)",
        "end subroutine",
    ]
    call = f"call record_@({unit}, i)"
    line = pick(
        (
            f"write ({unit}, *) i\nflush ({unit})",
            f"write (fmt='(i3)', unit={unit}) i\ncall flush({unit})",
            call,
        )
    )
    body, later = in_turn(
        (
            (line, ""),
            (f"{line}\nkept = kept + on_disk()", ""),
            (call, f"call {pick(('renamed', 'record'))}_@(12, 0)"),
            (f"{line}\nif (i == 2) {pick(('return', 'exit'))}", ""),
            (f"{line}\nu = 12; unit = 12", ""),
        ),
        turn,
    )
    return writer, [
        "u = 11",
        f"write ({unit}, *)\nflush ({unit})" * pick((0, 1)),
        "do i = 1, n",
        body,
        "end do",
        later,
    ]


def nests(pick, turn):
    read = pick(("g(i, j)", "g(i, j)", "e(i + 1, j)", "e(i, j + 1)", "e(j, i)", "view(j)"))
    between = "do i = 1, n\nu = i + 1\nt = {}\ndo j = 1, m\ne(i, j) = g(u, j) * t\nend do\nend do".format
    operand = pick(("a(i)", "t", "e(i + 1, 1)"))
    shapes = (
        between(pick(("a(i)", "view(i)"))),
        between("e(i, 1)") + pick(("", "\nkept = t")),
        f"forall (i = 1:n, j = 1:m) e(i, j) = {read} + 1",
        f"do i = 1, n\ne(i, 1:m) = 2 * {pick(('g(i, 1:m)', 'e(i + 1, 1:m)', 'e(i, 2:m + 1)'))}\nend do",
        "do concurrent (i = 1:n, j = 1:m)\ne(i, j) = e(i, j) + g(i, j)\nend do",
        f"do i = 1, n\na(i) = blend({operand}, e(i, 2))\nend do",
        f"do i = 1, n\ncall exchange(e(i, 1), {operand})\nend do\nkept = t",
        "do i = 1, n\nt = a(i) / g(i, 2) + g(i, 3) / g(i, 4)\nt = exp(-t)\nkept = kept / 3 + t\nend do",
    )
    return [], ["u = 0", "t = 1", in_turn(shapes, turn)]


def case(seed):
    return text_of(shapes_for(seed, (sections, results, output, nests)))


def text_of(made):
    """Each shape has made some procedures and some statements."""
    procedure, statements = (list(chain(*it)) for it in zip(*made, strict=True))
    renames = "use module_@, only: renamed_@ => record_@" * any("renamed" in it for it in statements)
    lines = [
        *("module module_@", "use shared", "implicit none", "contains", *procedure, "end module"),
        *("subroutine run_@(n, m, e, a)", "use shared", "use module_@", renames),
        "use module_@, only: record_@" * bool(renames),
        *(
            "implicit none",
            "integer :: n, m, i, j, u",
            "real(8) :: e(9, 9), a(9), stretch(9), t",
            *statements,
        ),
        "end subroutine",
    ]
    return "".join(f"  {line}\n" for it in lines for line in it.splitlines())


def _driver(entries):
    lines = [f"  external {it}" for it in entries]
    calls = "".join(f"  if (skipped <= {n}) call trial({it})\n" for n, it in enumerate(entries))
    return _DRIVER.replace("CALLS\n", calls).replace("trials\n", "trials\n" + "\n".join([*lines, ""]), 1)


PROCEDURES = Family(
    ".f90",
    "",
    case,
    _driver,
    (
        *("assumed-shape", "result-to-argument", "flush", "sink", "scalarise", "uncollapse"),
        *("fuse-statements", "keep-arrays", "small-arrays", "simd"),
    ),
    (("gfortran",), ("gfortran", "-O1", "-ftree-vectorize")),
    LIBRARY,
)
