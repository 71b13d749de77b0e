"""Sweeps over grids: masked ones, shared ones that belong innermost, divisions by ones, and lines of output.

Every case has two of them, so that their changes also run together.
"""

import random
from dataclasses import replace

from tests.source.legality.families import in_turn
from tests.source.legality.loop_cases import LOOPS
from tests.source.legality.procedure_cases import PROCEDURES, text_of


def masked(pick, turn):
    """It is also given null pointers, wherever the original does not follow them."""
    cell, beside = "[j * g->nx + i]", pick(("[j * n + i]", "[j * n + i]", "[j * n + i + 1]"))
    dry, own = "sweep_@(n, m, p, &dry);", f"g->depth{beside}"
    bounds, statement, with_null = in_turn(
        (
            ("g->nx g->ny", f"if (g->depth{cell} > 0.6) g->peak{cell} {pick(('+= 1', '/= 3'))};", dry),
            ("n m", f"p[j * n + i] += g ? {own} : 1;", "sweep_@(n, m, p, 0);"),
            ("n m", f"if ({own} > 0.6) g->peak[j * n + i] += {own} / 3;", f"{dry} sweep_@(n, 0, p, 0);"),
            ("n m", f"if (g && {own} > 0.6) p[j * n + i] /= 3;", "sweep_@(n, m, p, 0);"),
            ("g->nx m", f"if (g->depth{cell} < 0.6) continue; g->peak{cell} += 1;", dry),
            (
                "n m",
                f"if (!g) p[j * n + i] = 1; else if ({own} > 0.6) p[j * n + i] /= 3;",
                "sweep_@(n, m, p, 0);",
            ),
            ("g->nx g->ny", f"g->peak{cell} += g->depth{cell} > 0.6 ? p{cell} : 1;", ""),
            ("n g->ny", f"if (order[i] > 2) g->peak[j * n + i] += {own};", "sweep_@(2, m, p, &dry);"),
        ),
        turn,
    )
    columns, rows = bounds.split()
    return (
        f"""\
void sweep_@(int n, int m, double *p, struct grid *g) {{
    for (int i = {pick("001")}; i < {columns}; i++)
        for (int j = 0; j < {rows}; j++) {{
            {statement}
        }}
}}
""",
        f"sweep_@(n, m, p, &wet); {with_null}",
    )


def columns(pick, turn):
    """Each column is a recurrence, so threads can share out only the loop across them."""
    here, above = in_turn((("A[k][i]", "A[k - 1][i]"), ("p[k * n + i]", "p[(k - 1) * n + i]")), turn)
    clause, value = pick(
        (
            ("", f"{here} = {above} / 3 + i;"),
            (" schedule(dynamic)", f"{here} += {above} * B[k][i];"),
            (" private(t)", f"t = {above} / 3; {here} = t + V[k];"),
            (" reduction(+:count)", f"{here} = {above} / 3; count += i;"),
            (" firstprivate(t)", f"{here} = {above} * t;"),
            (" lastprivate(count)", f"{here} = {above} / 3; if (k == 1) V[i] = {here};"),
        )
    )
    last = "\n        count = i;" * ("lastprivate" in clause)
    return f"""\
    #pragma omp parallel for{clause}
    for (int i = {pick("01")}; i {pick(("< n", "<= n - 1"))}; i++) {{
        for (int k = 1; k < m; k++) {{
            {value}
        }}{last}
    }}
    kept += n > 1 ? count : 0;
"""


def c_case(seed):
    pick = random.Random(seed).choice
    sweep, calls = masked(pick, seed)
    return f"""\
{sweep}void run_@(int n, int m, double *p, double *q, Z *x, Z *y, Z *z) {{
    struct grid wet = {{n, m, p, q}}, dry = {{n, m, zeros, 0}};
    double t = 0.5;
    int count = 0;
{columns(pick, seed // 2)}    {calls}
}}
"""


def divisions(pick):
    """In some rounds one divisor is not 1."""
    terms = "e(i, j)", "(e(i, j) - g(9, j))", "g(i, j) * 3", "(-g(j, i))"
    a, b = (f"{pick(terms)} / stretch({pick('iij')})" for _ in "ab")
    statement = pick(
        (
            f"e(i, j) = {a} - {b}",
            f"e(i, j) = {a} + exp(-a(i))",
            f"e(i, j) = blend({a}, {b})",
            f"t = {a}\ne(i, j) = t + exp(-a(j))",
            f"call exchange(e(i, j) / stretch(i), g(i, j))\ng(i, j) = {a}",
        )
    )
    return [], [
        *("stretch = 1", f"if (n == {pick('47')}) stretch({pick(('1', 'n', 'n + 1', 'm'))}) = 1.5"),
        *("do j = 1, m", f"do i = {pick(('1, n', '2, n - 1'))}", statement, "end do", "end do"),
    ]


def lines(pick):
    write = pick(("write (11, '(i3, es24.16)') i, e(i, j)", "write (unit, '(2f9.5)') t, e(i, j) / a(j)"))
    before = pick(("", "t = t + e(i, j)", "t = exp(-a(j))", "if (i == 6) exit"))
    body = before, pick(("", "", "if (e(i, j) > 0.05) ")) + write
    return [], ["t = 1", "do j = 1, m", f"do i = {pick(('1, n', 'n, 1, -1'))}", *body, "end do", "end do"]


def fortran_columns(pick):
    statement = pick(("e(i, j) = e(i, j - 1) / 3 + i", "t = e(i, j - 1) / 3\ne(i, j) = t + g(i, j)"))
    nest = f"do i = {pick('12')}, n", "do j = 2, m", statement, "end do", "end do"
    return [], ["!$omp parallel do private(t)", *nest, pick(("", "!$omp end parallel do"))]


def fortran_case(seed):
    pick = random.Random(seed).choice
    pairs = (divisions, lines), (fortran_columns, divisions), (lines, fortran_columns)
    return text_of([shape(pick) for shape in in_turn(pairs, seed)])


GRIDS = replace(
    LOOPS,
    head=LOOPS.head + "struct grid { int nx, ny; double *depth, *peak; };\ndouble zeros[400];\n",
    case=c_case,
    kinds=("interchange", "simd"),
    builds=(("gcc",), ("gcc", "-O1", "-ftree-vectorize")),
    library="",
)
FORTRAN_GRIDS = replace(
    PROCEDURES,
    case=fortran_case,
    kinds=("unit-divisors", "batch", "interchange", "remember", "hoist"),
    # Without -nostdinc, gfortran calls the vector `exp` in some loop orders, which only machine code shows.
    builds=(("gfortran",), ("gfortran", "-O1", "-ftree-vectorize", "-nostdinc")),
)
