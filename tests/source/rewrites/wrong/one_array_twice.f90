! The call passes one array as both arguments.
subroutine smooth(n, new, old)
  real(8) :: new(40, 40), old(40, 40)
  do i = 2, n - 1 ! this loop
    do j = 2, n - 1
      new(i, j) = 0.5d0 * (old(i - 1, j + 1) + old(i + 1, j - 1))
    end do
  end do
end
real(8) :: a(40, 40)
call smooth(40, a, a)
end
