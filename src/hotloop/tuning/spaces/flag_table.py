"""Reads flag_table.toml, and picks the rows that suit a build and what its user allows."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hotloop.lab.system.processor import processor_features
from hotloop.lab.toolchain.identity import Compiler
from hotloop.lab.toolchain.probes import Flags

UNTESTED = ("intel", "intel-classic", "nvidia", "cray")
ROUNDING = "changes rounding, within the check's tolerance"
_CAVEATS = {
    "native": "the program may not run on other processors",
    "tolerance": ROUNDING,
    "finite_math": "assumes that no value is NaN or infinite, and flushes very small numbers to zero",
}


@dataclass(frozen=True)
class FlagRow:
    dimension: str
    """Rows of one dimension are alternatives."""
    flags: str
    families: str
    reason: str
    prior_gain: float = 0.0
    """The fraction of the run that it saves on a typical program."""
    prior_gain_from: Mapping[str, float] = field(default_factory=dict)
    """The same by the build's own level. The row is left out at levels that are not listed."""
    may_round: bool = False
    """It can change bits, so experiments with the compiler look for flags that keep them."""
    mostly_exact: bool = False
    """Those flags can change bits themselves, so it is tried without them first."""
    never_with: str = ""
    """Of such flags, those that would undo it."""
    takes_away: str = ""
    """It is left out of a program that relies on this: see reliance.py."""
    needs: str = ""
    """Of `native`, `tolerance` and `finite_math`, what the user must allow."""
    caveat: str = ""
    language: str = ""
    processor: str = ""
    """A pattern that the machine's name or its processor's features must hold."""
    unless: str = ""
    """A pattern for options of the build's own that the row would repeat or undo."""
    only_with: str = ""
    """A pattern that one of the build's own options must match."""
    links: bool = False
    """The link needs it too, so every compiler of the build must take it."""
    per_file: bool = False


@dataclass(frozen=True)
class Situation:
    options: frozenset[str]
    """The build's own, in the calls that compile hot files."""
    level: str
    """O0, O1, O2 or O3: the hottest file's."""
    allowed: frozenset[str]

    def has(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, option) for option in self.options)


@dataclass(frozen=True)
class FlagCandidate:
    row: FlagRow
    flags: Flags
    prior_gain: float
    caveats: tuple[str, ...]
    added: tuple[tuple[str, Flags], ...] = ()
    """(ending, flags): the safeguards for sources whose paths so end. An empty ending means the whole build."""
    effects: tuple[str, ...] = ()
    """What the safeguards keep."""

    @property
    def title(self) -> str:
        return " ".join(dict.fromkeys((*self.flags, *(flag for _, flags in self.added for flag in flags))))

    @property
    def reason(self) -> str:
        return "; ".join((self.row.reason, *self.effects))

    def suits(self, compiler: Compiler) -> bool:
        return compiler.family in self.row.families.split() and self.row.language in ("", compiler.language)


@cache
def rows() -> tuple[FlagRow, ...]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tuple(FlagRow(**row) for row in table["row"])


def level_of(options: tuple[str, ...], compiler: Compiler) -> str:
    """The last -O counts. Vendors' compilers optimise without one."""
    given = [option[2:] for option in options if re.fullmatch(r"-O(\d*|[sgz]|fast)", option)]
    if not given:
        return "O2" if compiler.family in UNTESTED else "O0"
    named = {"": "1", "g": "1", "s": "2", "z": "1", "fast": "3"}.get(given[-1], given[-1])
    return f"O{min(int(named), 3)}"


def candidates(situation: Situation) -> Iterator[FlagCandidate]:
    """Every row that adds something to this build, whether or not the user allows it."""
    machine = f"{os.uname().machine} {processor_features()}"
    for row in rows():
        flags = tuple(row.flags.split())
        prior_gain = row.prior_gain_from.get(situation.level, row.prior_gain)
        if (
            not prior_gain
            or not re.search(row.processor, machine)
            or (not row.prior_gain_from and situation.options.issuperset(flags))
            or (row.unless and situation.has(row.unless))
            or (row.only_with and not situation.has(row.only_with))
        ):
            continue
        caveats = (*(_CAVEATS[need] for need in row.needs.split()), *filter(None, [row.caveat]))
        yield FlagCandidate(row, flags, prior_gain, caveats)
