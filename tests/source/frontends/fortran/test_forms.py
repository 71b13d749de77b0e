"""Source forms, cpp and errors: which loops are found, and where."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotloop.source.frontends.fortran.lexical.forms import looks_like_fortran
from hotloop.source.frontends.fortran.reader import Reader
from hotloop.source.frontends.fortran.structure.module_index import Catalogue
from tests.surveying.projects import fortran_project, places, surveyed

CASES = Path(__file__).parents[3] / "cases" / "fortran"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def read(name, content):
    file = surveyed(Reader(CASES, Catalogue()).read(name, content))
    return sorted([loop.line, loop.end_line, loop.depth] for loop in file.loops), file.diagnostics


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text.removeprefix(b"\xef\xbb\xbf"),
        lambda text: text.rstrip(),
        lambda text: text.decode(errors="replace").lstrip("\ufeff").encode("utf-16"),
        lambda text: text.swapcase(),
    ],
    ids=["as it is", "CRLF", "CR", "BOM", "no last line end", "UTF-16", "other case"],
)
def test_each_case_gives_its_loops_however_it_is_saved(name, saved):
    loops, diagnostics = read(name, saved((CASES / name).read_bytes()))
    assert loops == EXPECTED[name]["loops"]
    assert bool(diagnostics) == EXPECTED[name].get("diagnostic", False)


def test_modern_fortran_is_read_without_a_diagnostic():
    loops, diagnostics = read("modern.F90", Path(__file__).with_name("modern.F90").read_bytes())
    assert diagnostics == ()
    assert loops == [[57, 101, 1], [91, 93, 2], [112, 113, 1]]


def test_long_fixed_lines_are_code_not_sequence_numbers(tmp_path):
    long_line = "      a(i) = a(i)".ljust(72) + "* 2.0 + 1.0"
    text = (
        f"      subroutine s(a)\n      real a(9)\n      do i = 1, 9\n{long_line}\n      end do\n      end\n"
    )
    (loop,) = fortran_project(tmp_path, {"s.f": text}).loops
    assert loop.metrics.FOP == 2


def test_free_form_is_recognised_under_a_fixed_suffix(tmp_path):
    text = "subroutine s(a)\nreal a(9)\ndo i = 1, &\n 9\ncall t(a)\nend do\nend\n"
    project = fortran_project(tmp_path, {"s.f": text})
    assert (places(project), list(project.diagnostics)) == ([[3, 6, 1]], [])


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        ("do i = 1, 2\n#ifdef A\nend do\n#else\nx = 1\nend do\n#endif", [[2, 7, 1]]),
        (
            "#ifdef A\ndo k = 1, 2\n#endif\ndo i = 1, 2\nend do\n#ifdef A\nend do\n#endif",
            [[3, 8, 1], [5, 6, 2]],
        ),
        ("#if A\nif (p) then\n#else\nif (q) then\n#endif\ndo i = 1, 2\nend do\nend if", [[7, 8, 1]]),
        ("call t(a, &\n#if A\n b)\n#else\n c)\n#endif\ndo i = 1, 2\nend do", [[8, 9, 1]]),
        ("do i = 1, &\n#if A\n n &\n#else\n m &\n#endif\n , 2\nend do", [[2, 9, 1]]),
        ("#define EACH(i) do i = 1, n\nEACH(j)\nend do", [[3, 4, 1]]),
        ("#if 0\nthis is prose, (not code\n#endif\ndo i = 1, 2\nend do", [[5, 6, 1]]),
        ("#include <missing.h>\nASSERT(n > 0)\n/* two\n lines */\ndo i = 1, 2\nend do", [[6, 7, 1]]),
        ("!$ do i = 1, 2\n!$ end do\n!$ only with threads", [[2, 3, 1]]),
    ],
)
def test_cpp_may_cut_across_constructs_and_statements(body, loops):
    assert read("s.F90", f"subroutine s\n{body}\nend\n".encode()) == (loops, ())


def test_branches_may_give_a_routine_two_headings():
    text = b"#if A\nsubroutine s(a)\n#else\nsubroutine s(a, b)\n#endif\ndo i = 1, 2\nend do\nend\n"
    assert read("s.F90", text) == ([[6, 7, 1]], ())


@pytest.mark.parametrize(
    ("broken", "line", "message"),
    [
        ("x = 1 +", 2, "expected a value"),
        ("do k = 1, 2", 2, "this DO is never closed"),
        ("end do", 2, "END DO has no DO"),
        ("real a(3", 2, "bracket is not closed"),
        ("hello there", 2, "not a Fortran statement"),
        ("if (x >) then\nend if", 2, "expected a value"),
    ],
)
def test_an_error_is_placed_and_costs_no_other_routine(broken, line, message):
    text = f"subroutine s\n{broken}\nend\nsubroutine t\ndo i = 1, 2\nend do\nend\n"
    loops, (diagnostic,) = read("s.f90", text.encode())
    assert (diagnostic.line, message in diagnostic.message) == (line, True)
    assert loops[-1] == [text.count("\n") - 2, text.count("\n") - 1, 1]


def test_an_included_file_may_declare_a_name_that_starts_with_function():
    assert read("a.inc", b"real functional(n)\ndo i = 1, n\nend do\n") == ([[2, 3, 1]], ())


def test_types_may_be_macros_that_only_the_build_defines(tmp_path):
    text = "subroutine s\nWORD_, intent(in) :: a(9)\nREAL_T b(9)\ndo i = 1, 9\nx = a(i) + b(i)\nend do\nend"
    project = fortran_project(tmp_path, {"s.F90": text})
    assert ([loop.metrics.AR[0] for loop in project.loops], list(project.diagnostics)) == ([2], [])


def test_a_modules_contains_may_stand_in_an_included_file():
    text = b"module m\ninclude 'more.f90'\nsubroutine s\ndo i = 1, 2\nend do\nend subroutine\nend module\n"
    assert read("m.f90", text) == ([[4, 5, 1]], ())


def test_headers_are_told_apart_by_their_content():
    assert looks_like_fortran(b"      integer n\n      parameter (n=3)\n      common /grid/ a(n)\n")
    assert not looks_like_fortran(b"/*\n call f(x)\n call g(x)\n*/\nreal norm(real *x);\n")


SAMPLES = [(name, (CASES / name).read_bytes()) for name in EXPECTED]
SAMPLES.append(("modern.F90", Path(__file__).with_name("modern.F90").read_bytes()))


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=False))
def test_damaged_text_gives_loops_within_the_file_and_no_exception(sample, random):
    name, content = sample
    for _ in range(3):
        at = random.randrange(len(content))
        inserted = random.choice(
            [b"", b"(", b")", b"'", b"&", b"\n", b"=", b"%", b":", b"\nend\n", b"\n#else\n"]
        )
        content = content[:at] + inserted + content[at + random.randrange(6) :]
    loops, _ = read(name, content)
    assert all(
        1 <= line <= end_line <= content.count(b"\n") + content.count(b"\r") + 1
        for line, end_line, _ in loops
    )
