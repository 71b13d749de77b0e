! Each statement goes through a whole array, and none adds anything up.
program tables
  real(8) :: table(20000)
  real(8), volatile :: found
  integer, allocatable :: list(:)
  call random_number(table)
  do while (is_before(0.08))
    found = minloc(abs(table - found), 1) ! nearest
  end do
  do while (is_before(0.16))
    found = maxval(table) ! greatest
  end do
  allocate(list(10000), source=0)
  do while (is_before(0.24))
    list = [list, 1] ! append
  end do
  found = list(size(list))
contains
  logical function is_before(seconds)
    real :: now
    call cpu_time(now)
    is_before = now < seconds
  end function
end program
