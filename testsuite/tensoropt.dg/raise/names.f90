! In Fortran, notes and refusals read as Fortran.
! { dg-do run }
! { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose" }
subroutine energy(m, n, u, v)
  integer :: m, n
  real :: u(m, n), v(m, n)
  real, allocatable :: speed(:, :)
  allocate(speed(m, n))
  speed = u * u + 1
  v = v / speed + speed
end subroutine

subroutine search(m, n, u, v)
  integer :: m, n, i, j
  real :: u(m, n), v(m)
  do j = 1, n
    do i = 1, m
      if (mod(i * j, m) /= int(u(i, j))) return
      v(i) = v(i) + u(i, j) * u(i, j)
    end do
  end do
end subroutine

program names
  real :: u(90, 70), v(90, 70)
  procedure(), pointer :: kernel
  external energy, search
  u = reshape([(mod(i, 17) / 8.0, i = 1, size(u))], shape(u))
  v = 1
  kernel => energy
  call kernel(90, 70, u, v)
  kernel => search
  call kernel(90, 70, u, v)
  print *, sum(v), v(1, 1)
end program
! { dg-final { scan-log {'speed' eliminated} } }
! { dg-final { scan-log {plan: .*v\(i2,1\)} } }
! { dg-final { scan-log {can end early, on '.*mod\(.* /= .*u\(i,j\)|can end early, on '.*u\(i,j\) /= mod\(} } }
! { dg-final { scan-log {tmp[0-9]|temporary_at|\[} 0 } }
! { dg-final { same-output } }
