! Whole-array statements over allocatable temporaries, then a sum along each column.
include 'harness.f90'

subroutine energy(m, n, rho, u, v, total)
  implicit none
  integer, intent(in) :: m, n
  double precision, intent(in) :: rho(m, n), u(m, n), v(m, n)
  double precision, intent(out) :: total(n)
  double precision, allocatable :: speed(:, :), kinetic(:, :)
  allocate(speed(m, n), kinetic(m, n))
  speed = u**2 + v**2
  kinetic = 0.5d0 * rho * speed
  where (kinetic < 0) kinetic = 0
  total = sum(kinetic, dim=1)
end subroutine

subroutine workload() bind(c)
  use harness
  implicit none
  integer :: m, n
  double precision, pointer, contiguous :: rho(:), u(:), v(:), total(:)
  m = extent(14, 200, 1800)
  n = extent(10, 150, 1600)
  rho => doubles(input_f64, m * n)
  u => doubles(input_f64, m * n)
  v => doubles(input_f64, m * n)
  total => doubles(output_f64, n)
  do while (timing() /= 0)
    call energy(m, n, rho, u, v, total)
  end do
end subroutine
