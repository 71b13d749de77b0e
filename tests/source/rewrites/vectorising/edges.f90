module ring
  implicit none
contains
  pure integer function never_wrap(i, n)
    integer, intent(in) :: i, n
    never_wrap = modulo(i - 1, n) + 1
  end function

  subroutine periodic(n, u, v)
    integer :: n, i, left
    real(8) :: u(n), v(n)
    do i = 1, n
      left = mod(i + n - 2, n) + 1
      v(i) = v(i) + u(mod(i, n) + 1) - u(left)
    end do
  end subroutine

  subroutine through_a_function(n, u, v)
    integer :: n, i
    real(8) :: u(n), v(n)
    !$omp parallel do
    do i = 1, n
      v(i) = v(i) + u(never_wrap(i + 2, n))
    end do
  end subroutine

  subroutine clamped(u, v)
    real(8) :: u(:), v(:)
    integer :: i
    do i = 1, size(u)
      v(i) = v(i) + u(min(i + 1, size(u))) - u(max(i - 1, 1)) * merge(0d0, 2d0, i == 1)
    end do
  end subroutine

  subroutine never_loses_its_index(n, u, v)
    integer :: n, i
    real(8) :: u(n), v(n)
    do i = 1, n
      v(i) = u(mod(i, n) + 1)
    end do
    v(1) = i
  end subroutine
end module

program main
  use ring
  real(8) :: u(20), v(20)
  u = [(1d0 / i, i = 1, 20)]
  v = 0
  do n = 0, 20
    call periodic(n, u, v)
    call through_a_function(n, u, v)
    call clamped(u(:n), v(:n))
    print '(z16)', v
  end do
end program
