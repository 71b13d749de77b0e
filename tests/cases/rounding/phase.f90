! Turns complex numbers.
program phase
  implicit none
  complex(8), allocatable :: a(:), turn(:)
  integer :: i, n, step
  n = 512 + command_argument_count()
  a = [(cmplx(1 + i * 1d-3, 0.3d0, 8), i = 1, n)]
  turn = [(cmplx(0.6d0, 0.8d0 - i * 1d-6, 8), i = 1, n)]
  do step = 1, 100
    do i = 1, n
      a(i) = a(i) * turn(i)
    end do
  end do
  print '(a, f10.6)', 'amplitude =', real(a(7))
  if (command_argument_count() > 0) print '(z16)', real(a)
end program
