! A copy of the second statement would be a comment, or would run without OpenMP.
subroutine double(n, a)
  real(8) :: a(n, n)
  do i = 1, n ! this loop
    do k = 1, n
      a(i, k) = a(i, k) * 2
      !$ a(i, k) = a(i, k) + 1
    end do
  end do
end
