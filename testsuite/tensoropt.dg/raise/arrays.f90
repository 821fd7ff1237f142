! Assumed-shape arrays, sections, other lower bounds and loops with a step.
! { dg-do run }
! { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all -fno-inline" }
program arrays
  implicit none
  real :: a(-3:36, 40), b(40, 40), c(40, 40)
  integer :: i
  a = reshape([(mod(i * 37, 101) / 50.0 - 1, i = 1, 1600)], [40, 40])
  b = transpose(a)
  c = 0
  call product(a, b, c)
  call product(a(:16, :30), b(3:32, 5:24), c(2:21, 1:40:2))
  call product(a(-3:36:2, :), b(:, 40:21:-1), c(21:40, :20))
  call sweep(40, 3, c, a)
  call sweep(40, 50, c, a)
  call whole(40, 40, a, c)
  print '(8z9)', c
contains
  subroutine product(a, b, c)
    real, intent(in) :: a(:, :), b(:, :)
    real, intent(inout) :: c(:, :)
    integer :: i, j, k
    do j = 1, size(c, 2)
      do k = 1, size(a, 2)
        do i = 1, size(c, 1)
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine sweep(n, step, u, f)
    integer, intent(in) :: n, step
    real :: u(0:n - 1, 0:n - 1), f(-1:n - 2, *)
    integer :: i, j
    do i = n - 2, 1, -1
      do j = step, n - 1, step
        u(i, j) = u(i + 1, j) - (f(i - 1, j) + u(i, j))
      end do
    end do
  end subroutine

  subroutine whole(m, n, x, y)
    integer, intent(in) :: m, n
    real :: x(m, n), y(m, n)
    real, allocatable :: t(:, :)
    allocate(t(m, n))
    t = x * y
    where (t < 0) t = 0
    y = y + t
  end subroutine
end program
! { dg-final { scan-raised {^assume stride\(c,2\) >= (size|ubound)\(c,1\)} } }
! { dg-final { scan-raised {^region in sweep } } }
! { dg-final { scan-raised {^region in whole .*3 nests} } }
! { dg-final { scan-raised {f32, temporary, rank 2} } }
! { dg-final { same-output } }
