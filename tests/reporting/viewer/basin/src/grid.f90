! The ocean grid: sea surface height, currents, and the pressure matrix.
module grid
  implicit none
  integer, parameter :: dp = kind(1.0d0), nx = 512, ny = 512, cells = nx*ny
  real(dp) :: height(nx, ny), u(nx, ny), v(nx, ny)
  real(dp) :: salinity(nx, ny), temperature(nx, ny), density(nx, ny)
  real(dp) :: weight(5*cells)
  integer :: row_start(cells + 1), column(5*cells)
end module grid
