module solver
contains
  subroutine relax(a)
    real(8) :: a(1000)
    integer :: i, j
    !$omp parallel do private(j) num_threads(2)
    do i = 1, 1000
      do j = 1, 3000
        a(i) = sqrt(a(i) + j) ! body
      end do
    end do
  end subroutine
end module

subroutine smooth(a)
  real(8) :: a(1000)
  integer :: j
  do j = 1, 3000000
    a(1) = sqrt(a(1) + j)
  end do
end subroutine

program run
  use solver
  real(8) :: a(1000) = 1
  call relax(a) ! call
  call smooth(a)
  print *, sum(a)
end program
