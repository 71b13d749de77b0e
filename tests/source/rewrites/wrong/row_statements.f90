! The index of the new loop and that of its tiles are declared in one BLOCK.
subroutine double(n, m, a, c)
  implicit none
  integer :: n, m, i
  real(8) :: a(n, m), c(n, m)
  do i = 1, n ! this loop
    a(i, 1:m) = 2 * c(i, 1:m)
    c(i, 1:m) = a(i, 1:m) + 1
  end do
end
real(8) :: a(9, 9) = 1, c(9, 9) = 2
call double(9, 9, a, c)
print *, sum(a), sum(c)
end
