"""What the model promises about variables. A wrong promise here becomes a wrong proof."""

import pytest

from hotloop.source.ir.expressions import Kind, Pointee, Storage
from hotloop.source.ir.loops import Declare, walk
from tests.source.frontends.c.notation import loops_of, read_text

START = "#include <stdlib.h>\nvoid keep(void *);\ndouble *other;\n"
USE = "for (int i = 0; i < 9; i++) p[i] = 0;"


def target(folder, text, name="code.c"):
    source = read_text(folder, text, name)
    assert source.diagnostics == ()
    return loops_of(source, "f")[-1].body[0].target


@pytest.mark.parametrize(
    ("code", "pointee"),
    [
        ("void f(double *p) { USE }", Pointee.ANY),
        ("void f(double *restrict p) { USE }", Pointee.RESTRICT),
        ("void f(double p[restrict 9]) { USE }", Pointee.RESTRICT),
        ("void f(double *restrict p) { other = p + 1; USE }", Pointee.OWNED),
        ("void f(double *restrict p) { other = &p[1]; USE }", Pointee.OWNED),
        ("void f(double *restrict p) { p = other; USE }", Pointee.ANY),
        ("void f(double *restrict *p) { for (int i = 0; i < 9; i++) p[i] = 0; }", Pointee.ANY),
        ("void f(void) { double *p = malloc(72); USE free(p); }", Pointee.RESTRICT),
        ("void f(void) { double *p = 0; p = (double *)calloc(9, 8); keep(p); USE }", Pointee.OWNED),
        ("void f(void) { double *p; other = p = malloc(72); USE }", Pointee.ANY),
        ("void f(int n) { double *p = malloc(72); if (n) p = other; USE }", Pointee.ANY),
        ("void f(void) { double *p = malloc(72); keep(&p); USE }", Pointee.ANY),
        ("void f(void) { double *p = malloc(72); p++; USE }", Pointee.ANY),
        ("void f(double *p, int n) { if (n) p = malloc(72); USE }", Pointee.ANY),
        ("static double *p; void g(void) { p = malloc(72); } void f(void) { USE }", Pointee.RESTRICT),
        ("static double *p; void f(void) { p = malloc(72); USE } void g(void) { p = other; }", Pointee.ANY),
        ("double *p; void f(void) { p = malloc(72); USE }", Pointee.ANY),
    ],
)
def test_what_a_pointer_may_overlap(tmp_path, code, pointee):
    assert target(tmp_path, START + code.replace("USE", USE)).path[0].pointee is pointee


def test_placement_new_owns_nothing(tmp_path):
    code = f"#include <new>\nvoid f(void *room) {{ double *p = new (room) double[9]; {USE} }}"
    assert target(tmp_path, code, "code.cpp").path[0].pointee is Pointee.ANY


@pytest.mark.parametrize(
    ("before", "escapes"),
    [
        ("int y = x + 1; x++; y = sizeof x; y = y ? x : 0; by_value(x);", False),
        ("lend(x);", False),
        ("int *p = &x;", True),
        ("int &r = x;", True),
        ("const int &r = x;", True),
        ("const int &r = same(x);", True),
        ("int y; int &r = y ? x : y;", True),
        ("int &r = ++x;", True),
        ("change(x);", True),
        ("auto later = [&] { x++; };", True),
        ("struct Holder { int &r; } holder{x};", True),
    ],
)
def test_whether_a_local_escapes(tmp_path, before, escapes):
    start = "void by_value(int); void change(int &); int lend(const int &); const int &same(const int &);"
    code = f"{start} void f() {{ int x = 0; {before} for (int i = 0; i < 9; i++) x = i; }}"
    assert target(tmp_path, code, "code.cpp").variable.escapes is escapes


@pytest.mark.parametrize(
    ("start", "escapes", "storage"),
    [
        ("static double p[9];", False, Storage.STATIC),
        ("static double p[9]; double *q = p;", True, Storage.STATIC),
        ("static double p[9]; double *g(void) { return &p[2]; }", True, Storage.STATIC),
        ("double p[9];", True, Storage.STATIC),
        ("static _Thread_local double p[9];", False, Storage.THREAD),
        ("static double o, p[9];\n#pragma omp threadprivate(o, \\\n p)\n", False, Storage.THREAD),
    ],
)
def test_arrays_outside_routines(tmp_path, start, escapes, storage):
    variable = target(tmp_path, f"{start} void f(void) {{ {USE} }}").variable
    assert (variable.escapes, variable.storage) == (escapes, storage)


@pytest.mark.parametrize(
    ("before", "escapes"), [("Two y = x; y = x; x = y;", False), ("Two &r = (x = Two());", True)]
)
def test_a_plain_copy_lets_no_record_escape(tmp_path, before, escapes):
    code = f"struct Two {{ int a, b; }}; void f() {{ Two x; {before} for (int i = 0; i < 9; i++) x.a = i; }}"
    assert target(tmp_path, code, "code.cpp").variable.escapes is escapes


def test_types(tmp_path):
    code = """
    struct Plain { double x[3]; };
    struct Counted { Counted(); Counted(const Counted &); };
    template <class T> struct Box { T item; };
    void f(int n) {
        unsigned short small; volatile int flag; double grid[4][5], varying[n];
        Plain plain; Box<Plain> boxed; Box<Counted> counted; int &alias = n;
    }"""
    routine = next(it for it in read_text(tmp_path, code, "code.cpp").routines if it.name == "f")
    types = {it.variable.name: it.variable.type for it in walk(routine.body) if isinstance(it, Declare)}
    assert (types["small"].kind, types["small"].size, types["small"].signed) == (Kind.INTEGER, 2, False)
    assert types["flag"].volatile
    assert (types["grid"].size, types["varying"].size, types["boxed"].size) == (160, None, 24)
    assert {name for name, it in types.items() if not it.copyable} == {"counted", "alias"}


def test_members_that_share_bytes_are_overlaid(tmp_path):
    code = """struct s { union { struct { int a; }; float b; }; int c : 3; int d; };
    void f(struct s *p) { for (;;) { p->a = 0; p->b = 0; p->c = 0; p->d = 0; } }"""
    body = loops_of(read_text(tmp_path, code))[0].body
    assert [it.target.path[-1].overlaid for it in body] == [True, True, True, False]
