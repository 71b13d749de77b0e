! Without optimisation gfortran calls a routine for x**5, which multiplies in another order.
program powers
  implicit none
  integer :: i
  print '(f10.6)', (1.1d0 + command_argument_count())**5
  do i = 1, 100 * command_argument_count()
    print '(z16)', (1 + i * 1d-3)**5
  end do
end program
