"""Programs on which a plausible change goes wrong, but only for another input or another build.

Each is under `wrong/`, and its first comment says how. Every sound change to its marked loop is built and run.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.source.rewrites.kernels import kernel_in, sound

FOLDER = Path(__file__).parent / "wrong"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".F90": "gfortran"}


@dataclass(frozen=True)
class Case:
    file: str
    steps: str
    """A pattern for the titles of the changes that are in danger."""
    offered: bool
    """Whether one is offered at all. If so, it must print what the original does."""
    arguments: str = ""
    options: str = ""
    """Of the build that shows the fault. The changes are found without them."""


CASES = [
    Case("in_place.c", "^interchange to i, j( \\+ simd)?$", True, "1"),
    Case("caught.cpp", "parallel|simd", False),
    Case("constant_expression.cpp", "parallel|simd", False),
    Case("default_member.cpp", "interchange|tile", False),
    Case("dereference.c", "^accumulate in place . distribute . interchange to k, j$", True),
    Case("collapse_count.c", "collapse", True, "65536"),
    Case("errno.c", "parallel|simd", False),
    Case("inactive_store.c", "firstprivate", False),
    Case("empty_macro.c", "fuse|region", False),
    Case("null_bound.c", "^interchange to i, j$", True),
    Case("inactive_branch.c", "interchange|tile|simd|parallel", False),
    Case("macro_subscript.c", "^unroll-and-jam i by 4", True),
    Case("directive_under_if.c", "^tile 8", True, "1"),
    Case("precision.c", "accumulate", False),
    Case("histogram.c", "reduction", True, options="-DBINS=4000000"),
    Case("rounding_mode.c", "parallel", False),
    Case("row_overrun.c", "interchange|tile|parallel", False),
    Case("one_plane.c", "^interchange to i, k$", True, options="-DNZ=8"),
    Case("large_frame.c", "parallel", False),
    Case("last_tile.c", "^tile 32", True),
    Case("no_maximum_yet.c", "^(parallel for|simd)$", True),
    Case("integer_today.c", "^interchange to i, j$", True, options="-DNUMBER=double"),
    Case("accessor.cpp", "^interchange to i, j$", True),
    Case("two_types.c", "^interchange to i, j$", True),
    Case("signed_today.c", "^unroll-and-jam i by 4", True, options="-DINDEX=size_t"),
    Case("implicit_index.f90", "^tile .* unroll-and-jam i", True),
    Case("first_in_region.f90", "^tile 8", True),
    Case("row_statements.f90", "interchange.*tile", True),
    Case("short_index.f90", "unroll-and-jam", False),
    Case("block_bound.f90", "parallel|interchange", False),
    Case("component.f90", "^unroll-and-jam i by 4$", True),
    Case("two_kinds.f90", "^tile 8", True, options="-std=f2008"),
    Case("parameter.f90", "firstprivate", True),
    Case("one_array_twice.f90", ".", False),
    Case("absent_bound.f90", "^interchange to j, i$", True),
    Case("dotted_operator.f90", "^unroll-and-jam i by 4$", True),
    Case("sentinel.f90", "unroll-and-jam", False),
    Case("precision.f90", "accumulate", False),
    Case("rounding_mode.f90", "parallel", False),
    Case("row_overrun.f90", "interchange|tile|parallel", False),
    Case("one_plane.F90", "^interchange to k, i$", True, options="-DNZ=8"),
    Case("last_tile.f90", "^tile 32", True),
]


def output(folder, case, text):
    path = folder / f"program{Path(case.file).suffix}"
    path.write_text(text)
    build = [COMPILERS[path.suffix], "-w", "-O2", "-fopenmp", *case.options.split(), path.name, "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    env = os.environ | {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    return subprocess.check_output(["./a.out", *case.arguments.split()], cwd=folder, env=env)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
def test_a_change_is_refused_or_right(tmp_path, case):
    text = (FOLDER / case.file).read_text()
    marked = next(number for number, line in enumerate(text.splitlines(), 1) if line.endswith(" this loop"))
    kernel = kernel_in(tmp_path / case.file, text, wanted=lambda span: span.line <= marked <= span.end_line)
    changes = [it for it in sound(kernel) if it.line == marked and re.search(case.steps, it.title)]
    assert bool(changes) == case.offered, [it.title for it in changes] or kernel.findings.refused
    if changes:
        expected = output(tmp_path, case, text)
        for change in changes:
            assert output(tmp_path, case, kernel.after(change)) == expected, change.title


def test_a_title_names_only_the_loops_that_are_tiled(tmp_path):
    nest = "for (int i = 0; i < n; i++)\n  for (int j = n; j > 0; j--)\n    a[j][i] += 1;"
    kernel = kernel_in(tmp_path / "falling.c", f"double a[99][99];\nvoid f(int n) {{\n{nest}\n}}\n", 3)
    assert not [it.title for it in kernel.findings.mutations if it.title.startswith("tile 8×8")]
