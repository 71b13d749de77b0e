"""Applies legal changes to a batch of generated nests, and runs each beside its original."""

import os
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from hotloop.source.compilation import Compilation
from hotloop.source.findings import FINDINGS_VARIABLE, read_findings
from hotloop.source.instrumenting import instrument
from hotloop.source.mutations import FAULT, Allowances, Legality, Reading, find_mutations
from hotloop.source.printing.files import rewritten
from hotloop.source.unbuilt import read_unbuilt
from tests.source.legality import fortran_nests
from tests.source.legality.nests import LARGEST, SIGNATURE, START
from tests.source.legality.nests import nest as generated

_ELEMENTS = ("typedef unsigned T;\n#define SCALE 3\n", "typedef double T;\n#define SCALE 0.3\n")
_LAYOUTS = (0, 0, 0, 1, 2, 3, 4)
_VECTORISING = "-O1", "-ftree-vectorize", "-fstrict-aliasing"
_DRIVER = str(Path(__file__).with_name("driver.c"))


@dataclass(frozen=True)
class Variant:
    seed: int
    title: str
    text: str
    """A function named as its original."""
    facts: tuple = ()


def _steps(change):
    first_words = (re.match(r"[\w-]+", step)[0] for step in change.title.split(" + "))
    return (change.kind,) if change.kind in ("atomic", "reduction") else tuple(first_words)


