"""Parallel loops that move outward, locks that become reductions, and schedules.

Each program in `threads/` says in comments what its loops are to be offered: the kind, and then the class or a part
of the reason for the refusal. `golden/threads/` has the diff of all that is offered.
"""

import re
from pathlib import Path
from unittest.mock import patch

import pytest

from hotloop.source.legality.verdicts import Legality
from hotloop.source.strategies.registry import AT_LOOPS, AT_REGIONS, AT_ROUTINES
from tests.source.rewrites.kernels import kernel_in, run

HERE = Path(__file__).parent
PROGRAMS = sorted(it.name for it in (HERE / "threads").iterdir())
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".f": "gfortran"}
EXPECTED = re.compile(r"(?://|!) (parallelize|merge|reduction|schedule): (.*)")
STRATEGIES = {it: AT_LOOPS[it] for it in ("parallelize", "merge", "atomic", "schedule")}


def offered(path, text, **allowances):
    with (
        patch.dict(AT_LOOPS, STRATEGIES, clear=True),
        patch.dict(AT_REGIONS, clear=True),
        patch.dict(AT_ROUTINES, clear=True),
    ):
        return kernel_in(path, text, 0, **allowances)


def expectations(text):
    """A comment is about the next loop."""
    lines = text.splitlines()
    for at, line in enumerate(lines):
        if found := EXPECTED.search(line):
            loop = next(
                n for n in range(at, len(lines)) if re.match(r"\s*(for|do|while)\b", lines[n], re.IGNORECASE)
            )
            yield found[1], loop + 1, found[2]


def output(folder, name, text):
    (folder / name).write_text(text)
    run(
        folder,
        COMPILERS[Path(name).suffix],
        "-fopenmp",
        "-Werror=implicit-function-declaration",
        name,
        "-o",
        "app",
        "-lm",
    )
    # Threads with small stacks show a copy that is not on the heap.
    return run(folder, "env", "OMP_STACKSIZE=128K", "./app")


@pytest.mark.parametrize("name", PROGRAMS)
def test_offers_patches_and_results(tmp_path, name):
    text = (HERE / "threads" / name).read_text()
    kernel, changes, wrong = offered(tmp_path / name, text, reorder=True), [], []
    for kind, line, expected in expectations(text):
        offers = kernel.offers(kind, line)
        found = " ".join(f"{it.legality.value} {it.doubt}" for it in offers) or kernel.reasons(kind, line)
        wrong += [f"line {line}: {found}"] * (
            expected not in found or (expected == "proven" and "unproven" in found)
        )
        changes += [it for it in offers if it.legality is not Legality.UNPROVEN][:1]
    assert not wrong, "\n".join(wrong)
    assert output(tmp_path, name, kernel.after(*changes)) == output(tmp_path, name, text)
    assert kernel.diff(*changes, context=1) == (HERE / "golden" / "threads" / f"{name}.diff").read_text()


@pytest.mark.parametrize(("name", "kind"), [("outward.c", "parallelize"), ("sums.f90", "reduction")])
def test_sums_keep_their_order_without_a_tolerance(tmp_path, name, kind):
    kernel = offered(tmp_path / name, (HERE / "threads" / name).read_text())
    assert not any(it.reorders for it in kernel.findings.mutations)
    assert any("states no tolerance" in it.reason for it in kernel.findings.refused if it.kind == kind)
