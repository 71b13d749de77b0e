! Each thread has its own rounding mode.
subroutine upper_bounds(n, x, y)
  use ieee_arithmetic
  real(8) :: x(n), y(n)
  call ieee_set_rounding_mode(ieee_up)
  do i = 1, n ! this loop
    y(i) = x(i) / 3
  end do
end
