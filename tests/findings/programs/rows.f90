! A row of a matrix goes to an explicit-shape argument, so that each call packs it.
module ends
contains
  real function span(n, line) ! packed
    integer, intent(in) :: n
    real, intent(in) :: line(n)
    span = line(n) - line(1)
  end function
end module

program rows
  use ends
  real, allocatable :: field(:, :)
  real, volatile :: total
  real :: now
  allocate(field(8, 400 + command_argument_count()))
  call random_number(field)
  do
    do i = 1, 2000
      total = span(size(field, 2), field(mod(i, 8) + 1, :))
    end do
    call cpu_time(now)
    if (now > 0.1) exit
  end do
end program
