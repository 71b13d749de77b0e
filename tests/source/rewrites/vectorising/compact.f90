subroutine absorb(n, depth, dose, total)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: depth(n)
  real(8), intent(inout) :: dose(n), total
  real(8) :: tau
  integer :: i
  do i = 1, n
    tau = 3 * depth(i)
    if (tau > 2) cycle
    dose(i) = exp(-tau) / (4 + tau)
    total = total + dose(i)
  end do
end subroutine

! The work writes what the next test reads.
subroutine never_ahead(n, depth)
  implicit none
  integer :: n, i
  real(8) :: depth(n)
  do i = 1, n - 1
    if (depth(i) > 0.5d0) depth(i + 1) = exp(-depth(i))
  end do
end subroutine

program main
  implicit none
  real(8) :: depth(700), dose(700), total
  integer :: n
  depth = [(mod(n * 37, 101) / 101d0, n = 1, 700)]
  dose = 0
  total = 0
  do n = 0, 700, 64
    call absorb(n, depth, dose, total)
    call never_ahead(n, depth)
    print '(2z17)', total, sum(dose)
  end do
end program
