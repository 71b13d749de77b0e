"""Metrics against counts worked out by hand."""

from pathlib import Path

import pytest

from hotloop.source.frontends.c.reader import read_without_build
from tests.surveying.projects import fortran_project, surveyed

DECLARATIONS = (
    "real(8) a(9, 9), b(9, 9), v(9), x, y\nreal s(9), z\ncomplex(8) c(9)\ninteger p(9)\nlogical m(9)"
)


@pytest.fixture
def nest(tmp_path):
    def measure(body):
        text = f"subroutine t\n{DECLARATIONS}\ndo j = 1, n\n{body}\nend do\nend"
        project = fortran_project(tmp_path, {"t.f90": text})
        assert list(project.diagnostics) == []
        return next(project.loops)

    return measure


@pytest.mark.parametrize(
    ("body", "flops"),
    [
        ("x = x * y + y / 2 - x**2", 5),
        ("x = x*y + x*y", 2),
        ("k = j * 2 + 1; x = -y", 0),
        ("x = (j + 1) * y", 1),
        ("x = x*y\ndo i = 1, n\ny = x*y\nend do", 2),
        ("c(j) = c(j) * c(j)", 1),
        ("z = sqrt(z)", 11),
        ("x = sqrt(x) + dsqrt(y)", 21 + 21 + 1),
        ("z = exp(z); z = alog(z); x = log(x)", 19 + 19 + 23),
        ("z = sin(z); x = cos(x); z = tan(z); x = tan(x)", 29 + 31 + 58 + 64),
        ("x = mod(x, y); x = sign(x, y); k = nint(x); k = mod(j, 2)", 8 + 2 + 2),
        ("x = max(x, y, 0d0); x = abs(x); x = acos(x); k = size(v)", 2 + 1 + 1),
    ],
)
def test_floating_point_operations(nest, body, flops):
    assert flops == nest(body).metrics.FOP


@pytest.mark.parametrize(
    ("body", "statements", "branches"),
    [
        ("continue", 2, 0),
        ("if (x > 0) x = 0", 3, 1),
        ("if (x > 0) then\nx = 0\nelse if (x < 0) then\nx = 1\nelse\nx = 2\nend if", 7, 3),
        ("select case (j)\ncase (1)\nx = 0\ncase default\nend select", 5, 2),
        ("where (m)\nv = 0\nelsewhere\nv = 1\nend where", 5, 2),
        ("do 5 i = 1, n\ndo 5 k = 1, n\n5 continue", 4, 0),
    ],
)
def test_statements_and_branches(nest, body, statements, branches):
    metrics = nest(body).metrics
    assert (metrics.St, metrics.Br) == (statements, branches)


@pytest.mark.parametrize(
    ("body", "references", "indirect", "moved"),
    [
        ("a(i, j) = a(i, j) + a(i, j)", (3, 3, 3), (0, 0, 0), 24),
        ("x = a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, 1 + j) + a(i, k)", (5, 4, 2), (0, 0, 0), 40),
        ("s(j) = s(j + 1) + s(j - 1)", (4, 3, 3), (0, 0, 0), 16),
        ("v(p(j)) = v(max(j, 2))", (4, 4, 4), (3, 3, 3), 28),
        ("if (m(j)) c(j) = 0", (2, 2, 2), (0, 0, 0), 32),
        ("a(:, j) = b(:, j) + b(:, j + 1) + v", (5, 5, 4), (0, 0, 0), 40),
        ("call u(a, v(j))", (1, 1, 1), (0, 0, 0), 8),
    ],
)
def test_array_references(nest, body, references, indirect, moved):
    loop = nest(body)
    assert (loop.metrics.AR, loop.metrics.IAR, loop.features.bytes[0]) == (references, indirect, moved)
    assert tuple(map(sum, zip(loop.metrics.DAR, indirect, strict=True))) == references


@pytest.mark.parametrize(
    ("one", "next_one", "matrix"), [("j, i", "j + 1, i", (6, 3, 3)), ("i, j", "i, j + 1", (6, 6, 3))]
)
def test_plane_rotations_of_rows_and_of_columns(nest, one, next_one, matrix):
    """The shape of LAPACK's dlasr. Its two vectors add one reference each under every scheme."""
    loop = nest(
        f"x = v(j); y = s(j)\ndo i = 1, n\nz = a({next_one})\na({next_one}) = x * z - y * a({one})\n"
        f"a({one}) = y * z + x * a({one})\nend do"
    )
    assert tuple(count - 2 for count in loop.metrics.AR) == matrix
    assert tuple((8 * count + 8 + 4) / 6 for count in matrix) == loop.metrics.BF


def test_features_of_a_matrix_product_and_of_a_time_step(nest):
    product = nest("do k = 1, n\ndo i = 1, 3\na(k, j) = a(k, j) + b(k, i) * b(i, j)\nend do\nend do").features
    assert (product.height, product.variable_height, product.reductions, product.reused_references) == (
        3,
        2,
        1,
        3,
    )
    step = nest("a(2:8, :) = b(1:7, :) + b(3:9, :)\nprint *, j").features
    assert (step.repeats, product.repeats, step.height, step.stencil_points, step.io) == (
        True,
        False,
        3,
        2,
        1,
    )


def test_a_subscript_that_was_fetched_from_an_array_is_a_gather(nest):
    loop = nest("k = p(j)\ns(j) = v(k)")
    assert (loop.metrics.IAR[0], loop.features.gathers) == (0, 1)


def test_c_has_the_same_metrics_with_its_last_subscript_contiguous(nest, tmp_path):
    (tmp_path / "t.c").write_text(
        "#include <math.h>\ndouble a[9][9], b[9][9]; int p[9];\nvoid t(int n, int i) {\n"
        "for (int j = 0; j < n; j++)\n"
        "  if (i) a[j][i] += sqrt(b[j][i + 1] * b[j][i]) / b[j - 1][p[i]];\n}\n"
    )
    (loop,) = surveyed(read_without_build(tmp_path / "t.c", tmp_path)).loops
    fortran = nest("if (i > 0) a(i, j) = a(i, j) + sqrt(b(i + 1, j) * b(i, j)) / b(p(i), j - 1)")
    assert loop.metrics == fortran.metrics
    assert (loop.metrics.FOP, loop.metrics.AR) == (24, (7, 6, 5))


def test_directives_and_references_are_recorded_with_their_places(tmp_path):
    text = (Path(__file__).parents[1] / "cases" / "fortran" / "directives.f90").read_text()
    (file,) = fortran_project(tmp_path, {"d.f90": text}).files
    assert [[(each.family, each.text) for each in loop.directives] for loop in file.loops] == [
        [("acc", "parallel loop collapse(2) copy(a) copyin(b)")],
        [],
        [("omp", "parallel do")],
        [("ocl", "norecurrence"), ("dir", "ivdep"), ("ibm", "assert(nodeps)")],
    ]
    lines = text.split("\n")
    written = [
        lines[each.line - 1][each.column : each.end_column] for each in file.details().mentions if each.writes
    ]
    assert written == ["a(i, j)", "b(i, j)"]
