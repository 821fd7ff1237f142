! The stencil of stencil/diffusion.c, in array expressions.
include 'harness.f90'

subroutine diffuse(steps, n, u, next)
  implicit none
  integer, intent(in) :: steps, n
  double precision, intent(inout) :: u(0:n+1, 0:n+1), next(0:n+1, 0:n+1)
  integer :: t
  do t = 1, steps
    next(1:n, 1:n) = 0.6d0 * u(1:n, 1:n) &
      + 0.1d0 * (u(1:n, 0:n-1) + u(1:n, 2:n+1) + u(0:n-1, 1:n) + u(2:n+1, 1:n))
    u(1:n, 1:n) = next(1:n, 1:n)
  end do
end subroutine

subroutine workload() bind(c)
  use harness
  implicit none
  integer :: steps, n
  double precision, pointer, contiguous :: u(:), next(:)
  steps = extent(3, 20, 24)
  n = extent(12, 200, 2400)
  u => doubles(output_f64, n * n)
  next => doubles(output_f64, n * n)
  do while (timing() /= 0)
    call diffuse(steps, n - 2, u, next)
  end do
end subroutine
