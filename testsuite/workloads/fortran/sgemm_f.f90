! The product of contraction/sgemm.c, on assumed-shape arrays.
include 'harness.f90'

subroutine multiply(a, b, c)
  implicit none
  real, intent(in) :: a(:, :), b(:, :)
  real, intent(out) :: c(:, :)
  integer :: i, j, p
  do j = 1, size(c, 2)
    do i = 1, size(c, 1)
      c(i, j) = 0
      do p = 1, size(a, 2)
        c(i, j) = c(i, j) + a(i, p) * b(p, j)
      end do
    end do
  end do
end subroutine

subroutine workload() bind(c)
  use harness
  implicit none
  interface
    subroutine multiply(a, b, c)
      real, intent(in) :: a(:, :), b(:, :)
      real, intent(out) :: c(:, :)
    end subroutine
  end interface
  integer :: m, n, k
  real, pointer :: a(:, :), b(:, :), c(:, :)
  m = extent(10, 200, 1000)
  n = extent(12, 190, 900)
  k = extent(14, 210, 1100)
  a(1:m, 1:k) => singles(input_f32, m * k)
  b(1:k, 1:n) => singles(input_f32, k * n)
  c(1:m, 1:n) => singles(output_f32, m * n)
  do while (timing() /= 0)
    call multiply(a, b, c)
  end do
end subroutine
