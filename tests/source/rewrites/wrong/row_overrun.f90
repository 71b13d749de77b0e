! At i = 1 the nest reads the end of the column before.
subroutine sweep(n, a)
  real(8) :: a(8, 40)
  do j = 2, n ! this loop
    do i = 1, 8
      a(i, j) = a(i - 1, j) * 0.5d0 + 1
    end do
  end do
end
