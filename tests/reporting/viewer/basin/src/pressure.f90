! A multigrid cycle for the barotropic pressure.
module pressure
  use grid
  implicit none
contains

  recursive subroutine solve(level, n, x, y)
    integer, intent(in) :: level, n
    real(dp), intent(inout) :: x(n), y(n)
    integer :: sweep
    do sweep = 1, 20*level
      call multiply(n, x, y)
      call relax(n, 0.8d0, y, x)
    end do
    if (level > 1) call solve(level - 1, n/4, x, y)
  end subroutine solve

  subroutine multiply(n, x, y)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(n)
    integer :: row, k
    do row = 1, n
      y(row) = 0
      do k = row_start(row), row_start(row + 1) - 1
        y(row) = y(row) + weight(k)*x(column(k))
      end do
    end do
  end subroutine multiply

end module pressure
