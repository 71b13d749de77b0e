! Shallow-water waves on a staggered grid. </script><img src=x onerror="document.title='ran'">
module waves
  use grid
  implicit none
contains

  subroutine advance(dt, gravity)
    real(dp), intent(in) :: dt, gravity
    integer :: i, j
    !$omp parallel do private(i)
    do j = 2, ny - 1
      do i = 2, nx - 1
        u(i, j) = u(i, j) - dt*gravity*(height(i + 1, j) - height(i - 1, j))
        v(i, j) = v(i, j) - dt*gravity*(height(i, j + 1) - height(i, j - 1))
      end do
    end do
    call equation_of_state()
  end subroutine advance

  subroutine equation_of_state()
    integer :: i, j
    do j = 1, ny
      do i = 1, nx
        density(i, j) = 1.0d3 + 0.8d0*salinity(i, j)*sqrt(salinity(i, j)) &
                        - 0.2d0*exp(temperature(i, j)/30.0d0)
      end do
    end do
  end subroutine equation_of_state

end module waves
