"""Every change to generated array statements keeps every bit, alone and beside others, in two precisions."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from hotloop.source.emit.files import rewritten
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.legality.array_programs import DRIVER, HEAD, routine
from tests.source.rewrites.kernels import run
from tests.source.rewrites.test_fortran_arrays import only_these_strategies

BATCH = 12
VERBS = {
    "fuse statements",
    "unroll statements",
    "drop",
    "where to merge",
    "sum to count",
    "keep",
    "small arrays",
}


pytestmark = pytest.mark.usefixtures(only_these_strategies.__name__)


def together(changes, chance):
    chosen = []
    for it in chance.sample(changes, len(changes)):
        chosen += [it] * (not any(map(it.conflicts, chosen)))
    return chosen


def check(folder, seeds):
    """Returns how often each step was tried."""
    texts = {seed: routine(seed, f"nest_{seed}") for seed in seeds}
    whole = HEAD + "".join(texts.values())
    (folder / "read.F90").write_text(whole)
    (source,) = read_unbuilt([folder / "read.F90"], folder)
    found = find_mutations(Program((Reading(source),)), source.file)
    assert not [it for it in found.refused if FAULT in it.reason]
    legal = [it for it in found.mutations if it.legality is not Legality.UNPROVEN and VERBS & set(it.verbs)]
    versions, tried = [], []
    for seed, text in texts.items():
        start, chance = whole.index(text), random.Random(seed)
        own = [it for it in legal if start <= it.scope.start < start + len(text)]
        tried += (
            single := list({(it.verbs, it.legality): it for it in chance.sample(own, len(own))}.values())
        )
        for changes in ([], *([it] for it in single), together(own, chance)):
            edits = (
                replace(it, start=it.start - start, end=it.end - start) for one in changes for it in one.edits
            )
            new = rewritten(replace(source, text=text.encode()), edits).decode()
            versions.append((seed, new.replace(f"nest_{seed}", f"version_{len(versions)}")))
    assert not (faults := faults_of(tried)), "\n".join(faults.values())
    main = "".join(f"external version_{n}\n" for n in range(len(versions)))
    main += "".join(f"call trial(version_{n})\n" for n in range(len(versions)))
    (folder / "all.F90").write_text(f"{HEAD}{DRIVER}{''.join(it for _, it in versions)}{main}end\n")
    for options in ("-fcheck=bounds,mem", "-DOTHER"):
        run(folder, "gfortran", "-fopenmp", "-w", options, "all.F90", "-o", "all")
        first = {}
        for (seed, text), digest in zip(versions, run(folder, "./all").split(), strict=True):
            assert first.setdefault(seed, digest) == digest, f"{options}\n{texts[seed]}\n{text}"
    return Counter(step for it in tried for step in (*it.verbs, it.legality.value))


def test_a_sample(tmp_path):
    assert {*VERBS, "assumed"} <= set(check(tmp_path, range(BATCH)))


@pytest.mark.long
@pytest.mark.parametrize("first", range(BATCH, 50 * BATCH, BATCH))
def test_many(tmp_path, first):
    check(tmp_path, range(first, first + BATCH))
