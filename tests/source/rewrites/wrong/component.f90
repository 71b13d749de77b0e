! The copies rename the variable x, and must leave the component x alone.
module points
  type point
    real(8) :: x, y
  end type
contains
  subroutine spreads(n, p, f)
    type(point) :: p(n)
    real(8) :: f(n), x, s
    do i = 1, n ! this loop
      x = p(i)%x
      s = 0
      do j = 1, n
        s = s + (x - p(j)%x)**2
      end do
      f(i) = s
    end do
  end subroutine
end module
use points
type(point) :: p(41)
real(8) :: f(41)
p%x = [(1d0 / i, i = 1, 41)]
call spreads(41, p, f)
print *, f
end
