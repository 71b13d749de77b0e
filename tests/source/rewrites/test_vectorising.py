"""What keeps a loop from being vectorised is taken away, and every bit stays."""

from pathlib import Path

import pytest

from hotloop.source.compilation import Compilation
from tests.source.rewrites.programs import is_golden, offered

PROGRAMS = Path(__file__).parent / "vectorising"
KINDS = "uncollapse", "sink", "complex"


def found_in(folder, monkeypatch, *names, **options):
    return offered(folder, monkeypatch, {it: (PROGRAMS / it).read_text() for it in names}, KINDS, **options)


def check(found, golden):
    """Routines named `never_...` are traps, and all others get a change."""
    chosen = found.best_of_each()
    assert is_golden(found.diff(*chosen), golden)
    assert found.output(*chosen, options=("-O3", "-fopenmp")) == found.output(options=("-O3", "-fopenmp"))
    changed = {it.meant[0].view.routine.name for it in found.mutations}
    routines = {it.name for it in chosen[0].meant[0].view.source.routines if not it.this} - {"main"}
    assert changed - {"main"} == {it for it in routines if not it.startswith("never_")}, found.reasons()


@pytest.mark.parametrize(
    "name",
    [
        "fission.c",
        "fission.f90",
        "edges.c",
        "edges.f90",
        "unswitch.c",
        "sink.f90",
        "complex.c",
        "complex.cpp",
    ],
)
def test_changes_and_traps(tmp_path, monkeypatch, name):
    check(found_in(tmp_path, monkeypatch, name), name.replace(".", "-"))


def test_an_accessor_gets_a_twin_that_does_not_wrap(tmp_path, monkeypatch):
    check(found_in(tmp_path, monkeypatch, "torus.cpp"), "torus")


SCALE = "void scale(int n, double *restrict a) {\n  for (int i = 0; i < n; i++) a[i] *= 2;\n}\n"


@pytest.mark.parametrize(
    ("more", "level", "flags"),
    [
        ("", "-O2", [("-fopenmp-simd",)]),
        ("", "-O3", []),
        ("#pragma omp declare simd\nint f(int);\n", "-O2", []),
    ],
    ids=["needed", "needless", "would wake another directive"],
)
def test_a_build_without_openmp_gets_the_flag(tmp_path, monkeypatch, more, level, flags):
    build = Compilation(tmp_path / "scale.c", tmp_path, "gcc", (level,))
    found = offered(tmp_path, monkeypatch, {"scale.c": SCALE + more}, ["simd"], build)
    assert [it.flags for it in found.mutations] == flags
