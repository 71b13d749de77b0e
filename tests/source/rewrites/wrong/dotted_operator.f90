! Each copy has its own cut, also where that follows a dot.
subroutine density(n, x, h, rho)
  real(8) :: x(n), h(n), rho(n), cut, s
  do i = 1, n ! this loop
    cut = h(i)
    s = 0
    do j = 1, n
      if (abs(x(i)-x(j)).lt.cut) s = s + x(j)
    end do
    rho(i) = s
  end do
end
real(8) :: x(41), h(41), rho(41)
x = [(i / 41d0, i = 1, 41)]
h = [(0.9d0 - mod(i, 8) / 10d0, i = 1, 41)]
call density(41, x, h, rho)
print *, rho
end
