"""Changes to arithmetic keep every bit, or stay within rounding where they say that they reorder."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from hotloop.source.emit.files import rewritten
from tests.source.legality import arithmetic_nests as nests
from tests.source.rewrites.kernels import run
from tests.source.rewrites.programs import offered
from tests.source.rewrites.test_arithmetic import KINDS, TOLERANT

BATCH = 24
STEPS = {"Hoist", "Tabulate", "Specialise", "Powers", "Reciprocal", "SharedReciprocal", "SplitSums"}


def versions(folder, monkeypatch, suffix, start, originals, kinds):
    """For each nest, its own text, that after each change, and that after one pair of them."""
    files = {f"nests{suffix}": start + "".join(originals)}
    legal = offered(folder, monkeypatch, files, kinds, allowances=TOLERANT).mutations
    source = legal[0].meant[0].view.source
    offset = len(start)
    for text in originals:
        own = [it for it in legal if offset <= it.scope.start < offset + len(text)]
        pairs = [pair for pair in combinations(own, 2) if not pair[0].conflicts(pair[1])]
        for changes in [(), *((it,) for it in own), *pairs[:1]]:
            edits = (edit for it in changes for edit in it.edits)
            moved = [replace(it, start=it.start - offset, end=it.end - offset) for it in edits]
            yield changes, rewritten(replace(source, text=text.encode()), moved).decode()
        offset += len(text)


def program(fortran, texts):
    texts = [re.sub(r"seed_\d+", f"nest_{n}", text) for n, text in enumerate(texts)]
    numbers = range(len(texts))
    if not fortran:
        main = "".join(f'trial("{n}", nest_{n});\n' for n in numbers)
        return f"{nests.C_START}{''.join(texts)}{nests.C_DRIVER}int main(void) {{\n{main}}}\n"
    main = "".join(f"external nest_{n}\n" for n in numbers)
    main += "".join(f"call trial('{n}', nest_{n})\n" for n in numbers)
    return f"{nests.FORTRAN_START}{''.join(texts)}{nests.FORTRAN_DRIVER}{main}end\n"


def check(folder, monkeypatch, fortran, first, writing=nests.Writer, kinds=KINDS):
    suffix, start, nest = (
        (".F90", nests.FORTRAN_START, nests.fortran_nest) if fortran else (".c", nests.C_START, nests.c_nest)
    )
    originals = [nest(seed, f"seed_{seed}", writing) for seed in range(first, first + BATCH)]
    found = list(versions(folder, monkeypatch, suffix, start, originals, kinds))
    (folder / f"all{suffix}").write_text(program(fortran, [text for _, text in found]))
    for options, tolerance in (((), 1e-6 if fortran else 1e-12), (("-DOTHER",), 1e-5)):
        compiler = ("gfortran", "-fcheck=bounds") if fortran else ("gcc",)
        run(folder, *compiler, *options, f"all{suffix}", "-o", "all", "-lm")
        original = None
        for (changes, text), line in zip(found, run(folder, "./all").splitlines(), strict=True):
            values = list(map(float if fortran else float.fromhex, line.split()[1:]))
            original = original if changes else values
            allowed = tolerance * any(it.reorders for it in changes)
            same = (math.isclose(a, b, rel_tol=allowed) for a, b in zip(original, values, strict=True))
            assert all(same), f"{options} {[it.title for it in changes]}\n{text}"
    return Counter(
        type(it.transform).__name__ for changes, _ in found for own in changes for it in own.script
    )


@pytest.mark.parametrize("fortran", [False, True], ids=["c", "fortran"])
def test_a_sample(tmp_path, monkeypatch, fortran):
    assert set(check(tmp_path, monkeypatch, fortran, 0)) >= STEPS


@pytest.mark.long
@pytest.mark.parametrize("fortran", [False, True], ids=["c", "fortran"])
@pytest.mark.parametrize("first", range(BATCH, 21 * BATCH, BATCH))
def test_a_thousand_nests(tmp_path, monkeypatch, fortran, first):
    check(tmp_path, monkeypatch, fortran, first)
