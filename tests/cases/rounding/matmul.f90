! With optimisation gfortran writes loops of its own for a small MATMUL.
program product
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  integer :: i, j, n
  n = 20 + command_argument_count()
  allocate (a(n, n), b(n, n), c(n, n))
  do j = 1, n
    do i = 1, n
      a(i, j) = 1d0 / (i + 2 * j)
      b(i, j) = (-1)**i / (3d0 * i + j)
    end do
  end do
  c = matmul(a, b)
  print '(f10.6)', c(1, 1)
  if (command_argument_count() > 0) print '(z16)', c
end program
