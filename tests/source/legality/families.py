"""Runs generated routines after each legal change alone, and after as many as go together, beside the originals.

A case is a few routines whose names end in `@`, one of them `run_@`. All versions of all cases share one file, so
headers are compiled once. A family's driver, which hotloop does not see, prints a digest for each version.
"""

import os
import random
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from unittest.mock import patch

from hotloop.source.emit.files import rewritten
from hotloop.source.enumeration import find_mutations
from hotloop.source.extension import extensions
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.strategies import registry
from hotloop.source.unbuilt import read_unbuilt
from tests.source.rewrites.kernels import run


@dataclass(frozen=True)
class Family:
    suffix: str
    head: str
    case: Callable[[int], str]
    """The text for a seed."""
    driver: Callable[[list[str]], str]
    """The main program for these entries. Its argument is the number of the first to run."""
    kinds: tuple[str, ...]
    builds: tuple[tuple[str, ...], ...]
    """The first is the quickest."""
    library: str = ""
    """Another file, which stays as it is."""
    allowances: Allowances = field(default_factory=Allowances)


def in_turn(choices, seed):
    """So that a small sample meets them all."""
    return choices[seed % len(choices)]


def shapes_for(seed, shapes):
    """What one or two of the shapes return. Each is given a way to choose, and the number of its turn."""
    pick = random.Random(seed).choice
    first, second = in_turn(shapes, seed), pick(shapes)
    made = [first(pick, seed // len(shapes))]
    return [*made, second(pick, 0)] if seed % 3 == 2 and (second is not first or not shapes[1:]) else made


def check(folder, family, seeds, quick=False):
    """Returns how often each transform was tried alone, and, under `together`, how often several changes were.

    `together:Name` counts a transform beside other changes, and `assumed:Name` one behind a guard.
    Unless it is `quick`, it uses every build, and also extends one change of each case by a further step.
    """
    texts = {seed: family.case(seed).replace("@", f"case_{seed}_") for seed in seeds}
    files = {f"library{family.suffix}": family.library} if family.library else {}
    for name, text in (files | {f"read{family.suffix}": family.head + "".join(texts.values())}).items():
        (folder / name).write_text(text)
    sources = read_unbuilt([folder / it for it in (*files, f"read{family.suffix}")], folder)
    assert sources[-1].diagnostics == ()
    with (
        _only(registry.AT_LOOPS, family),
        _only(registry.AT_REGIONS, family),
        _only(registry.AT_ROUTINES, family),
    ):
        versions = list(_versions(family, sources, texts, quick))

    in_head = [edit for _, changes, _ in versions for it in changes for edit in it.edits]
    parts = [_edited(sources[-1], family.head, 0, [it for it in in_head if it.start < len(family.head)])]
    parts += (text.replace(f"case_{seed}_", f"v{n}_") for n, (seed, _, text) in enumerate(versions))
    parts.append(family.driver([f"run_v{n}_" for n in range(len(versions))]))
    (folder / f"all{family.suffix}").write_text("".join(parts))
    wrong = {}
    for command in family.builds[:1] if quick else family.builds:
        run(folder, *command, "-fopenmp", "-w", *files, f"all{family.suffix}", "-o", "all", "-lm")
        expected = {}
        for (seed, changes, text), digest in zip(versions, _digests(folder, len(versions)), strict=True):
            if digest != expected.setdefault(seed, digest) or digest == "crash":
                wrong.setdefault(seed, f"{command} {[it.title for it in changes]} {digest}\n{text}")
    assert not wrong, "\n".join(wrong.values())
    tried = Counter(
        type(step.transform).__name__ for _, own, _ in versions if len(own) == 1 for step in own[0].script
    )
    for _, changes, _ in versions:
        for change in changes:
            names = [type(step.transform).__name__ for step in change.script]
            tried.update(f"assumed:{it}" for it in names if change.assumptions)
            tried.update(f"together:{it}" for it in names if changes[1:])
    return tried + Counter("together" for _, changes, _ in versions if changes[1:])


def _only(table, family):
    return patch.dict(table, {kind: table[kind] for kind in table if kind in family.kinds}, clear=True)


def _versions(family, sources, texts, quick):
    """Each as its seed, its changes and its text. A change to many cases counts for each."""
    source, start = sources[-1], len(family.head)
    program = Program(tuple(map(Reading, sources)))
    found = find_mutations(
        program, source.file, family.allowances, lambda span: span.start >= len(family.head)
    )
    assert not [it for it in found.refused if FAULT in it.reason]
    for seed, text in texts.items():
        chance, extent = random.Random(seed), range(start, start + len(text))
        own = [it for it in found.mutations if _is_legal(it) and any(e.start in extent for e in it.edits)]
        own = list({(it.line, it.verbs): it for it in chance.sample(own, len(own))}.values())
        longer = [it for parent in own[: not quick] for it in extensions(parent) if _is_legal(it)]
        together = []
        for it in chance.sample(own, len(own)):
            together += [it] * (not any(map(it.conflicts, together)))
        for changes in ([], *([it] for it in own + longer[:1]), *[together] * bool(together[1:])):
            edits = [edit for it in changes for edit in it.edits if edit.start in extent]
            yield from [(seed, changes, _edited(source, text, start, edits))] * bool(own)
        start += len(text)


def _is_legal(change):
    return change.legality is not Legality.UNPROVEN


def _edited(source, text, start, edits):
    moved = (replace(it, start=it.start - start, end=it.end - start) for it in edits)
    return rewritten(replace(source, text=text.encode()), moved).decode()


def _digests(folder, count):
    """After a crash, a fresh process goes on with the next version."""
    settings = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}
    found = []
    while len(found) < count:
        command = "./all", str(len(found))
        done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True)
        found += done.stdout.split() + ["crash"] * bool(done.returncode)
    return found
