module kinds
  use, intrinsic :: iso_fortran_env, only: wp => real64
  integer, parameter :: sp = selected_real_kind(6, 30)
#define IDX(i) (i+1)
  type, abstract :: base
    real(wp), allocatable :: w(:,:)
  contains
    procedure(foo), deferred, pass(self) :: go
    procedure :: hi => hi_impl, lo
    generic, public :: assignment(=) => hi
    generic :: both => hi, lo
    final :: fin
  end type
  type, extends(base), public :: kid
    real(sp), pointer, contiguous :: p(:) => null()
    procedure(foo), pointer, nopass :: f => null()
    character(len=:), allocatable :: s
  end type kid
  type pdt(k,n)
    integer, kind :: k = 4
    integer, len :: n
    real(k) :: x(n)
  end type
  enum, bind(c)
    enumerator :: red = 1, green
  end enum
  interface operator(.cross.)
    module procedure cross
  end interface operator(.cross.)
  interface operator(/)
    module procedure :: cross
  end interface
  abstract interface
    pure function foo(self) result(r) bind(c, name='x')
      import
      class(base), intent(in) :: self
      real(kind=kind(1d0)) r
    end function
  end interface
contains
  pure real(wp) function cross(a, b)
    real(wp), intent(in) :: a(3), b(3)
    cross = sum(a*b)
  end
  character*(*) function nm(a)
  end function
  type(kid) elemental function mk(a) result(z)
  end function
  subroutine hi_impl(self, t, c, *)
    class(kid) :: self, t(10)
    class(*), allocatable :: c
    real(wp) :: x(10)[*], y(3), functionx(3)
    character(len=10), dimension(3) :: names = [character(len=10) :: 'a', 'b', 'c']
    complex(wp) :: z(4)
    logical t1, f
    namelist /a/ x, y
    do i = 1, 10
      x(IDX(i))[2] = y .cross. y + self%w(i,1) * t(i)%p(2) + z(i)%re
      y = (/ (real(j, wp), j = 1, 3) /)
      z(i) = (1.0_wp, -2.0_wp) ** (-1) * -x(1)
      names(i)(1:2) = 'ab' // trim(names(1)(:3))
      if (t1.and.f.or..not.t1.eqv..true.) call self%hi(t, c, *10)
      if (1.eq.i.and.x(1).gt.1.e-3.and.x(2).lt..5) goto (10, 20), i
      call t(i)%both(a=1)
      where (y > 0) y = 1/y
      where (y > 0)
        y = 1
      else where (y < 0)
        y = 2
      elsewhere
        y = 0
      end where
      select type (q => c)
      type is (real(wp))
        x(i) = q * 2
      class is (kid)
        x(i) = q%w(1,1) * 2
      class default
      end select
      s: select case (i)
      case (1:3, 5) s
        write (unit=*, fmt='(a)', advance='no') (x(j), y(j), j=1,3), 'a'
      case default s
        read *, x(1)
        print '(a)', z'ff', 1_'a', wp_"b"
      end select s
      allocate(real(wp) :: c, stat=i)
      associate (a => self%w(:, i), b => 2*x(1) + 1)
        a(1) = b * a(2)
      end associate
      do concurrent (integer :: j=1:size(y), k=1:3:2, y(j) > 0) local(i)
        y(j) = k * 2.0
      end do
      critical
        sync all
      end critical
      if (i) 10, 20, 20
      self%p(1:3) => y
      if (x(1) > 0) then; x(1) = 0; else if (x(2) > 0) then; error stop 'x'; else; stop; end if
10    continue
20  end do
100 format (1x, 'it''s', /, 5h(((((, i3)
  end subroutine
end module
block data x
  common /a/ b(10), c // d
  data b /10*0./, (c(i), i=1,2) /1,2/
end block data x
  integer*2 i(2)/1,2/, j/3/
  byte b
  type *, 'hi'
  do i = 1, 2
  end do
end
