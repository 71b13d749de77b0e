"""Names are resolved across files, in whatever order the files come."""

from tests.surveying.projects import callees, fortran_project


def test_use_brings_arrays_kinds_and_types_under_their_new_names(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "a.f90": """
                subroutine s(g)
                  use grids, only: rho => density, grid, shape_of => weight
                  type(grid) :: g
                  do i = 1, 9
                    rho(i) = g%cells(i)%mass * shape_of(i)
                  end do
                end
            """,
            "b.f90": """
                module grids
                  use kinds
                  real(wp) :: density(9)
                  type cell
                    real(kind(1.0)) :: mass
                  end type
                  type grid
                    type(cell), allocatable :: cells(:)
                  end type
                contains
                  real(wp) function weight(i)
                  end function
                end module
            """,
            "c.f90": "module kinds\n integer, parameter :: wp = selected_real_kind(p=30)\nend",
        },
    )
    (loop,) = project.loops
    assert (loop.metrics.FOP, loop.metrics.AR[0], loop.features.bytes[0]) == (1, 3, 2 * 16 + 4)
    assert callees(project, "s") == {"shape_of": ["b.f90:weight"]}
    assert ("density", "real(16)", 1, "b.f90", 3) in project.files[0].details().definitions


def test_private_and_renamed_names_stay_hidden(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "m.f90": "module m\n private\n real a(9), b(9), c(9)\n public b, c\nend",
            "s.f90": "subroutine s\n use m, d => c\n do i = 1, 9\n x = a(i) + b(i) + c(i) + d(i)\n end do\nend",
        },
    )
    assert list(callees(project, "s")) == ["a", "c"]


def test_includes_common_and_implicit_rules_combine(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "src/s.f": "      SUBROUTINE S\n      IMPLICIT REAL*8 (A-H)\n      INCLUDE 'TOTAL'\n"
            "      SQ(X) = X * X\n      DO 1 I = 1, N\n    1 A(I) = SQ(Z(I)) + K(I)\n      END\n",
            "include/TOTAL": "      include 'SIZE'\n      COMMON /ONE/ A(N), Z(N/2) /TWO/ K(N)\n",
            "include/SIZE": "      PARAMETER (N = 4 * 5)\n",
        },
    )
    (loop,) = project.loops
    assert (loop.features.trips, loop.features.bytes[0], loop.metrics.AR[0]) == (20, 2 * 8 + 4 + 4, 4)


def test_calls_reach_generic_bound_internal_and_separate_procedures(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "main.f90": """
                program p
                  use m
                  type(t) :: x
                  call solve(1)
                  call x%step()
                  call init
                  call later
                  call second
                  call blas
                contains
                  subroutine init
                  end subroutine
                end
            """,
            "m.f90": """
                module m
                  type t
                  contains
                    procedure :: step => advance
                  end type
                  interface solve
                    module procedure one, two
                  end interface
                  interface
                    module subroutine later
                    end subroutine
                  end interface
                contains
                  subroutine one(i); end subroutine
                  subroutine two(x); end subroutine
                  subroutine advance(x); end subroutine
                end module
            """,
            "other.f90": """
                submodule (m) body
                contains
                  module procedure later
                  end procedure
                end submodule
                subroutine init
                  entry second
                end
            """,
        },
    )
    assert callees(project, "p") == {
        "solve": ["m.f90:one", "m.f90:two"],
        "step": ["m.f90:advance"],
        "init": ["main.f90:init"],
        "later": ["other.f90:later"],
        "second": ["other.f90:init"],
        "blas": [],
    }


def test_the_nearest_of_several_definitions_is_called(tmp_path):
    rhs = "subroutine rhs\nend"
    project = fortran_project(
        tmp_path, {"bt/rhs.f90": rhs, "sp/rhs.f90": rhs, "sp/sp.f90": "program sp\ncall rhs\nend"}
    )
    assert callees(project, "sp") == {"rhs": ["sp/rhs.f90:rhs"]}


def test_modules_and_includes_that_lead_back_to_themselves_end(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "a.f90": "module a\n use b\n integer, parameter :: k = k\n include 'self.inc'\nend",
            "b.f90": "module b\n use a\ncontains\n subroutine s\n do i = 1, k\n end do\n end subroutine\nend",
            "self.inc": "include 'self.inc'\n",
        },
    )
    assert [loop.line for loop in project.loops] == [5]


def test_an_included_fragment_counts_the_loops_around_its_include_line(tmp_path):
    project = fortran_project(
        tmp_path,
        {
            "s.f90": "subroutine s\n do k = 1, 9\n include 'body.inc'\n end do\nend",
            "body.inc": "do i = 1, 9\n a(i) = b(i) * 2\nend do\n",
        },
    )
    assert [(loop.file, loop.MLL, loop.metrics.AR[0]) for loop in project.loops] == [
        ("s.f90", 0, 0),
        ("body.inc", 1, 3),
    ]
