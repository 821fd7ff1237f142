! The convolution of contraction/conv2d.c, with taps indexed from -pad.
include 'harness.f90'

subroutine conv2d(y, x, w, bias, c_in, c_out, height, width, pad)
  implicit none
  integer, intent(in) :: c_in, c_out, height, width, pad
  real, intent(in) :: x(width, height, c_in), w(-pad:pad, -pad:pad, c_in, c_out), bias(c_out)
  real, intent(out) :: y(width, height, c_out)
  integer :: o, r, c, i, u, v
  real :: acc
  do o = 1, c_out
    do r = 1, height
      do c = 1, width
        acc = bias(o)
        do i = 1, c_in
          do u = -pad, pad
            do v = -pad, pad
              if (r + u < 1 .or. r + u > height .or. c + v < 1 .or. c + v > width) cycle
              acc = acc + x(c + v, r + u, i) * w(v, u, i, o)
            end do
          end do
        end do
        y(c, r, o) = max(acc, 0.0)
      end do
    end do
  end do
end subroutine

subroutine workload() bind(c)
  use harness
  implicit none
  integer :: c_in, c_out, side, pad
  real, pointer, contiguous :: x(:), w(:), bias(:), y(:)
  c_in = extent(2, 16, 64)
  c_out = extent(3, 32, 128)
  side = extent(6, 28, 56)
  pad = extent(1, 1, 1)
  x => singles(input_f32, c_in * side * side)
  w => singles(input_f32, c_out * c_in * 9)
  bias => singles(input_f32, c_out)
  y => singles(output_f32, c_out * side * side)
  do while (timing() /= 0)
    call conv2d(y, x, w, bias, c_in, c_out, side, side, pad)
  end do
end subroutine
