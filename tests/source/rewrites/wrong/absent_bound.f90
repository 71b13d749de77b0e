! The inner bound is read only if the outer loop is not empty.
module scaling
contains
  subroutine double(n, a, m)
    real(8) :: a(40, 40)
    integer, optional :: m
    do i = 1, n ! this loop
      do j = 1, m
        a(i, j) = a(i, j) * 2
      end do
    end do
  end subroutine
end module
use scaling
real(8) :: a(40, 40)
a = 1
call double(command_argument_count(), a)
call double(40, a, 30)
print *, sum(a)
end
