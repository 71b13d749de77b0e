module columns
  implicit none
  integer, parameter :: dp = kind(1d0)
contains
  function curvature(z) result(c)
    real(dp), intent(in) :: z(:)
    real(dp), allocatable :: slope(:)
    real(dp) :: c
    integer :: k
    allocate(slope(size(z) - 1))
    do k = 1, size(slope)
      slope(k) = z(k + 1) - z(k)
    end do
    c = slope(size(slope)) - slope(1)
    deallocate(slope)
  end function

  recursive subroutine halve(n, z)
    integer, intent(in) :: n
    real(dp), intent(inout) :: z(n)
    real(dp) :: old(0:n - 1), scale
    old = z
    scale = 0.5_dp
    if (n < 2) return
    call halve(n / 2, z)
    z(n) = scale * (old(0) + old(n - 1))
  end subroutine

  function between(n, row, x) result(v)
    integer, intent(in) :: n
    real(dp), intent(in) :: row(0:n - 1), x
    real(dp) :: v
    v = row(int(x)) + (x - int(x)) * (row(int(x) + 1) - row(int(x)))
  end function

  function tendency(z, rate)
    real(dp), intent(in) :: z(:), rate
    real(dp) :: tendency(size(z))
    tendency = -rate * z
    tendency(1) = 0
  end function
end module

program main
  use columns
  implicit none
  real(dp) :: z(300, 4), out(4)
  real(dp), allocatable :: change(:)
  integer :: k, n
  z = reshape([(sin(0.9_dp * k), k = 1, 1200)], [300, 4])
  do n = 3, 300, 99
    !$omp parallel do
    do k = 1, 4
      call halve(n, z(:, k))
      out(k) = curvature(z(:n, k))
    end do
    change = tendency(z(:n, 1), 0.1_dp)
    print *, out, between(4, z(n, :), 1.5_dp), change(2), size(change)
    out(2:4) = tendency(z(:3, 2), rate=0.2_dp)
    print *, out
  end do
end program
