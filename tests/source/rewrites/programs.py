"""Whole small programs for tests: what they are offered, and what they print after a change."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from hotloop.source.emit.files import rewritten_files
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.program import Program, Reading
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.refusal import FAULT
from hotloop.source.strategies import registry
from hotloop.source.unbuilt import read_unbuilt
from hotloop.source.verification import faults_of
from tests.source.rewrites.kernels import run

GOLDEN = Path(__file__).parent / "golden"
_COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".f": "gfortran"}


@dataclass(frozen=True)
class Offered:
    folder: Path
    files: dict
    mutations: list
    refused: list

    def in_routine(self, name):
        return [it for it in self.mutations if it.meant[0].view.routine.name == name]

    def titles(self, name):
        return [it.title for it in self.in_routine(name)]

    def reasons(self):
        return "\n".join(it.reason for it in self.refused)

    def diff(self, *mutations):
        pairs = rewritten_files(it for own in mutations for it in own.files).values()
        diffs = (difflib.unified_diff(*(it.decode().splitlines(True) for it in pair)) for pair in pairs)
        return "".join(line for it in diffs for line in list(it)[2:])

    def output(self, *mutations, options=("-O2", "-ftree-vectorize", "-fopenmp")):
        changed = rewritten_files(it for own in mutations for it in own.files)
        for name, text in self.files.items():
            (self.folder / name).write_bytes(changed[name][1] if name in changed else text.encode())
        units = [it for it in self.files if Path(it).suffix in _COMPILERS]
        run(self.folder, _COMPILERS[Path(units[0]).suffix], *options, *units, "-lm", "-o", "program")
        return run(self.folder, "./program")

    def best_of_each(self):
        """The most promising changes that go together."""
        chosen = []
        for it in sorted(self.mutations, key=lambda it: -it.gain):
            chosen += [it] * (not any(map(it.conflicts, chosen)))
        return chosen


def offered(folder, monkeypatch, files, kinds, compilation=None, allowances=None):
    """The sound changes to the last file that these strategies find, all read back."""
    for table in (registry.AT_LOOPS, registry.AT_REGIONS, registry.AT_ROUTINES):
        for kind in table.keys() - set(kinds):
            monkeypatch.delitem(table, kind)
    for name, text in files.items():
        (folder / name).write_text(text)
    sources = read_unbuilt([folder / it for it in files], folder)
    found = find_mutations(
        Program(tuple(Reading(it, compilation) for it in sources)),
        sources[-1].file,
        allowances or Allowances(),
    )
    sound = [it for it in found.mutations if it.legality is not Legality.UNPROVEN]
    assert [it.reason for it in found.refused if FAULT in it.reason] == []
    faults = faults_of(sound)
    result = Offered(folder, files, sound, list(found.refused))
    assert not faults, "\n".join(f"{why}\n{result.diff(it)}" for it, why in faults.items())
    return result


def is_golden(diff, name):
    expected = GOLDEN / f"{name}.diff"
    assert diff == (expected.read_text() if expected.exists() else ""), diff
    return True
