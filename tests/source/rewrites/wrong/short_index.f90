! The kind of p + 1 is not that of p.
subroutine multiply(n, a, x, y)
  integer(2) :: p, n
  real(8) :: a(n, n), x(n), y(n)
  do p = 1, n ! this loop
    do j = 1, n
      y(p) = y(p) + a(j, p) * x(j) * bit_size(p)
    end do
  end do
end
