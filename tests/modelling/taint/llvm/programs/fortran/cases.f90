module cases
  implicit none
  integer, volatile :: sink
  integer :: counter
  type grid
    integer :: rows, columns
    real, allocatable :: cells(:)
  end type
contains
  subroutine work(n)
    integer, intent(in) :: n
    integer :: i
    do i = 1, n ! work
      sink = i
    end do
  end subroutine

  subroutine siblings(a, b) ! expect a + b
    integer :: a, b, i
    do i = 1, a
      sink = i
    end do
    do i = 1, b
      sink = i
    end do
  end subroutine

  subroutine loop_calls_work(a, b) ! expect a*b
    integer :: a, b, i
    do i = 1, a
      call work(b)
    end do
  end subroutine

  subroutine less_noise(a, b, r) ! expect a
    integer :: a, b, r, i
    do i = 1, a
      r = r + b*i
    end do
  end subroutine

  subroutine branch_not_taken(a) ! expect a
    integer :: a, z
    z = 10
    if (a == 43) z = 6
    call work(z)
  end subroutine

  subroutine of_tile(sizes, tile)
    integer :: sizes(:), tile
    call work(sizes(tile))
  end subroutine

  subroutine index_passed_on(sizes) ! expect b
    integer :: sizes(:), tile
    do tile = 1, 2
      call of_tile(sizes, tile)
    end do
  end subroutine

  subroutine steps_over_tiles(a, b) ! expect a*b
    integer :: a, b, step, sizes(2)
    sizes = b
    do step = 1, a
      call index_passed_on(sizes)
    end do
  end subroutine

  subroutine overwritten(a) ! expect 1
    integer :: a, z
    z = a
    z = 7
    call work(z)
  end subroutine

  subroutine exits(a, b) ! expect a*b
    integer :: a, b, i
    do i = 1, a
      if (i > b) exit
    end do
  end subroutine

  subroutine stops(a, b) ! expect a
    integer :: a, b, i
    do i = 1, a
      if (i > 100*b) stop
    end do
  end subroutine

  subroutine table(a) ! expect a
    integer :: a
    integer, parameter :: lengths(6) = [1, 2, 3, 4, 5, 6]
    call work(lengths(a))
  end subroutine

  recursive subroutine descend(depth) ! expect a
    integer :: depth
    if (depth > 0) call descend(depth - 1)
  end subroutine

  subroutine over_columns(x) ! expect b
    real :: x(:, :)
    call work(size(x, 2))
  end subroutine

  subroutine over_cells(g) ! expect a
    type(grid) :: g
    call work(size(g%cells))
  end subroutine

  subroutine summed(b) ! expect b
    integer :: b, parts(3)
    parts = [1, b, 2]
    call work(sum(parts))
  end subroutine

  subroutine parallel_do(a, b) ! expect a*b
    integer :: a, b, i
    !$omp parallel do
    do i = 1, a ! parallel
      call work(b)
    end do
  end subroutine

  subroutine guarded_simd(a, b) ! expect b
    integer :: a, b, i
    if (a /= 43) then
      !$omp simd
      do i = 1, b ! vector
        counter = i
      end do
    end if
  end subroutine

  subroutine endless(a) ! expect a
    integer :: a, i
    i = 0
    do ! endless
      i = i + 1
      if (i > a) exit
    end do
  end subroutine

  subroutine constant_bounds() ! expect 1
    integer :: i
    do i = 1, 8 ! static
      sink = i
    end do
  end subroutine

  subroutine listed_first(n) ! expect f1
    integer :: n
    call work(n)
  end subroutine

  subroutine listed_fixed(n) ! expect 1
    integer :: n
    call work(n)
  end subroutine

  subroutine listed_second(n) ! expect f2
    integer :: n
    call work(n)
  end subroutine

  subroutine from_a_line(n) ! expect f3
    integer :: n
    call work(n)
  end subroutine

  subroutine named_first(n) ! expect n1
    integer :: n
    call work(n)
  end subroutine

  subroutine named_second(n) ! expect n2
    integer :: n
    call work(n)
  end subroutine

  subroutine named_fixed(n) ! expect 1
    integer :: n
    call work(n)
  end subroutine

  subroutine named_element(n) ! expect n3
    integer :: n
    call work(n)
  end subroutine

  subroutine other_element(n) ! expect 1
    integer :: n
    call work(n)
  end subroutine

  subroutine from_environment(n) ! expect depth
    integer :: n
    call work(n)
  end subroutine

  subroutine registered(n) ! expect extra
    integer :: n
    call work(n)
  end subroutine

  subroutine until_stopped(a) ! expect a
    integer :: a, step
    step = 0
    do while (sink >= 0)
      step = step + 1
      if (step == a) stop
    end do
  end subroutine
end module

program main
  use cases
  use hotloop
  implicit none
  integer :: a, b, r, first, fixed, second, unit, nx, ny, nz, levels(3), extra
  character(40) :: word, line
  real, allocatable :: x(:, :)
  type(grid) :: g
  namelist /mesh/ nx, ny, nz, levels

  call get_command_argument(1, word)
  read (word, *) a
  call getarg(2, word)
  read (word, '(i10)') b
  r = 0
  call siblings(a, b); call loop_calls_work(a, b); call less_noise(a, b, r); call branch_not_taken(a)
  call overwritten(a); call exits(a, b); call stops(a, b); call table(a); call descend(a)
  allocate (x(a, b), g%cells(a))
  call over_columns(x); call over_cells(g); call summed(b); call parallel_do(a, b); call constant_bounds()
  call guarded_simd(a, b); call endless(a); call steps_over_tiles(a, b)

  open (newunit=unit, file='deck.in')
  read (unit, *)
  read (unit, *) first, fixed, second
  call listed_first(first); call listed_fixed(fixed); call listed_second(second)
  read (unit, '(a)') line
  word = trim(adjustl(line(index(line, '=') + 1:)))
  read (word, *) first
  call from_a_line(first)
  read (unit, nml=mesh)
  call named_first(nx); call named_second(ny); call named_fixed(nz)
  call named_element(levels(3)); call other_element(levels(2))

  call get_environment_variable('DEPTH', word)
  read (word, *) first
  call from_environment(first)
  extra = 3
  call register_variable('extra', extra)
  call registered(extra)
  call until_stopped(a)
end program
