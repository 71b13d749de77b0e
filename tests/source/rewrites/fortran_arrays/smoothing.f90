module smoothing
  implicit none
  integer, parameter :: dp = kind(1d0)
contains
  subroutine relax(u, f, h)
    real(dp), intent(inout) :: u(:)
    real(dp), intent(in) :: f(:), h
    real(dp), allocatable :: residual(:), step(:)
    allocate(residual(size(u)), step(size(u)))
    residual = f - u * u
    ! Damp it.
    step = h * residual
    where (step > 0.1_dp)
      step = 0.1_dp
    end where
    u = u + step
    deallocate(residual, step)
  end subroutine

  subroutine moments(n, m, w, x, basis, mean, spread, modes)
    integer, intent(in) :: n, m
    real(dp), intent(in) :: w(:), x(n), basis(n, m)
    real(dp), intent(out) :: mean, spread, modes(m)
    integer :: l
    mean = sum(w)
    spread = dot_product(x, x)
    do l = 1, m
      modes(l) = sum(basis(:, l) * x)
    end do
  end subroutine

  real(dp) function wet_cells(depth) result(wet)
    real(dp), intent(in) :: depth(20)
    real(dp) :: mask(20)
    mask = 1
    if (depth(1) > 5) mask(1) = 0
    where (depth < 0) mask = 0
    wet = 0.5_dp
    if (depth(2) < 5) wet = sum(mask)
  end function
end module

program main
  use smoothing
  implicit none
  real(dp) :: u(20), basis(20, 7), mean, spread, modes(7)
  integer :: l, n
  u = [(sin(0.9_dp * l), l = 1, 20)]
  basis = reshape([(cos(0.3_dp * l), l = 1, 140)], [20, 7])
  do n = 0, 20, 10
    call relax(u(:n), basis(:n, 1), 0.3_dp)
    call moments(20, 7, u(:n), u, basis, mean, spread, modes)
    print *, u, mean, spread, modes, wet_cells(u)
  end do
end program
