"""Text that this build skips, or a macro that it sets, must not be what a proof rests on."""

import pytest

from tests.source.analysis.outcomes import outcome

TRANSPOSE = """
    for (int j = 0; j < n; j++) // here
        for (int i = 0; i < n; i++)
            c[i][j] = b[j][i] + 1;
"""
ARRAYS = "double b[48][48], c[48][48];"


def other(inactive, active=""):
    return f"\n#ifdef OTHER\n{inactive}\n#else\n{active}\n#endif\n"


@pytest.mark.parametrize(
    ("before", "pointer", "legality"),
    [
        (other("#define ONLY", "#define ONLY restrict"), "double *ONLY", "assumed"),
        ("#ifndef ONLY\n#define ONLY restrict\n#endif\n", "double *ONLY", "assumed"),
        (other("#define restrict"), "double *restrict", "assumed"),
        (other("typedef double *row;", "typedef double *restrict row;"), "row", "assumed"),
        (other("#define ONLY", "#define ONLY restrict"), "double *restrict", "proven"),
        (other("#define ONLY __restrict", "#define ONLY restrict"), "double *ONLY", "proven"),
        ("#ifndef A_H\n#define A_H\n#define ONLY restrict\n#endif\n", "double *ONLY", "proven"),
    ],
)
def test_restrict_counts_only_if_every_build_has_it(tmp_path, before, pointer, legality):
    text = f"""{before}
void f(int n, {pointer} c, {pointer} b) {{
    for (int j = 0; j < n; j++) // here
        for (int i = 0; i < n; i++)
            c[i] = c[i] / 2 + b[j];
}}"""
    assert outcome(tmp_path, a_c=text).offered["interchange"] == legality


C_ALIASES = {
    "macro": (ARRAYS + other("#define c b"), ""),
    "global pointer": ("double b[48][48];" + other("double (*c)[48] = b;", "double c[48][48];"), ""),
    "hiding pointer": (ARRAYS, other("double (*c)[48] = b;")),
    "local pointer": ("double a[48][48], b[48][48];", other("double (*c)[48] = b;", "double (*c)[48] = a;")),
    "assignment": ("double a[48][48], b[48][48];", "double (*c)[48] = a;" + other("c = b;")),
    "allocation": (
        "#include <stdlib.h>\ndouble b[48][48];",
        "double (*c)[48] = malloc(sizeof b);" + other("c = b;"),
    ),
}
C_HARMLESS = {
    "precision": (other("float b[48][48], c[48][48];", ARRAYS), ""),
    "other function": (ARRAYS + other("void g(double *b) { double *c = b; }"), ""),
    "printing": (ARRAYS, other("show(n, *b, &c[0][0]); n = 2 * n;")),
}


@pytest.mark.parametrize("case", [*C_ALIASES, *C_HARMLESS])
def test_an_inactive_branch_in_c(tmp_path, case):
    before, inside = (C_ALIASES | C_HARMLESS)[case]
    found = outcome(tmp_path, a_c=f"{before}\nvoid f(int n) {{ {inside} {TRANSPOSE} }}")
    assert found.proves("interchange") == (case in C_HARMLESS)


DECLARED = "real :: b(48, 48), c(48, 48)"
FORTRAN_ALIASES = {
    "equivalence": ("", DECLARED + other("equivalence (b, c)")),
    "pointer": ("", other("real, pointer :: b(:, :), c(:, :)", "real, allocatable :: b(:, :), c(:, :)")),
    "macro": ("", DECLARED + other("#define c b")),
    "included": ("", DECLARED + other("include 'same.inc'")),
    "in a module": (DECLARED + other("equivalence (b, c)"), "use m"),
    "renamed": (DECLARED, other("use m, only: b, c => b", "use m")),
}
FORTRAN_HARMLESS = {
    "precision": ("", other("real(8) :: b(64, 64), c(64, 64)", DECLARED)),
    "other names": ("", other("use mpi") + DECLARED + other("real, pointer :: p(:)\ncommon /ranks/ me")),
    "other routine": (
        f"{DECLARED}\ncontains" + other("subroutine g(b)\nreal, pointer :: b(:)\nend subroutine"),
        "use m",
    ),
}


@pytest.mark.parametrize("case", [*FORTRAN_ALIASES, *FORTRAN_HARMLESS])
def test_an_inactive_branch_in_fortran(tmp_path, case):
    module, declarations = (FORTRAN_ALIASES | FORTRAN_HARMLESS)[case]
    text = f"""
subroutine f(n)
{declarations}
do i = 1, n ! here
  do j = 1, n
    c(i, j) = b(j, i) + 1
  end do
end do
end
"""
    found = outcome(tmp_path, a_F90=text, m_F90=f"module m\n{module}\nend\n", same_inc="equivalence (b, c)\n")
    assert found.proves("interchange") == (case in FORTRAN_HARMLESS)


@pytest.mark.parametrize(("outer", "inner", "kind"), [("here", "", "interchange"), ("", "here", "simd")])
def test_a_template_may_be_instantiated_so_that_two_arrays_have_one_type(tmp_path, outer, inner, kind):
    text = f"""
template <class T> void blend(T *c, int *b, int n) {{
    for (int j = 0; j < n; j++) // {outer}
        for (int i = 0; i < n; i++) // {inner}
            c[i] = c[i] / 2 + b[j];
}}
void f(double *c, int *b) {{ blend(c, b, 9); }}
"""
    assert outcome(tmp_path, a_cc=text).offered[kind] == "assumed"
