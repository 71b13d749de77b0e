subroutine fluxes(n, rows, state, flux)
  implicit none
  integer, parameter :: fields = 2
  integer :: n, rows, i, k, f
  real(8) :: state(n + 1, rows, fields), flux(n, rows, fields), face(fields), rho, p
  !$omp parallel do private(face, rho, p) collapse(2)
  do k = 1, rows
    do i = 1, n
      do f = 1, fields
        face(f) = (7 * state(i, k, f) - state(i + 1, k, f)) / 6
      end do
      rho = 1 + face(1) * face(1)
      p = rho**1.4d0
      flux(i, k, 1) = face(2) / rho + p
      flux(i, k, 2) = face(2) * face(2) / rho - p
    end do
  end do
end subroutine

subroutine smallest(n, u, c, dt)
  implicit none
  integer :: n, i
  real(8) :: u(n), c(n), dt, limit
  do i = 1, n
    limit = 1 / (abs(u(i)) + sqrt(abs(c(i)) / 3))
    if (limit < dt) dt = limit
  end do
end subroutine

subroutine never_rounds_otherwise(n, u, c)
  implicit none
  integer :: n, i
  real(8) :: u(n), c(n), x
  do i = 1, n
    x = u(i) / (2 + c(i)) + c(i) / (3 + u(i))
    c(i) = exp(x)
  end do
end subroutine

program main
  real(8) :: state(3000), flux(3000), dt
  state = [(sin(dble(i)), i = 1, 3000)]
  flux = 0
  dt = 9
  do n = 0, 300, 150
    call fluxes(n, 4, state, flux)
    call smallest(n, state, flux, dt)
    print '(z16)', flux, dt
  end do
end program
