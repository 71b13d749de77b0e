"""Applies legal changes to a batch of generated nests, and runs each beside its original."""

import os
import random
import subprocess
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

from hotloop.source.compilation import Compilation
from hotloop.source.emit.files import rewritten
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.transforms.loops.tile import Tile
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.legality import fortran_nests
from tests.source.legality.nests import LARGEST, SIGNATURE, START
from tests.source.legality.nests import nest as generated

_ELEMENTS = (
    "#include <stdlib.h>\ntypedef unsigned T;\n#define SCALE 3\n",
    "#include <stdlib.h>\ntypedef double T;\n#define SCALE 0.3\n",
)
CONFIGURATIONS = (), ("-DOTHER",)
"""Changes are found under the first, and must be right under both."""
_VECTORISING = "-O1", "-ftree-vectorize", "-fstrict-aliasing"
_TILE = Tile.apply
_DRIVER = str(Path(__file__).with_name("driver.c"))


@dataclass(frozen=True)
class Variant:
    seed: int
    title: str
    text: str
    """A function named as its original."""
    is_assumed: bool = False


def _with_small_tiles(tile, site):
    """A run has at most LARGEST iterations, so every third batch shrinks the tiles that would hold them all."""
    return _TILE(replace(tile, sizes=tuple(it // 16 if it > LARGEST else it for it in tile.sizes)), site)


def _steps(change):
    return tuple(dict.fromkeys(type(step.transform).__name__ for step in change.script))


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
        """Each as the text before and after."""
        variants = list(self.variants())
        self.tried.update("assumed" if it.is_assumed else "proven" for it in variants)
        return [
            f"/* seed {it.seed}, {self.start.splitlines()[1]} {it.title} */\n{self.originals[it.seed]}{it.text}"
            for it in self.differing(variants)
        ]

    def variants(self):
        program = Program((Reading(self.source, self.compilation),))
        with patch.object(Tile, "apply", _with_small_tiles if min(self.originals) // 50 % 3 == 1 else _TILE):
            found = find_mutations(program, self.source.file, Allowances(parallel=True))
        faults = [it for it in found.refused if FAULT in it.reason]
        assert not faults, faults
        tried = []
        legal = [it for it in found.mutations if it.legality in (Legality.PROVEN, Legality.ASSUMED)]
        for seed, extent in self.extents.items():
            chance = random.Random(seed)
            own = [it for it in legal if it.scope.start in extent]
            own = list({_steps(it): it for it in chance.sample(own, len(own))}.values())
            pairs = [pair for pair in combinations(own, 2) if not pair[0].conflicts(pair[1])]
            self.tried.update(step for it in own for step in _steps(it))
            for changes in [(it,) for it in own] + chance.sample(pairs, min(len(pairs), 1)):
                yield self.variant(seed, extent, changes)
            tried += own
        faults = faults_of(tried)
        assert not faults, "\n".join(f"{why}\n{it.edits[-1].text.decode()}" for it, why in faults.items())

    def variant(self, seed, extent, changes):
        alone = replace(self.source, text=self.source.text[extent.start : extent.stop])
        edits = [edit for change in changes for edit in change.edits]
        moved = (replace(it, start=it.start - extent.start, end=it.end - extent.start) for it in edits)
        title, is_assumed = " + ".join(it.title for it in changes), any(it.assumptions for it in changes)
        return Variant(seed, title, rewritten(alone, moved).decode(), is_assumed)

    def differing(self, variants):
        named = {f"variant_{number}": it for number, it in enumerate(variants)}
        (self.folder / "start.h").write_text(
            f"{self.start}#define SIGNATURE {SIGNATURE}\n#define LARGEST {LARGEST}\n"
        )
        cases = sorted(named, key=lambda name: named[name].seed)
        rows = (f'{{"{name}", nest_{named[name].seed}, {name}}},\n' for name in cases)
        declared = self.declared([*cases, *(f"nest_{seed}" for seed in self.originals)])
        (self.folder / "cases.h").write_text(
            f"{declared}\nstatic const struct variant variants[] = {{\n{''.join(rows)}{{0}}}};\n"
        )
        wrong = set()
        for options in CONFIGURATIONS:
            self.run("gcc", "-w", "-I.", *options, "-c", _DRIVER)
            self.run(*self.compiled(named, options), "driver.o", "-o", "driver")
            wrong |= {name for name, it in zip(cases, self.outcomes(len(cases)), strict=True) if it != "same"}
        return [named[name] for name in cases if name in wrong]

    def write(self, named, start, suffix):
        """Only a promise to the optimiser needs it to show a fault, and the rest compiles much faster without it."""
        files = {"plain": start, "vector": start}
        for name, it in named.items():
            promises = any(word in it.text for word in ("simd", "ivdep")) or "restrict" in it.title
            files["vector" if promises else "plain"] += it.text.replace(f"nest_{it.seed}", name)
        for name, text in files.items():
            (self.folder / (name + suffix)).write_text(text)

    def compiled(self, named, options):
        """Returns the command that links them."""
        self.write(named, self.start, ".c")
        self.run("gcc", "-fopenmp", "-w", *options, *_VECTORISING, "-c", "vector.c")
        return "gcc", "-fopenmp", "-w", *options, "nests.c", "plain.c", "vector.o"

    def declared(self, names):
        return f"nest {', '.join(names)};"

    def outcomes(self, count):
        """A variant that crashes or hangs differs, and a fresh process goes on after it."""
        settings = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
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
        self.folder, self.compiler, self.suffix = folder, compiler, ".F" if fixed else ".F90"
        self.start = _ELEMENTS[not integers] + START
        nests = {seed: fortran_nests.nest(seed, f"nest_{seed}", integers, fixed) for seed in seeds}
        (folder / "next.inc").write_text(f"      {fortran_nests.NEXT}\n")
        self.read(f"nests{self.suffix}", fortran_nests.START + fortran_nests.MODULE, nests)
        self.compilation = (
            None
            if compiler == "gfortran"
            else Compilation(folder, folder, compiler, ("-fopenmp",), (), 201511)
        )

    def compiled(self, named, options):
        self.write(named, fortran_nests.START, self.suffix)
        gnu = self.compiler == "gfortran"
        strict = ("-fwrapv", "-Werror=line-truncation") * gnu
        command = self.compiler, "-fopenmp", "-ffp-contract=off", "-cpp", *options, *strict
        self.run(*command, "-c", f"nests{self.suffix}")
        self.run(*command, *(_VECTORISING if gnu else ["-O2"]), "-c", f"vector{self.suffix}")
        return *command, f"plain{self.suffix}", "nests.o", "vector.o"

    def declared(self, names):
        call = "(&n, &m, A, B, V, W, p, order, kept)"
        return "".join(f"void {it}_(); static void {it} SIGNATURE {{ {it}_{call}; }}\n" for it in names)
