! gfortran takes an implicitly typed name in a BLOCK's declarations for a new variable.
subroutine multiply(n, a, x, y)
  real(8) :: a(n, n), x(n), y(n)
  do i = 1, n ! this loop
    do j = 1, n
      y(i) = y(i) + a(j, i) * x(j)
    end do
  end do
end
real(8) :: a(3, 3) = 1, x(3) = 2, y(3) = 0
call multiply(3, a, x, y)
print *, y
end
