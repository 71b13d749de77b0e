from hotloop.source.ir.loops import Language
from hotloop.surveying.fast_scan import looping_macros, skim
from tests.surveying.projects import surveyed

WRAPPER = b"""/* for (all) users */
#define CHECK(x) do { x; } while (0)
int declared(int);
namespace a {
int PREFIX(solve)(int n)
{
    if (n) { puts("while (1) }"); }
    return inner::work(n,
        sizeof(int)) + other(n);
}
}
"""


def test_functions_and_calls_are_found_without_parsing():
    (routine,) = surveyed(skim("a.cc", Language.CXX, WRAPPER, frozenset())).routines
    assert (routine.name, routine.line, routine.end_line) == ("solve", 5, 10)
    assert [(call.name, call.line) for call in routine.calls] == [("inner::work", 8), ("other", 9)]


def test_a_file_with_a_loop_is_left_to_the_parser_even_if_a_macro_hides_it():
    macros = looping_macros(b"#define N 3\n#define EACH(i) \\\n  for (i = 0; i < N; i++)\n")
    assert macros == {b"EACH"}
    assert skim("a.c", Language.C, b"void f() { EACH(i) g(); }", macros) is None
    assert skim("a.c", Language.C, b"void f() { while (g()); }", macros) is None
