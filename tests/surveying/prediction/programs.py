"""A small solver whose kernels are known, for the tests of prediction."""

from hotloop.lab.profiling.profile import Profile, StackShare

SOLVER = """\
program heat
  real(8), allocatable :: u(:,:), v(:,:)
  read *, n, steps
  call initialise(u, n)
  do step = 1, steps
    call sweep(u, v, n)
    do j = 1, n ! copy
      do i = 1, n
        u(i,j) = v(i,j)
      end do
    end do
  end do
  do j = 1, n ! print
    print *, u(1,j)
  end do
end program
subroutine initialise(u, n)
  real(8) :: u(n,n)
  do j = 1, n ! initialise
    do i = 1, n
      u(i,j) = 0.5d0 * i + j
    end do
  end do
end subroutine
subroutine sweep(u, v, n)
  real(8) :: u(n,n), v(n,n), w(3)
  do j = 2, n - 1 ! sweep
    do i = 2, n - 1
      call weigh(w)
      v(i,j) = w(1) * (u(i-1,j) + u(i+1,j) + u(i,j-1) + u(i,j+1))
    end do
  end do
end subroutine
subroutine weigh(w)
  real(8) :: w(3)
  do k = 1, 3 ! weigh
    w(k) = 0.25d0 * k
  end do
end subroutine
"""


def line(mark):
    return 1 + next(number for number, text in enumerate(SOLVER.splitlines()) if mark in text)


def write_solver(folder):
    folder.mkdir(exist_ok=True)
    (folder / "heat.f90").write_text(SOLVER)
    return folder


def profile_of(*stacks):
    """Each stack is its share, then marks of the solver's lines from the innermost outwards."""
    shares = (
        StackShare(tuple(("heat.f90", line(mark)) for mark in marks), share) for share, *marks in stacks
    )
    return Profile(samples=1000, seconds=1.0, functions=(), stacks=tuple(shares))
