! A column-by-column product in the manner of the BLAS: assumed sizes and leading dimensions.
include 'harness.f90'

subroutine update(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
  implicit none
  integer :: m, n, k, lda, ldb, ldc, i, j, l
  double precision :: alpha, beta, a(lda, *), b(ldb, *), c(ldc, *), factor
  do j = 1, n
    if (beta == 0) then
      c(1:m, j) = 0
    else if (beta /= 1) then
      c(1:m, j) = beta * c(1:m, j)
    end if
    do l = 1, k
      factor = alpha * b(l, j)
      do i = 1, m
        c(i, j) = c(i, j) + factor * a(i, l)
      end do
    end do
  end do
end subroutine

subroutine workload() bind(c)
  use harness
  implicit none
  integer :: n, ld
  double precision, pointer, contiguous :: a(:), b(:), c(:), scales(:)
  n = extent(11, 190, 850)
  ld = n + 2
  a => doubles(input_f64, ld * n)
  b => doubles(input_f64, ld * n)
  c => doubles(output_f64, ld * n)
  scales => doubles(input_f64, 2)
  do while (timing() /= 0)
    call update(n, n, n, scales(1), a, ld, b, ld, scales(2), c, ld)
  end do
end subroutine
