subroutine band(n, m, offset, energy, work)
  implicit none
  integer :: n, m, offset, bin, node, at
  real :: energy(3 * n, m), work(n, m)
  do bin = 1, n
    at = bin + offset
    do node = 1, m
      work(bin, node) = energy(at, node) / node
    end do
  end do
end subroutine

subroutine never_reads_what_it_sets(n, m, work)
  implicit none
  integer :: n, m, bin, node
  real :: work(n, m), first
  do bin = 1, n
    first = work(bin, 1)
    do node = 1, m
      work(bin, node) = work(bin, node) / first
    end do
  end do
end subroutine

program main
  real :: energy(3000), work(1000)
  energy = [(real(i), i = 1, 3000)]
  call band(20, 50, 7, energy, work)
  call never_reads_what_it_sets(20, 50, work)
  print '(z8)', work
end program
