! The standard has no MIN of two kinds.
real(8) :: a(48, 48), b(48, 48)
integer(8) :: n
integer :: i, j
a = reshape([(i, i = 1, 48 * 48)], [48, 48])
b = 0
n = 41 + command_argument_count()
do i = 1, n ! this loop
  do j = 1, i
    b(i, j) = a(j, i)
  end do
end do
print *, b
end
