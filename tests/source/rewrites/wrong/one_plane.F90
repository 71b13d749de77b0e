! Only a second plane makes a dependence.
#ifndef NZ
#define NZ 1
#endif
integer, parameter :: planes = NZ
real(8) :: u(0:201, 0:planes)
u = reshape([(mod(i, 17), i = 1, size(u))], shape(u))
do i = 1, 200 ! this loop
  do k = 1, planes
    u(i, k) = 0.5d0 * (u(i - 1, k - 1) + u(i + 1, k - 1))
  end do
end do
print *, u(:, planes)
end
