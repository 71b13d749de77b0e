"""The example in the page on extending is a whole source change."""

import re
from pathlib import Path

import pytest

from hotloop.source.strategies.registry import AT_LOOPS
from tests.source.rewrites.kernels import c_kernel, differing, kernel_in

PAGE = Path(__file__).parents[3] / "docs" / "extending.md"


@pytest.fixture(autouse=True)
def peeling(monkeypatch):
    names = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    monkeypatch.setitem(AT_LOOPS, "peel", names["peel"])


def test_it_keeps_every_bit_in_c(tmp_path):
    kernel = c_kernel(tmp_path, "for (int i = 1; i < n; i++)\n    a[i] += a[i - 1];")
    (change,) = kernel.offers("peel")
    assert "a[1] += a[1 - 1];" in kernel.after(change)
    assert differing(tmp_path, kernel, [change]) == []


def test_it_works_in_fortran_too(tmp_path):
    text = "subroutine f(n, a)\n  real a(n)\n  do i = 2, n\n    a(i) = i\n  end do\nend\n"
    kernel = kernel_in(tmp_path / "f.f90", text)
    peeled = "  if (2 <= n) then\n    a(2) = 2\n    do i = 3, n\n      a(i) = i\n    end do\n  end if\n"
    assert peeled in kernel.after(kernel.titled("peel"))