class Batch:
    """Of each nest's changes it tries one for each combination of steps, and one pair of them."""

    compilation = None

    def __init__(self, folder, seeds, nest=generated, start=""):
        self.folder = folder
        self.start = _ELEMENTS[seeds[0] // len(seeds) % 2] + START + start
        self.read("nests.c", self.start, {seed: nest(seed, f"nest_{seed}") for seed in seeds})

    def read(self, name, start, originals):
        self.originals, self.tried, self.extents = originals, Counter(), {}
        for seed, text in originals.items():
            self.extents[seed] = range(len(start), len(start := start + text))
        (self.folder / name).write_text(start)
        (self.source,) = read_unbuilt([self.folder / name], self.folder)
        assert self.source.diagnostics == ()

    def miscompiles(self):
        """Each as the text before and after. An assumed change counts once its facts were found true."""
        variants = list(self.variants())
        differing = self.differing(variants)
        findings = read_findings(self.folder / "findings")
        self.tried.update("true facts" if holds else "false facts" for holds in findings.values())
        legal = [it for it in variants if all(findings.get(fact.id) for fact in it.facts)]
        self.tried.update("assumed" if it.facts else "proven" for it in legal)
        return [
            f"/* seed {it.seed}, layout {_layout(it.seed)}, {self.start.splitlines()[0]} {it.title}; "
            f"{[fact.sentence for fact in it.facts]} */\n{self.originals[it.seed]}{it.text}"
            for it in differing
            if it in legal or it.title == "instrumented"
        ]

    def variants(self):
        found = find_mutations([Reading(self.source, self.compilation)], Allowances(parallel=True))
        assert not [it for it in found.refused if FAULT in it.reason]
        legal = [it for it in found.mutations if it.legality in (Legality.PROVEN, Legality.ASSUMED)]
        for seed, extent in self.extents.items():
            chance = random.Random(seed)
            own = [it for it in legal if it.scope.start in extent]
            own = list({_steps(it): it for it in chance.sample(own, len(own))}.values())
            pairs = [pair for pair in combinations(own, 2) if not pair[0].conflicts(pair[1])]
            self.tried.update(step for it in own for step in _steps(it))
            for changes in [(it,) for it in own] + chance.sample(pairs, min(len(pairs), 1)):
                yield self.variant(seed, extent, changes)

    def variant(self, seed, extent, changes):
        alone = replace(self.source, text=self.source.text[extent.start : extent.stop])
        edits = [edit for change in changes for edit in change.edits]
        moved = (replace(it, start=it.start - extent.start, end=it.end - extent.start) for it in edits)
        facts = tuple(fact for change in changes for fact in change.facts)
        return Variant(seed, " + ".join(it.title for it in changes), rewritten(alone, moved).decode(), facts)

    def differing(self, variants):
        named = {f"variant_{number}": it for number, it in enumerate(variants)}
        (self.folder / "start.h").write_text(
            f"{self.start}#define SIGNATURE {SIGNATURE}\n#define LARGEST {LARGEST}\n"
        )
        link = self.compiled(named)
        cases = sorted(named, key=lambda name: named[name].seed)
        rows = (
            f'{{"{name}", nest_{named[name].seed}, {name}, {_layout(named[name].seed)}}},\n' for name in cases
        )
        declared = self.declared([*cases, *(f"nest_{seed}" for seed in self.originals)])
        (self.folder / "cases.h").write_text(
            f"{declared}\nstatic const struct variant variants[] = {{\n{''.join(rows)}{{0}}}};\n"
        )
        self.run("gcc", "-w", "-I.", "-c", _DRIVER)
        self.run(*link, "driver.o", "-o", "driver")
        return [
            named[name] for name, it in zip(cases, self.outcomes(len(cases)), strict=True) if it != "same"
        ]

    def write(self, named, start, suffix):
        """Only a promise to the optimiser needs it to show a fault, and the rest compiles much faster without it."""
        files = {"plain": start, "vector": start}
        for name, it in named.items():
            promises = "omp simd" in it.text or "simd" in it.title or "restrict" in it.title
            files["vector" if promises else "plain"] += it.text.replace(f"nest_{it.seed}", name)
        for name, text in files.items():
            (self.folder / (name + suffix)).write_text(text)

    def write_tested(self, named, suffix):
        """Adds to `named` the copies that test the facts."""
        facts = [fact for it in named.values() for fact in it.facts]
        (self.folder / f"tested{suffix}").write_text(
            instrument(self.source, facts).decode().replace("nest_", "tested_")
        )
        named |= {
            f"tested_{it.seed}": Variant(it.seed, "instrumented", "") for it in named.values() if it.facts
        }

    def compiled(self, named):
        """Returns the command that links them."""
        self.write(named, self.start, ".c")
        self.write_tested(named, ".c")
        self.run("gcc", "-fopenmp", "-w", *_VECTORISING, "-c", "vector.c")
        return "gcc", "-fopenmp", "-w", "nests.c", "plain.c", "tested.c", "vector.o"

    def declared(self, names):
        return f"nest {', '.join(names)};"

    def outcomes(self, count):
        """A variant that crashes or hangs differs, and a fresh process goes on after it."""
        settings = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", FINDINGS_VARIABLE: "findings"}
        found = []
        while len(found) < count:
            command = ["./driver", str(len(found))]
            done = subprocess.run(
                command, cwd=self.folder, env=os.environ | settings, capture_output=True, text=True
            )
            found += done.stdout.split() + ["differs"] * bool(done.returncode)
        return found

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{command} failed in {self.folder}:\n{done.stderr[:3000]}"


class FortranBatch(Batch):
    """Batches take turns at integers and reals, and at fixed and free form."""

    def __init__(self, folder, seeds, compiler="gfortran"):
        number = seeds[0] // len(seeds)
        integers, fixed = number % 2 == 0, number % 4 in (1, 2)
        self.folder, self.compiler, self.suffix = folder, compiler, ".f" if fixed else ".f90"
        self.start = _ELEMENTS[not integers] + START
        nests = {seed: fortran_nests.nest(seed, f"nest_{seed}", integers, fixed) for seed in seeds}
        self.read(f"nests{self.suffix}", "", nests)
        self.compilation = (
            None
            if compiler == "gfortran"
            else Compilation(folder, folder, compiler, ("-fopenmp",), (), 201511)
        )

    def compiled(self, named):
        self.write(named, "", self.suffix)
        self.write_tested(named, self.suffix)
        gnu = self.compiler == "gfortran"
        strict = ("-fwrapv", "-Werror=line-truncation") * gnu
        command = self.compiler, "-fopenmp", "-ffp-contract=off", *strict
        self.run(*command, *(_VECTORISING if gnu else ["-O2"]), "-c", f"vector{self.suffix}")
        return *command, *(it + self.suffix for it in ("nests", "plain", "tested")), "vector.o"

    def declared(self, names):
        call = "(&n, &m, A, B, V, W, p, order, kept)"
        return "".join(f"void {it}_(); static void {it} SIGNATURE {{ {it}_{call}; }}\n" for it in names)


def _layout(seed):
    return _LAYOUTS[seed % len(_LAYOUTS)]
