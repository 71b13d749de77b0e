"""The example on the architecture page is a whole source change."""

import pytest

from hotloop.source.strategies.registry import AT_LOOPS
from tests.manual import example
from tests.source.rewrites.kernels import c_kernel, differing, kernel_in


@pytest.fixture(autouse=True)
def peeling(monkeypatch):
    monkeypatch.setitem(AT_LOOPS, "peel-first", example("peel_first"))


def test_it_keeps_every_bit_in_c(tmp_path):
    kernel = c_kernel(tmp_path, "for (int i = 1; i < n; i++)\n    a[i] += a[i - 1];")
    (change,) = kernel.offers("peel-first")
    assert "a[1] += a[1 - 1];" in kernel.after(change)
    assert differing(tmp_path, kernel, [change]) == []


def test_it_works_in_fortran_too(tmp_path):
    text = "subroutine f(n, a)\n  real a(n)\n  do i = 2, n\n    a(i) = i\n  end do\nend\n"
    kernel = kernel_in(tmp_path / "f.f90", text)
    peeled = "  if (2 <= n) then\n    a(2) = 2\n    do i = 3, n\n      a(i) = i\n    end do\n  end if\n"
    assert peeled in kernel.after(kernel.titled("peel first"))
