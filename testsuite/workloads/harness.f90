! The harness as a Fortran workload sees it.  Each one includes this file.
module harness
  use iso_c_binding
  implicit none
  abstract interface
    type(c_ptr) function source(n) bind(c)
      import
      integer(c_size_t), value :: n
    end function
  end interface
  procedure(source), bind(c) :: input_f32, input_f64, output_f32, output_f64
  interface
    integer(c_int) function extent(tiny, medium, large) bind(c, name="dim")
      import
      integer(c_int), value :: tiny, medium, large
    end function
    integer(c_int) function timing() bind(c)
      import
    end function
  end interface
contains
  function singles(from, n) result(p)
    procedure(source) :: from
    integer, intent(in) :: n
    real(c_float), pointer, contiguous :: p(:)
    call c_f_pointer(from(int(n, c_size_t)), p, [n])
  end function

  function doubles(from, n) result(p)
    procedure(source) :: from
    integer, intent(in) :: n
    real(c_double), pointer, contiguous :: p(:)
    call c_f_pointer(from(int(n, c_size_t)), p, [n])
  end function
end module
