! The declaration reads what the loop left in j.
subroutine double(n, a)
  real(8) :: a(n, n)
  do i = 1, n ! this loop
    do j = 1, n - 3
      a(i, j) = a(i, j) * 2
    end do
  end do
  block
    real(8) :: w(j)
    print *, size(w)
  end block
end
