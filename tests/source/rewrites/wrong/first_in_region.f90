! A BLOCK right after the directive would be taken for the whole region.
real(8) :: a(40, 40) = 1
integer :: i, j
!$omp parallel
!$omp do
do i = 1, 40 ! this loop
  do j = 1, 40
    a(i, j) = a(i, j) + i
  end do
end do
!$omp end parallel
print *, sum(a)
end
