! A named constant is no variable, and may be in no clause.
real(8), parameter :: scale = 2.5d0
real(8) :: a(10)
n = 10 - command_argument_count()
!$omp parallel do
do i = 1, n ! this loop
  a(i) = scale * i
end do
print *, a
end
