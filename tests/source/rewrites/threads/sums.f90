module forces
  implicit none
  type cell
    real(8), allocatable :: charge(:)
    integer :: hits = 0
  end type
contains
  subroutine pull(points, ions, force)
    integer, intent(in) :: points, ions
    real(8), intent(out) :: force(3, ions)
    real(8) :: d(3)
    integer :: g, a
    force = 0
    ! reduction: proven
    !$omp parallel do private(a, d)
    do g = 1, points
      do a = 1, ions
        d = [g, a, g - a]
        !$omp critical
        force(:, a) = force(:, a) + d
        !$omp end critical
      end do
    end do
    !$omp end parallel do
  end subroutine

  subroutine tally(key, bins)
    integer, intent(in) :: key(:)
    integer, intent(inout), optional :: bins(0:)
    integer :: i
    ! reduction: proven
    !$omp parallel do default(none) shared(key, bins) schedule(dynamic, 4)
    do i = 1, size(key)
      if (.not. present(bins)) cycle
      !$omp atomic
      bins(key(i)) = bins(key(i)) + 1
    end do
  end subroutine

  subroutine deposit(key, box)
    integer, intent(in) :: key(:)
    type(cell), intent(inout) :: box
    integer :: i
    !$omp parallel
    ! reduction: proven
    !$omp do
    do i = 1, size(key)
      !$omp critical (grid)
      box%charge(key(i) - 2) = box%charge(key(i) - 2) - i
      box%hits = box%hits + 1
      !$omp end critical (grid)
    end do
    !$omp end do
    !$omp single
    print *, box%hits
    !$omp end single
    !$omp end parallel
  end subroutine

  subroutine traps(n, key, open_ended, bins)
    integer, intent(in) :: n, key(n)
    integer, intent(inout) :: open_ended(0:*), bins(0:n)
    integer :: i
    ! reduction: assumed size
    !$omp parallel do
    do i = 1, n
      !$omp atomic update
      open_ended(key(i)) = open_ended(key(i)) + 1
      !$omp end atomic
    end do
    ! reduction: before its sum is complete
    !$omp parallel do
    do i = 1, n
      !$omp critical
      if (bins(key(i)) < 2) bins(key(i)) = bins(key(i)) + 1
      !$omp end critical
    end do
    ! reduction: does more under the lock
    !$omp parallel do
    do i = 1, n
      !$omp critical
      bins(key(i)) = bins(key(i)) + 1
      open_ended(0) = 4
      !$omp end critical
    end do
  end subroutine
end module

program main
  use forces
  real(8), allocatable :: force(:, :)
  integer :: key(50), bins(0:50), more(0:9), i
  type(cell) :: box
  allocate(force(3, 20000))
  key = [(mod(i * i, 7), i = 1, 50)]
  bins = 0
  more = 0
  call pull(5, 20000, force)
  call tally(key, bins)
  call tally(key)
  call deposit(key(1:0), box)
  allocate(box%charge(-2:9), source=0d0)
  call deposit(key, box)
  call traps(50, key, more, bins)
  print *, sum(force, 2), bins, more, box%charge
end program
