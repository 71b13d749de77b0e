"""The effects of calls between C and Fortran, and of type-bound procedures."""

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.unbuilt import read_unbuilt

C = """\
int counter;
void c_scale(int n, double *x, const double *by) { for (int i = 0; i < n; i++) x[i] *= *by; }
void bump_(double *x) { *x += 1; }
void tick_(void) { counter++; }
void fill_(int *n, double *x), sink(int n, double *x), shared_(void);
void from_c(int n, double *a, double *b) {
    for (int i = 0; i < n; i++) { fill_(&n, a); sink(n, b); shared_(); }
}
"""
FORTRAN = """\
module shapes
  type box
    real(8) :: side
  contains
    procedure :: grow
    procedure, non_overridable :: fixed => grow
    procedure, nopass :: reset
  end type
contains
  subroutine grow(self)
    class(box) :: self
    self%side = self%side * 2
  end subroutine
  subroutine reset(x)
    real(8) :: x
    x = 0
  end subroutine
  subroutine bound(plain, any, x)
    type(box) :: plain
    class(box) :: any
    real(8) :: x
    do i = 1, 2
      call plain%grow()
      call any%grow()
      call any%fixed()
      call plain%reset(x)
    end do
  end subroutine
end module
subroutine fill(n, x)
  real(8) x(*)
  x(n) = 1
end
subroutine drain(n, x) bind(c, name="sink")
  integer, value :: n
  real(8) x(n)
  x(1) = n
end
subroutine shared
  common /state/ k
  k = k + 1
end
subroutine from_fortran(n, a, s)
  real(8) a(n, n), s
  interface
    subroutine scale(n, x, by) bind(C, name='c_scale')
      integer, value :: n
      real(8) x(*), by
    end subroutine
  end interface
  do j = 1, n
    call scale(n, a(:, j), s)
    call bump(s)
    call tick()
  end do
end
"""


def test_what_each_call_writes(tmp_path):
    (tmp_path / "one.c").write_text(C)
    (tmp_path / "two.f90").write_text(FORTRAN)
    routines = {it.name: it for source in read_unbuilt(sorted(tmp_path.iterdir())) for it in source.routines}

    def written(name):
        found = (it for it in calls(routines[name].body) if not it.intrinsic)
        return [
            it.effects and "".join({one.reference.variable.name for one in it.effects if one.writes})
            for it in found
        ]

    assert written("from_c") == ["a", "b", None]
    assert written("from_fortran") == ["a", "s", None]
    assert written("bound") == ["plain", None, "any", "x"]
