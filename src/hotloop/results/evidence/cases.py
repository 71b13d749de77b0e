"""A case is what one tuning, or one commit, showed of each change that it made.

Cases come from other people too, so every field has bounds, and text that is shown holds no control character.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hotloop.results.tuning.search_space import Setting

LONGEST_LINE, LONGEST_TEXT = 300, 4000


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text[:LONGEST_LINE])


def _plain(setting: Setting) -> Setting:
    return Setting(**{name: one_line(text) for name, text in vars(setting).items()})


_Line = Annotated[str, AfterValidator(one_line)]
_Count = Annotated[int, Field(ge=0, le=10**9)]
_Fraction = Annotated[float, Field(ge=0, le=1)]
_Traits = Annotated[
    dict[Annotated[str, Field(pattern=r"^[A-Za-z_]{1,40}$")], Annotated[float, Field(ge=0, le=1e9)]],
    Field(max_length=100),
]


class ChangeResult(StrEnum):
    CONFIRMED = "confirmed"
    """Part of a confirmed gain, and weighed by itself."""
    KEPT = "kept"
    """Part of a confirmed gain, but weighed only together with others."""
    FASTER = "faster"
    """In the search only."""
    NO_GAIN = "no-gain"
    """Not told from no effect."""
    SLOWER = "slower"
    NOT_BUILT = "not-built"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    WRONG = "wrong"
    COMMITTED = "committed"
    """Someone made the change in a git history. Nothing was timed."""


GAINS = frozenset({ChangeResult.CONFIRMED, ChangeResult.FASTER})
FAILURES = frozenset(
    {ChangeResult.NOT_BUILT, ChangeResult.CRASHED, ChangeResult.TIMED_OUT, ChangeResult.WRONG}
)
MOST_LOOP_SPEEDUP = 10.0
"""Worked out from a whole run and a sampled share of it, one loop's speed-up is too vague beyond this."""


@dataclass(frozen=True)
class ChangeOutcome:
    change: _Line
    """With no name from the source: `interchange + tile 32×32`, `-funroll-loops`."""
    result: ChangeResult
    speedup: Annotated[float, Field(ge=1e-3, le=1e3)] | None = None
    """Of the whole run, by this change alone."""
    error: Annotated[float, Field(ge=0, le=10)] = 0.0
    """The standard error of log(speedup)."""
    expected: _Fraction | None = None
    """The fraction of the run that it was expected to save, before any evidence."""
    steps: Annotated[tuple[_Line, ...], Field(max_length=100)] = ()
    """The names of a source change's steps."""


@dataclass(frozen=True)
class Source:
    file: _Line
    line: _Count = 0
    function: _Line = ""
    text: Annotated[str, Field(max_length=LONGEST_TEXT)] = ""


@dataclass(frozen=True)
class Subject:
    """What changes were made to."""

    kind: Literal["loop", "file", "program"]
    traits: _Traits
    findings: tuple[ChangeOutcome, ...]
    share: _Fraction | None = None
    """A loop's share of the run."""
    source: Source | None = None


@dataclass(frozen=True)
class Case:
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    """The same when a tuning goes on from its journal, so that the longer one replaces the shorter."""
    setting: Annotated[Setting, AfterValidator(_plain)]
    subjects: tuple[Subject, ...]
    trials: _Count = 0
    date: _Line = ""
    name: _Line = ""
    """The project's folder, or the commit."""

    @property
    def findings(self) -> Iterator[tuple[Subject, ChangeOutcome]]:
        return ((subject, finding) for subject in self.subjects for finding in subject.findings)

    def without_source(self) -> "Case":
        return replace(self, name="", subjects=tuple(replace(each, source=None) for each in self.subjects))

    def without_text(self) -> "Case":
        """It still says where each loop is."""
        subjects = (replace(it, source=it.source and replace(it.source, text="")) for it in self.subjects)
        return replace(self, subjects=tuple(subjects))

    def outweighs(self, other: "Case") -> bool:
        """Of two with one id: it rests on more trials, or on as many and has its source."""
        return (self.trials, bool(self.name)) > (other.trials, bool(other.name))


def merged(cases: Iterable[Case]) -> list[Case]:
    """One of each id."""
    best: dict[str, Case] = {}
    for case in cases:
        if case.id not in best or case.outweighs(best[case.id]):
            best[case.id] = case
    return list(best.values())
