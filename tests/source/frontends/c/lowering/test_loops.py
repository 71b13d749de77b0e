"""Loop headers, spans and directives."""

import pytest

from hotloop.source.ir.loops import Block
from tests.source.frontends.c.notation import loops_of, quoted, read_text, value

MACROS = """
#define N 10 + 2
#define SECOND(x, y) y
#define BOUND SECOND(N, n)
#define BELOW_N < n
#define EACH(i) for (int i = 0; i < n; i++)
#define TWO(i) a[i] = 1; a[i + 1] = 2
#define CHUNK 4
#define PRAGMA(text) _Pragma(#text)
"""


def read_body(folder, body):
    source = read_text(folder, f"{MACROS}void f(int n, unsigned u, double *a) {{ int i, k;\n{body}\n}}")
    assert source.diagnostics == ()
    return source


@pytest.mark.parametrize(
    ("header", "bounds"),
    [
        ("i = 0; i < n; i++", "0 < n 1"),
        ("long j = n; 0 <= j; j -= 2", "n >= 0 -2"),
        ("i = 1; i != n; i = i + k", "1 != n k"),
        ("unsigned j = u; j > 0; --j", "u > 0 -1"),
        ("i = 0; i < u; i++", "0 < u 1"),
        ("i = k - 1; i < u; i++", None),
        ("i = n; i >= u; i--", None),
        ("i = 0; i < 2.5; i++", None),
        ("i = 1; i < n; i *= 2", None),
        ("i = 1; i < n; i += i", None),
        ("i = 0; i < n--; i++", None),
        ("i = 0, k = 0; i < n; i++, k++", None),
        ("; i < n; i++", None),
        ("double *p = a; p < a + n; p++", None),
    ],
)
def test_counted_loops(tmp_path, header, bounds):
    found = loops_of(read_body(tmp_path, f"for ({header}) a[0] = 0;"))[0].bounds
    assert (
        found and f"{value(found.first)} {found.comparison} {value(found.limit)} {value(found.step)}"
    ) == bounds


def test_a_loop_that_sets_its_own_index_is_not_counted(tmp_path):
    assert loops_of(read_body(tmp_path, "for (i = 0; i < n; i++) if (k) a[i++] = 0;"))[0].bounds is None


@pytest.mark.parametrize(
    ("test", "text"),
    [("i < N", "N"), ("i < BOUND", "BOUND"), ("i < BOUND - 1", "BOUND - 1"), ("i BELOW_N", None)],
)
def test_a_limit_is_editable_if_its_text_is_exactly_the_limit(tmp_path, test, text):
    source = read_body(tmp_path, f"for (i = 0; {test}; i++) a[i] = SECOND(0, 1) ;")
    (loop,) = loops_of(source)
    span = loop.bounds.limit.span
    assert (quoted(source, span) if span.editable else None) == text
    assert quoted(source, loop.header) == f"for (i = 0; {test}; i++)"
    assert loop.span.editable and quoted(source, loop.span).endswith("SECOND(0, 1) ;")
    assert loop.body[0].span.editable


def test_what_a_macro_makes_is_analysed_but_not_editable(tmp_path):
    made, cut, whole = loops_of(
        read_body(tmp_path, "EACH(j) a[j] = 0; for (;;) TWO(i); for (;;) { TWO(i); }")
    )
    assert made.bounds and not made.span.editable
    assert not cut.span.editable
    assert whole.span.editable and [it.span.editable for it in whole.body] == [False, False]


def clauses(directive):
    return [(clause.name, clause.argument) for clause in directive.clauses]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_pragmas_as_people_write_them(tmp_path, line_end, mark):
    text = f"""{mark}{MACROS}/* Δt, ρ
#pragma omp in a comment */
void f(int n, double *a) {{
#if 0
#pragma omp simd
#endif
  #  pragma omp parallel for simd default(none) \\
        shared(a, n), schedule(static, CHUNK) // why
    for (int i = 0; i < n; i++) a[i] = 0;
    PRAGMA(omp for collapse(CHUNK))
    for (int i = 0; i < n; i++) a[i] = 0;
    _Pragma("GCC ivdep")
    for (int i = 0; i < n; i++) a[i] = 0;
}}"""
    source = read_text(tmp_path, text.replace("\n", line_end))
    (first,), (second,), (third,) = (loop.directives for loop in loops_of(source))
    assert first.words == ("parallel", "for", "simd")
    assert clauses(first) == [("default", "none"), ("shared", "a, n"), ("schedule", "static, 4")]
    assert quoted(source, first.span).endswith("CHUNK)") and first.span.end_line == first.span.line + 1
    assert quoted(source, first.clauses[2].span) == "schedule(static, CHUNK)"
    assert (second.words, clauses(second), second.span.editable) == (("for",), [("collapse", "4")], False)
    assert (third.family, third.words) == ("gcc", ("ivdep",))
    assert loops_of(source)[0].span.line == first.span.end_line + 1


def test_directives_go_to_what_they_govern(tmp_path):
    body = """#pragma omp parallel
    #pragma omp for
    for (i = 0; i < n; i++) {
        #pragma omp flush
        #pragma omp atomic
        a[0] += 1;
        #pragma omp critical(name)
        { k = 1; k = 2; }
        #pragma omp taskyield
    }"""
    region = read_body(tmp_path, body).routines[0].body[-1]
    assert isinstance(region, Block) and region.directives[0].words == ("parallel",)
    (loop,) = region.body
    assert loop.directives[0].words == ("for",)
    found = [(block.directives[0].words[0], len(block.body)) for block in loop.body]
    assert found == [("flush", 0), ("atomic", 1), ("critical", 2), ("taskyield", 0)]
