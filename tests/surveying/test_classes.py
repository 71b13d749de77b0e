import pytest

import hotloop
from hotloop.surveying.classes import REMEDIES

BODIES = [
    ("streaming", "c(i,j) = a(i,j) + s * b(i,j)"),
    ("streaming", "s = s + a(i,j) * b(i,j)"),
    ("stencil", "c(i,j) = s * (a(i-1,j) + a(i+1,j) + a(i,j-1) + a(i,j+1))"),
    ("stencil", "c(i,j) = x(i) * (a(i+1,j) - a(i,j)) + y(j) * (a(i,j+1) - a(i,j))"),
    ("dense with reuse", "do k = 1, n\nc(k,j) = c(k,j) + a(k,i) * b(i,j)\nend do"),
    ("dense with reuse", "y(j) = y(j) + a(i,j) * x(i)"),
    ("indirect", "y(j) = y(j) + a(i,j) * x(m(i,j))"),
    ("compute-heavy", "c(i,j) = exp(a(i,j)) * sin(a(i,j))"),
    ("compute-heavy", "c(i,j) = x(i) * a(i,j) ** s + y(j) * b(i,j)"),
    ("compute-heavy", "c(i,j) = atan2(a(i,j), b(i,j))"),
    ("streaming", "c(i,j) = a(i,j) ** 2 + b(i,j) ** 2.0d0"),
    (
        "branchy",
        "if (a(i,j) > s) then\nc(i,j) = s\nelse if (a(i,j) < 0) then\nc(i,j) = 0\nelse\ns = 2 * s\nend if",
    ),
]


@pytest.mark.parametrize(("expected", "body"), BODIES)
def test_textbook_kernels_get_their_class(tmp_path, expected, body):
    (tmp_path / "a.f90").write_text(
        "subroutine work(a, b, c, x, y, m, s, n)\nreal(8) :: a(n,n), b(n,n), c(n,n), x(n), y(n), s\n"
        f"integer :: m(n,n)\ndo j = 1, n\ndo i = 1, n\n{body}\nend do\nend do\nend\n"
    )
    (kernel,) = hotloop.survey(tmp_path, jobs=1, cache=False).projects[0].kernels()
    assert kernel.kernel_class == expected


def test_a_loop_that_calls_pow_outranks_one_whose_arithmetic_is_seldom_reached(tmp_path):
    (tmp_path / "a.c").write_text("""
        #include <math.h>
        void force(int n, int waves, double *restrict q, const double *x, const double *dq) {
            for (int i = 0; i < n; i++) {
                if (waves) q[i] += cos(x[i]) * sqrt(x[i]);
                q[i] += dq[i];
            }
        }
        void pressure(int n, double gamma, double *restrict p, const double *r, const double *t) {
            for (int i = 0; i < n; i++) p[i] = pow(r[i] * t[i], gamma);
        }
    """)
    first = max(hotloop.survey(tmp_path, jobs=1, cache=False).loops, key=lambda loop: loop.score)
    assert (first.function, first.metrics.FOP) == ("pressure", 2)


def test_every_class_has_a_remedy():
    assert set(REMEDIES) == {name for name, _ in BODIES}
