! Periodic neighbours by modulo, mod and a branch; modulo as data; small integer powers.
! { dg-do run }
! { dg-options "-O2 -march=haswell -ffp-contract=off -fno-inline -fno-ipa-cp -fplugin-arg-tensoropt-force -fplugin-arg-tensoropt-verbose" }
subroutine ring(m, n, u, v)
  real :: u(m, n), v(m, n)
  do j = 1, n
    do i = 1, m
      ip = i + 1
      if (ip > m) ip = 1
      v(i, j) = u(ip, j)**3 + u(modulo(i - 2, m) + 1, j)**4 - u(i, mod(j, n) + 1)
    end do
  end do
end subroutine

subroutine residues(m, n, k, v)
  real :: v(m, n)
  do j = 1, n
    do l = 1, 9
      do i = 1, m
        v(i, j) = v(i, j) + modulo(int(v(i, j) * 9) - l, k)
      end do
    end do
  end do
end subroutine

program periodic
  real :: u(4000), v(4000)
  u = [(mod(i * 37, 101) / 50.0 - 1, i = 1, 4000)]
  v = 0
  do m = 1, 80, 13
    call ring(m, 50, u, v)
    call residues(m, 50, m - 30, v)
    print '(z9)', sum(v)
  end do
end program
! { dg-final { scan-log {rewrote '(ring|residues)'} 2 } }
! { dg-final { scan-log {plan: +for \(i = 2; i < m;} } }
! { dg-final { scan-log {powi} 0 } }
! { dg-final { same-output } }
