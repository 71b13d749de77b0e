! Steps the ocean basin forward in time.
program basin
  use waves
  use pressure
  implicit none
  real(dp) :: x(cells), y(cells)
  integer :: step, steps
  read *, steps
  call multiply(cells, x, y)
  do step = 1, steps
    call advance(0.1d0, 9.81d0)
    call solve(3, cells, x, y)
  end do
  call mpi_finalize(step)
end program basin
