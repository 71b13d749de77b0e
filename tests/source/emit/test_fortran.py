"""Rewrites in free and fixed form: they compile within the line limits, and keep every bit."""

import pytest

from tests.source.rewrites.kernels import kernel_in, run, sound

FREE = f"""\
subroutine kernel(n, a, b, c)
  implicit none
  integer, intent(in) :: n
  real(8) :: a(70, 70), b(70, 70), c(70, 70), total
  integer :: i, j, k
  !$omp parallel do default(none) shared(a, b, c, n) private(total) {" " * 50} private(k) ! rows
  rows: do i = 1, n
    do j = 1, n
      total = 0
      do k = 1, n   ! the product
        total = total + a(i, k) * &
                        b(k, j)
      end do
      c(i, j) = total
    end do
  end do rows
  !$omp end parallel do
end subroutine
"""

FIXED = """\
      SUBROUTINE kernel(N, A, B, C)
      DOUBLE PRECISION A(70,70), B(70,70), C(70,70)
      DO 10 I = 1, N
         DO 10 J = 1, I
            C(I,J) = 0
C           The product.
            DO 10 K = 1, N
               C(I,J) = C(I,J) + A(I,K) * B(K,J) + A(I,K) * B(K,J) + 1.0
   10 CONTINUE
      DO 30 I = 2, N
      DO 20 J = N, 1, -1
   20 A(I,J) = A(I-1,J) / 3
     $   + B(I,J)
   30 CONTINUE
      END
"""

DRIVER = """\
subroutine trial(kernel)
  external kernel
  real(8) :: a(70, 70), b(70, 70), c(70, 70)
  integer(8) :: digest, sizes(5) = [0, 1, 2, 32, 67]
  digest = 0
  do m = 1, 5
    a = reshape([(1d0 / i, i = 1, 4900)], [70, 70]); b = transpose(a) + 0.1d0; c = 0.3d0
    call kernel(int(sizes(m)), a, b, c)
    do j = 1, 70
      do i = 1, 70
        digest = ieor(ishftc(digest, 7), ieor(transfer(a(i, j), digest), ishftc(transfer(c(i, j), digest), 3)))
      end do
    end do
  end do
  print *, digest
end subroutine
"""


@pytest.mark.parametrize(("text", "suffix"), [(FREE, ".f90"), (FIXED, ".f")], ids=["free", "fixed"])
def test_changes_keep_every_bit(tmp_path, text, suffix):
    kernel = kernel_in(tmp_path / f"kernel{suffix}", text)
    chosen = {(it.line, *(step.split()[0] for step in it.title.split(" + "))): it for it in sound(kernel)}
    assert {"interchange", "tile", "distribute", "unroll-and-jam", "simd"} <= {
        step for key in chosen for step in key
    }
    versions = [kernel.after(), *map(kernel.after, chosen.values())]
    (tmp_path / f"all{suffix}").write_text(
        "".join(it.replace("kernel(", f"kernel{n}(") for n, it in enumerate(versions))
    )
    names = [f"kernel{n}" for n in range(len(versions))]
    main = [*(f"external {name}" for name in names), *(f"call trial({name})" for name in names), "end"]
    (tmp_path / "main.f90").write_text(DRIVER + "\n".join(main) + "\n")
    options = "-O1", "-fcheck=bounds", "-fopenmp", "-Werror=line-truncation", "-std=legacy"
    run(tmp_path, "gfortran", *options, f"all{suffix}", "main.f90", "-o", "all")
    original, *digests = run(tmp_path, "./all").split()
    assert [key for key, digest in zip(chosen, digests, strict=True) if digest != original] == []


def test_an_interchange_keeps_labels_in_place(tmp_path):
    kernel = kernel_in(tmp_path / "kernel.f", FIXED, 10)
    (interchange,) = (it for it in kernel.offers("interchange") if "+" not in it.title)
    assert "      DO 30 J = N, 1, -1\n      DO 20 I = 2, N\n   20 A(I,J)" in kernel.after(interchange)


def test_arrays_are_never_firstprivate(tmp_path):
    kernel = kernel_in(tmp_path / "kernel.f90", FREE, 7)
    assert [it.title for it in kernel.offers("firstprivate")] == ["firstprivate(n)"]


def test_lines_with_sequence_numbers_are_not_moved(tmp_path):
    cards = "".join(f"{line:72}KERN{n:04}\n" for n, line in enumerate(FIXED.splitlines()))
    assert "sequence numbers" in kernel_in(tmp_path / "kernel.f", cards, 10).reasons("interchange")
