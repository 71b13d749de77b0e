module grid
  implicit none
  real(8) :: seen
contains
  subroutine smooth(n, u, v)
    integer, intent(in) :: n
    real(8), intent(in) :: u(n, n, n)
    real(8), intent(out) :: v(n, n, n)
    real(8) :: t, pair(2)
    integer :: i, j, k
    ! parallelize: proven
    do k = 1, n
      do j = 1, n
        !$omp parallel do default(shared) &
        !$omp private(i, t, pair)
        do i = 1, n
          pair = [u(i, j, k), u(j, i, k)]
          t = sum(pair)
          v(i, j, k) = t / 2
        end do
        !$omp end parallel do
      end do
    end do
  end subroutine

  subroutine damp(plane, by)
    real(8), intent(inout) :: plane(:, :)
    integer, intent(in) :: by
    integer :: j
    !$omp parallel do
    do j = 1, size(plane, 2)
      plane(:, j) = plane(:, j) / by
    end do
  end subroutine

  subroutine planes(v, w)
    real(8), intent(inout) :: v(:, :, :), w(:, :, :)
    integer :: k
    ! parallelize: proven
    do k = 1, size(v, 3)
      call damp(v(:, :, k), k)
    end do
    ! parallelize: write
    do k = 1, size(v, 3)
      call damp(v(:, :, 1), k)
    end do
    ! parallelize: proven
    do k = 1, size(v, 3)
      !$omp parallel workshare
      w(:, :, k) = w(:, :, k) + v(:, :, k)
      !$omp end parallel workshare
    end do
  end subroutine

  real(8) function peek()
    peek = seen
  end function

  subroutine relax(n, steps, x, y)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: x(n), y(n)
    real(8) :: most, time
    integer :: i, step
    ! merge: proven
    do step = 1, steps
      time = 0.5d0 * step
      most = 0
      !$omp parallel do reduction(max:most)
      do i = 2, n - 1
        y(i) = (x(i - 1) + x(i + 1)) / 2 + time
        most = max(most, y(i))
      end do
      !$omp end parallel do
      !$omp parallel do shared(x, y) &
      !$omp schedule(static)
      do i = 2, n - 1
        x(i) = y(i) / most
      end do
      if (mod(step, 2) == 0) print *, step, most
    end do
    ! merge: the index i is used outside its loop
    do step = 1, steps
      !$omp parallel do
      do i = 1, n
        x(i) = x(i) + 1
      end do
      i = step
      x(i) = 0
    end do
    ! parallelize: may use seen, and not the private copy
    do step = 1, n
      !$omp parallel do private(seen)
      do i = 1, 1
        seen = 3
        y(step) = peek()
      end do
    end do
  end subroutine
end module

program main
  use grid
  real(8) :: u(6, 6, 6), v(6, 6, 6), x(9), y(9)
  u = reshape([(sqrt(1d0 * i), i = 1, 216)], shape(u))
  x = u(1, 2, 3)
  y = 0
  seen = 1
  call smooth(6, u, v)
  call planes(v, u)
  call relax(9, 4, x, y)
  print *, u, v, x, y
end program
