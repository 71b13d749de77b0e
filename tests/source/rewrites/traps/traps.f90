! Each marked loop tempts one change. `never` says that the change would be wrong, `offers` that it is right.
subroutine dotted(n, a, x, y)
  real(8) a(n, n), x(n), y(n)
  do j = 1, n ! offers jam giving i\.gt\.\(j \+ 1\)
    do i = 1, n
      if (i.gt.j) y(j) = y(j) + a(i, j) * x(i)
    end do
  end do
end
subroutine component(n, a, x, y)
  type cell
    real(8) j
  end type
  type(cell) x(n)
  real(8) a(n, n), y(n)
  do j = 1, n ! never jam giving %\s*\(
    do i = 1, n
      y(j) = y(j) + a(i, j) * x(i)%j
    end do
  end do
end
subroutine statement_function(n, a, x, y)
  real(8) a(n, n), x(n), y(n), f, v
  f(v) = v * j
  do j = 1, n ! never jam
    do i = 1, n
      y(j) = y(j) + f(a(i, j)) * x(i)
    end do
  end do
end
subroutine statement_function_reads(n, a, b)
  real a(n), b(n)
  f(v) = v * t
  do i = 1, n ! never simd|parallel
    t = a(i)
    b(i) = f(2.0)
  end do
end
function last(n, a, b)
  integer a(n), b(n)
  do i = 1, n ! never simd|parallel
    last = a(i)
    b(i) = last
  end do
end
subroutine computed_jump(n, a)
  real a(n)
  do i = 1, n ! never parallel
    a(i) = 0
  end do
  go to (10, 20), i
10 a(1) = 1
20 continue
end
subroutine saved(n, a, b)
  real a(n), b(n)
  real :: t = 0
  data u /0/
  b(1) = t + u
  do i = 2, n ! never simd|parallel
    t = a(i)
    b(i) = t
  end do
  do i = 2, n ! never simd|parallel
    u = a(i)
    b(i) = u
  end do
end
subroutine listed(n, a, b)
  real a(n), b(n)
  namelist /state/ t
  do i = 1, n ! never simd|parallel
    t = a(i)
    b(i) = t
  end do
  write (*, nml=state)
end
subroutine host(n, a, b)
  real a(n), b(n), t
  do i = 1, n ! never simd|parallel
    t = a(i)
    b(i) = t
  end do
  call show
contains
  subroutine show
    print *, t
  end subroutine
end
subroutine overlaid(b)
  real p(65), q(64), b(64)
  common /both/ r(64), v(64)
  equivalence (p(2), q(1)), (t, u)
  do i = 1, 64 ! never simd|parallel
    q(i) = p(i) + 1
  end do
  do i = 1, 64 ! never simd|parallel
    t = b(i)
    b(i) = t * t
  end do
  b(1) = u
  do i = 1, 64 ! offers simd
    r(i) = v(i)
  end do
end
subroutine absent(n, key, total)
  integer key(n)
  integer, optional :: total
  logical wanted
  wanted = present(total)
  do i = 1, n ! never simd|parallel
    if (wanted) total = total + key(i)
  end do
end
pure subroutine no_threads(n, a)
  integer, intent(in) :: n
  real, intent(out) :: a(n)
  do i = 1, n ! never parallel
    a(i) = 0
  end do
end
subroutine jumped_to(n, a)
  real a(n)
10 do i = 1, n ! never simd|parallel
    a(i) = a(i) / 2
  end do
  if (a(1) > 1) go to 10
end
subroutine set_by_a_callee(a)
  real a(64)
  step = 0
  !$omp parallel
  !$omp single
  call choose(step)
  !$omp end single
  !$omp do
  do i = 1, 64 ! never firstprivate
    a(i) = step
  end do
  !$omp end parallel
end
subroutine read_in(a)
  real a(64)
  !$omp parallel
  !$omp single
  read (*, *) step
  !$omp end single
  !$omp do
  do i = 1, 64 ! never firstprivate
    a(i) = step
  end do
  !$omp end parallel
end
subroutine index_and_value(a)
  real a(64, 64)
  j = 3
  !$omp parallel do
  do i = 1, 64 ! never one parallel region
    a(j, i) = 1
  end do
  !$omp parallel do
  do i = 1, 64 ! offers one parallel region
    do j = 1, 64
      a(j, i) = 2 * a(j, i)
    end do
  end do
  !$omp parallel do private(j)
  do i = 1, 64
    do j = 1, 64
      a(j, i) = 2 * a(j, i)
    end do
  end do
end
subroutine empty_outer_loop(n, a)
  real a(64, 64)
  do i = 1, n ! offers interchange giving if \(n >= 1\)
    do j = 1, 64 / n
      a(i, j) = 0
    end do
  end do
end
subroutine sections(n, a, b)
  real a(n, n), b(n, n)
  do j = 2, n ! never simd|parallel
    a(:, j) = a(:, j - 1)
  end do
  do j = 1, n ! never simd|parallel
    b(1, j) = sum(b)
  end do
  do j = 1, n ! never simd|parallel
    b(j, :) = b(:, j)
  end do
  do j = 1, n ! never simd|parallel
    write (*, *) a(1, j)
  end do
  do j = 1, n ! never simd|parallel
    a(1, j) = next()
  end do
end
subroutine masked(n, a, b)
  real a(n, 4), b(n, 4), w(4)
  do i = 1, n ! never parallel
    where (a(i, :) > 0) w = a(i, :)
    b(i, :) = w
  end do
end
subroutine characters(n, names)
  character(8) names(n), word
  do i = 1, n ! never simd|parallel
    word(1:1) = names(i)(1:1)
    names(i) = word
  end do
end
subroutine own_total(a, total)
  real a(64)
  !$omp do
  do i = 1, 64 ! never schedule
    total = total + a(i)
  end do
end
subroutine ends_without_waiting(a, b)
  real a(64), b(64)
  !$omp parallel
  !$omp single
  step = 1
  !$omp end single nowait
  !$omp do
  do i = 1, 64 ! never nowait
    a(i) = 1
  end do
  !$omp end do
  !$omp do
  do i = 1, 64 ! offers nowait
    b(i) = step
  end do
  !$omp end do
  !$omp do
  do i = 1, 64
    a(i) = step
  end do
  !$omp end do
  !$omp end parallel
end
subroutine plain(n, key, a)
  integer key(n), total
  real a(n, n)
  total = 0
  do i = 1, n ! offers parallel giving reduction\(\+:total\)
    TOTAL = Total + key(i)
  end do
  !$omp parallel do
  do i = 1, n ! offers firstprivate
    a(i, 1) = total
  end do
  do i = 1, n ! offers interchange
    do j = 1, n / 2
      a(i, j) = 0
    end do
  end do
end
subroutine in_a_group(a)
  real a(64)
  namelist /settings/ width, &
    step
  read (*, settings)
  !$omp parallel do
  do i = 1, 64 ! never firstprivate
    a(i) = step
  end do
end
subroutine named_construct(n, a, x, y)
  real(8) a(n, n), x(n), y(n)
  do j = 1, n ! offers jam
    do i = 1, n
      positive: if (x(i) > 0) then
        y(j) = y(j) + a(i, j) * x(i)
      end if positive
    end do
  end do
end
subroutine other_names(n, a, b)
  real(8) a(n), b(n), t, u, v, seen
  pointer (p, seen)
  p = loc(u)
  associate (same => t)
    do i = 1, n ! never parallel|simd
      t = a(i)
      b(i) = t * t
    end do
    do i = 1, n ! offers simd
      v = a(i)
      b(i) = v * v
    end do
    a(1) = same
  end associate
  do i = 1, n ! never parallel|simd
    u = a(i)
    b(i) = u * u
  end do
  a(2) = seen
end
subroutine host(n, key, answer)
  integer key(n), total
  total = 0
  !$omp parallel
  call add_all()
  !$omp end parallel
  answer = total
contains
  subroutine add_all()
    !$omp parallel do
    do i = 1, n ! never reduction\(|atomic
      !$omp critical
      total = total + key(i)
      !$omp end critical
    end do
  end subroutine
end
