from pathlib import Path

import pytest

from hotloop.lab.recipe import ORIGINAL
from hotloop.source.compilation import Compilation
from hotloop.source.emit.c import CStyle
from hotloop.source.frontends.c.reader import read
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.source import SourcePolicy, source_space

BOTH = frozenset({"openmp", "loops"})
LOOPS = """
#pragma omp parallel for
for (int i = 0; i < n; i++)
  for (int j = 0; j < n; j++)
    for (int k = 0; k < n; k++)
      %s;
}"""
MATRIX = """class Matrix { int columns; double *data; public:
  double &operator()(int i, int j) { return data[i * columns + j]; }
  const double &operator()(int i, int j) const { return data[i * columns + j]; } };
void f(int n, const Matrix &a, const Matrix &b, Matrix &c) {"""
PRODUCTS = {
    "arrays.c": "double a[999][999], b[999][999], c[999][999]; void f(int n) {"
    + LOOPS % "c[i][j] += a[i][k] * b[k][j]",
    "flat.c": "void f(int n, double *a, double *b, double *c) {" + LOOPS % "c[i*n+j] += a[i*n+k] * b[k*n+j]",
    "rows.c": "void f(int n, double **a, double **b, double **c) {" + LOOPS % "c[i][j] += a[i][k] * b[k][j]",
    "class.cpp": MATRIX + LOOPS % "c(i, j) += a(i, k) * b(k, j)",
}


def space_of(folder: Path, name, text=None, share=None, openmp=201511, spaces=BOTH, **policy):
    (folder / name).write_text(text or PRODUCTS[name])
    call = Compilation((folder / name).resolve(), folder, "gcc", ("-O2",), openmp=openmp)
    return source_space(read(call, folder), {name: [call]}, SourcePolicy(spaces, **policy), share)


def choices(space):
    """Most promising first."""
    ranked = [
        (-prior_gain, Choice(it.name, option))
        for it in space.dimensions
        for option, prior_gain in zip(it.options, it.prior_gain, strict=True)
    ]
    return [choice for _, choice in sorted(ranked)]


def kinds(space):
    return {change.kind for change in space.describe(tuple(choices(space)))}


@pytest.mark.parametrize("name", PRODUCTS)
def test_every_spelling_of_the_product_is_interchanged_first(tmp_path, name):
    space = space_of(tmp_path, name)
    (best,) = space.describe(tuple(choices(space)[:1]))
    assert best.title.startswith("interchange to i, k, j")
    assert best.legality == ("proven" if name == "arrays.c" else "assumed")
    assert bool(best.caveats) == (name != "arrays.c")
    assert "interchange to k, j" in [change.title for change in space.describe(tuple(choices(space)))]
    assert len(choices(space)) > 20


def test_a_change_that_does_not_read_back_is_never_built(tmp_path, monkeypatch):
    monkeypatch.setattr(CStyle, "headed", lambda _self, head, body, *_: f"{head};\n{body}")
    space = space_of(tmp_path, "flat.c")
    best = tuple(choices(space)[:1])
    assert space.realise(best, ORIGINAL).files == {}
    assert not space.allows(best)
    assert "fault to report" in space.refusals[-1].reason


def test_policies(tmp_path):
    assert "interchange" not in kinds(space_of(tmp_path, "flat.c", proven_only=True))
    assert "interchange" not in kinds(space_of(tmp_path, "flat.c", spaces=frozenset({"openmp"})))
    assert "collapse" not in kinds(space_of(tmp_path, "flat.c", spaces=frozenset({"loops"})))
    calling = "int g(int); void f(int n, int *a) { for (int i = 0; i < n; i++) a[i] = g(i); }"
    assert not kinds(space_of(tmp_path, "calling.c", calling))
    assert "simd" in kinds(space_of(tmp_path, "calling.c", calling, trust_tests=True))


def test_a_build_without_openmp_gets_no_threads_unless_allowed(tmp_path):
    text = "double a[99999]; void f(void) { for (int i = 0; i < 99999; i++) a[i] *= 2; }"
    serial = space_of(tmp_path, "serial.c", text, openmp=None)
    assert kinds(serial) == {"simd"}
    assert serial.realise(tuple(choices(serial)), ORIGINAL).compiler.flags == ("-fopenmp-simd",)
    space = space_of(tmp_path, "serial.c", text, openmp=None, allow_parallel=True)
    recipe = space.realise(tuple(it for it in choices(space) if it.option == "parallel for"), ORIGINAL)
    assert recipe.compiler.flags == ("-fopenmp",)
    assert b"\n#pragma omp parallel for\n" in recipe.files["serial.c"]


def test_a_run_with_one_thread_gets_no_schedule(tmp_path):
    alone = space_of(tmp_path, "arrays.c", has_one_thread=True)
    assert kinds(space_of(tmp_path, "arrays.c")) - kinds(alone) == {"schedule"}
    assert any("the run has one thread" in refusal.reason for refusal in alone.refusals)


def test_changes_to_one_directive_combine_or_conflict(tmp_path):
    space = space_of(tmp_path, "arrays.c")
    named = {choice.option: choice for choice in choices(space)}
    both = named["firstprivate(n)"], named["schedule(guided)"], named["interchange to k, j at line 4"]
    assert space.allows(both)
    assert b"for firstprivate(n) schedule(guided)\n" in space.realise(both, ORIGINAL).files["arrays.c"]
    assert not space.allows((named["collapse(2)"], named["tile 8×8×8"]))


def test_only_hot_loops_are_offered(tmp_path):
    text = "double a[999];\nvoid f(void) {\n" + "for (int i = 0; i < 999; i++) a[i] *= 2;\n" * 2 + "}"
    space = space_of(tmp_path, "two.c", text, share=lambda _file, first, last: 0.9 * (first <= 4 <= last))
    assert [(loop.line, loop.function, loop.share, loop.offered) for loop in space.loops] == [
        (4, "f", 0.9, True)
    ]
    assert {change.line for change in space.describe(tuple(choices(space)))} == {4}


def test_a_finding_raises_the_prior_gain_of_the_change_that_mends_it(tmp_path):
    text = "#include <stdlib.h>\n"
    text += "int f(int n) {\n  int *p = calloc(n, sizeof *p);\n  n = p[0];\n  free(p);\n  return n;\n}\n"
    space = space_of(tmp_path, "a.c", text, share=lambda _file, first, last: 0.02 if first == last else 0.5)
    mended = space.informed_by(lambda kind, _file, _spans: 0.3 * (kind == "scratch"))
    other = space.informed_by(lambda kind, _file, _spans: 0.3 * (kind == "flush"))
    (before,), (raised,), (same,) = (it.dimensions[0].prior_gain for it in (space, mended, other))
    assert before == same < 0.05
    assert 0.2 < raised < 0.3
