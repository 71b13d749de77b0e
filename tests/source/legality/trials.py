"""Applies every legal change to a batch of generated nests, and runs each beside its original."""

import os
import random
import subprocess
from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from hotloop.source.c.instrument import FINDINGS_VARIABLE, instrument, read_findings
from hotloop.source.c.reading import read_without_build
from hotloop.source.mutations import Allowances, Legality, Reading, find_mutations
from hotloop.source.printing.edits import apply_edits
from tests.source.legality.nests import LARGEST, SIGNATURE, START
from tests.source.legality.nests import nest as generated

_ELEMENTS = ("typedef unsigned T;\n#define SCALE 3\n", "typedef double T;\n#define SCALE 0.3\n")
_LAYOUTS = (0, 0, 0, 1, 2, 3, 4)
_PAIRS_FOR_EACH_NEST = 2


@dataclass(frozen=True)
class Variant:
    seed: int
    title: str
    text: str
    """A function named as its original."""
    facts: tuple = ()


class Batch:
    def __init__(self, folder, seeds, nest=generated, start=""):
        self.folder = folder
        self.start = _ELEMENTS[seeds[0] // len(seeds) % 2] + START + start
        self.originals = {seed: nest(seed, f"nest_{seed}") for seed in seeds}
        (folder / "nests.c").write_text(self.start + "".join(self.originals.values()))
        self.source = read_without_build(folder / "nests.c", folder)
        assert self.source.diagnostics == ()
        self.tried = Counter()

    def miscompiles(self):
        """Each as the text before and after. An assumed change counts once its facts were found true."""
        variants = list(self.variants())
        facts = [fact for variant in variants for fact in variant.facts]
        instrumented = instrument(self.source, facts).decode().replace("void nest_", "void tested_")
        differing = self.differing(variants, instrumented)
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
        found = find_mutations([Reading(self.source)], Allowances(parallel=True)).mutations
        legal = [it for it in found if it.legality in (Legality.PROVEN, Legality.ASSUMED)]
        for routine in self.source.routines:
            if routine.name.startswith("nest_"):
                seed = int(routine.name.removeprefix("nest_"))
                own = [it for it in legal if routine.span.start <= it.scope.start < routine.span.end]
                pairs = [pair for pair in combinations(own, 2) if not pair[0].conflicts(pair[1])]
                pairs = random.Random(seed).sample(pairs, min(len(pairs), _PAIRS_FOR_EACH_NEST))
                self.tried.update(it.kind for it in own)
                yield from (
                    self.variant(seed, routine.span, changes) for changes in [(it,) for it in own] + pairs
                )

    def variant(self, seed, span, changes):
        whole = apply_edits(self.source.text, [edit for change in changes for edit in change.edits])
        text = whole[span.start : len(whole) - (len(self.source.text) - span.end)].decode()
        facts = tuple(fact for change in changes for fact in change.facts)
        return Variant(seed, " + ".join(change.title for change in changes), text + "\n", facts)

    def differing(self, variants, instrumented):
        """Only `simd` needs the optimiser to show a fault, and the rest compiles much faster without it."""
        named = {f"variant_{number}": it for number, it in enumerate(variants)}
        files = {"plain.c": self.start, "vector.c": self.start, "tested.c": instrumented}
        for name, it in named.items():
            files["vector.c" if "simd" in it.text else "plain.c"] += it.text.replace(
                f"nest_{it.seed}", name, 1
            )
        named |= {f"tested_{seed}": Variant(seed, "instrumented", "") for seed in self.originals}
        cases = sorted(named, key=lambda name: named[name].seed)
        rows = (
            f'{{"{name}", nest_{named[name].seed}, {name}, {_layout(named[name].seed)}}},\n' for name in cases
        )
        declared = ", ".join([*cases, *(f"nest_{seed}" for seed in self.originals)])
        files["cases.h"] = (
            f"nest {declared};\nstatic const struct variant variants[] = {{\n{''.join(rows)}{{0}}}};\n"
        )
        files["start.h"] = f"{self.start}#define SIGNATURE {SIGNATURE}\n#define LARGEST {LARGEST}\n"
        for name, text in files.items():
            (self.folder / name).write_text(text)
        driver = str(Path(__file__).with_name("driver.c"))
        self.run("gcc", "-fopenmp", "-w", "-O2", "-c", "vector.c")
        self.run(
            "gcc",
            "-fopenmp",
            "-w",
            "-I.",
            driver,
            "nests.c",
            "plain.c",
            "tested.c",
            "vector.o",
            "-o",
            "driver",
        )
        return [
            named[name] for name, it in zip(cases, self.outcomes(len(cases)), strict=True) if it != "same"
        ]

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


def _layout(seed):
    return _LAYOUTS[seed % len(_LAYOUTS)]
