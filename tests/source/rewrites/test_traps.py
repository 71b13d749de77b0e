"""The marked loops under traps/: `never TITLE` or `offers TITLE`, then perhaps `giving TEXT`, all as patterns."""

import re
from functools import cache
from pathlib import Path

import pytest

from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.rewrites.kernels import c_kernel, differing

FILES = sorted((Path(__file__).parent / "traps").iterdir())
MARK = re.compile(r"(?://|!) (never|offers) (.*?)(?: giving (.*))?$")
MARKS = [
    pytest.param(path, number, *mark.groups(""), id=f"{path.name}:{number}")
    for path in FILES
    for number, line in enumerate(path.read_text().splitlines(), start=1)
    if (mark := MARK.search(line))
]


@cache
def findings(path):
    (source,) = read_unbuilt([path])
    assert not source.diagnostics
    return find_mutations(Program((Reading(source),)), source.file)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_changes_read_back(path):
    """One of each kind for each loop."""
    assert [it for it in findings(path).refused if FAULT in it.reason] == []
    assert (
        list(faults_of({(it.line, it.verbs): it for it in findings(path).mutations}.values()).values()) == []
    )


def new_code(mutation):
    return re.sub(MARK.pattern, "", "\n".join(it.text.decode() for it in mutation.edits), flags=re.MULTILINE)


@pytest.mark.parametrize(("path", "line", "verb", "title", "text"), MARKS)
def test_marked_loop(path, line, verb, title, text):
    here = [it for it in findings(path).mutations if it.line == line and it.legality is not Legality.UNPROVEN]
    matching = [it.title for it in here if re.search(title, it.title) and re.search(text, new_code(it))]
    assert bool(matching) == (verb == "offers"), matching


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_tiles_are_plain_loops(path):
    """gcc ignores `omp tile`, gfortran rejects it, and flang deletes the loop."""
    tiles = [it for it in findings(path).mutations if it.kind == "tile"]
    assert tiles
    assert not [it.title for it in tiles if re.search(r"omp\s+tile", new_code(it), re.IGNORECASE)]


def test_fusion_excludes_a_copy_of_what_the_second_loop_writes(tmp_path):
    each = "#pragma omp parallel for\nfor (int i = 0; i < 4; i++)"
    kernel = c_kernel(tmp_path, f"double w[4] = {{0}};\n{each} a[i] = w[i];\n{each} w[i] = 1;\ns = w[0];")
    assert kernel.titled("firstprivate(w)").conflicts(*kernel.offers("fuse", 2))


def test_a_brace_in_a_comment_opens_no_body(tmp_path):
    nest = "for (int i = 0; i < n; i++) // {\n  for (int j = 0; j < n; j++) a[i] += A[i][j] * b[j];"
    kernel = c_kernel(tmp_path, nest)
    assert kernel.offers("tile")
    assert differing(tmp_path, kernel, kernel.offers("tile")) == []
