! With another wp, the sum has more digits than the element that receives it.
subroutine multiply(n, a, x, y)
  integer, parameter :: wp = 8
  real(wp) :: a(n, n), x(n), y(n)
  real(8) :: s
  do i = 1, n ! this loop
    s = 0
    do k = 1, n
      s = s + a(i, k) * x(k)
    end do
    y(i) = s
  end do
end
