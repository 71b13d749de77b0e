subroutine haar(n, x)
  implicit none
  integer :: n, half, i, j
  real(8) :: x(n), a
  half = n / 2
  do while (half >= 1)
    do i = 0, n - 1, 2 * half
      do j = 1, half
        a = x(i + j)
        x(i + j) = (a + x(i + j + half)) / 3
        x(i + j + half) = a - x(i + j + half)
      end do
    end do
    half = half / 2
  end do
end subroutine

program main
  implicit none
  real(8) :: x(32)
  integer :: i
  x = [(1d0 / i, i = 1, 32)]
  call haar(32, x)
  print '(4z17)', x
end program
