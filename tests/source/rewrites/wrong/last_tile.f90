! The last tile would end past the largest integer.
real(8) :: a(0:39, 40)
integer :: first, last
last = huge(last) - 1 - command_argument_count()
first = last - 39
do i = first, last ! this loop
  do j = 1, 40
    a(i - first, j) = j
  end do
end do
print *, sum(a)
end
