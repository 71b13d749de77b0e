"""What became of a change on the loops, or the programs, that are most like a given one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hotloop.results.evidence.cases import (
    FAILURES,
    MOST_LOOP_SPEEDUP,
    Case,
    ChangeOutcome,
    ChangeResult,
    Subject,
)
from hotloop.results.tuning.search_space import Setting

# How much a difference in each trait counts. Counts are compared by their logarithms.
_WEIGHTS = {
    "FOP": 0.7,
    "St": 0.5,
    "Br": 0.7,
    "AR": 0.7,
    "IAR": 1.0,
    "height": 3.0,
    "loops": 0.5,
    "arrays": 0.5,
    "max_rank": 1.0,
    "stencil_points": 0.7,
    "reused_references": 1.0,
    "strided_references": 2.0,
    "reductions": 1.0,
    "costly_operations": 1.0,
    "integer_operations": 0.2,
    "calls": 1.0,
    "exits": 0.5,
    "depth": 0.7,
    "short": 2.0,
    "threaded": 3.0,
    "library_share": 30.0,
}
_REACH = {"loop": 1.3, "file": 3.0, "program": 3.0}
"""The distance at which a neighbour counts for 60%."""
_UNDESCRIBED = 0.3
"""What a neighbour counts for if there are no traits to compare."""
_SPREAD = {"loop": 0.15, "file": 0.02, "program": 0.03}
"""How much a change's gain differs between like subjects. A finding with that error counts for half."""
_COMMITTED_GAIN, _COMMITTED_TRUST = 0.1, 0.2
_FAILED_GAIN = -0.2
_MOST_VOTES = 5
_MOST_OF_A_CASE = 3
"""One commit can put the same directive on a hundred loops, which would leave room for no other neighbour."""


@dataclass(frozen=True)
class Precedent:
    """A finding, in the terms in which it carries over."""

    case: str
    finding: ChangeOutcome
    gain: float
    """The fraction of its subject's time that it saved."""
    expected: float | None
    """The same, as its space had estimated."""
    trust: float


def _precedent(case: Case, subject: Subject, finding: ChangeOutcome) -> Precedent | None:
    share = max(subject.share or 1.0, 0.005)
    expected = None if finding.expected is None else min(finding.expected / share, 1.0)
    if finding.result is ChangeResult.COMMITTED:
        return Precedent(case.id, finding, _COMMITTED_GAIN, None, _COMMITTED_TRUST)
    if finding.result in FAILURES:
        return Precedent(case.id, finding, _FAILED_GAIN, expected, 1.0)
    if finding.speedup is None:
        return None
    gain = (1 - 1 / finding.speedup) / share
    error = finding.error / max(finding.speedup, 1.0) / share
    # A large effect is known well enough with a large error.
    spread = math.hypot(_SPREAD[subject.kind], 0.3 * min(abs(gain), 1.0))
    trust = spread**2 / (spread**2 + error**2)
    return Precedent(case.id, finding, min(max(gain, -0.5), 1 - 1 / MOST_LOOP_SPEEDUP), expected, trust)


def _vector(traits: Mapping[str, float]) -> list[float]:
    return [math.log1p(traits[name]) if name in traits else math.nan for name in _WEIGHTS]


def _kinship(one: Setting, other: Setting) -> float:
    """A part that either side does not know counts as half different."""

    def factor(first: str, second: str, different: float) -> float:
        return math.sqrt(different) if not (first and second) else 1.0 if first == second else different

    return (
        factor(one.compiler.partition(" ")[0], other.compiler.partition(" ")[0], 0.5)
        * factor(one.level, other.level, 0.6)
        * factor(one.processor, other.processor, 0.8)
    )


class Neighbours:
    """The subjects of one kind, for asking about others of that kind in one setting."""

    def __init__(self, cases: Iterable[Case], kind: str, setting: Setting) -> None:
        self._reach = _REACH[kind]
        subjects = [(case, each) for case in cases for each in case.subjects if each.kind == kind]
        self._vectors = np.array([_vector(each.traits) for _, each in subjects]).reshape(-1, len(_WEIGHTS))
        self._cases = [case.id for case, _ in subjects]
        self._kinship = np.array([_kinship(setting, case.setting) for case, _ in subjects])
        self._precedents = [
            [found for finding in each.findings if (found := _precedent(case, each, finding))]
            for case, each in subjects
        ]

    def near(self, traits: Mapping[str, float], most: int) -> list[tuple[float, Precedent]]:
        """The findings on the nearest subjects, each with its subject's likeness, from 0 to 1."""
        differences = (self._vectors - _vector(traits)) ** 2
        likeness = np.exp(-np.nan_to_num(differences) @ list(_WEIGHTS.values()) / (2 * self._reach**2))
        is_described = np.count_nonzero(~np.isnan(differences), axis=1) > 1
        likeness = np.where(is_described, likeness, _UNDESCRIBED) * self._kinship
        found: list[tuple[float, Precedent]] = []
        taken: Counter[str] = Counter()
        for index in np.argsort(-likeness, kind="stable").tolist():
            if taken[self._cases[index]] < _MOST_OF_A_CASE:
                taken[self._cases[index]] += 1
                found += [(float(likeness[index]), each) for each in self._precedents[index]]
                if not (most := most - 1):
                    break
        return found


def one_vote_a_case(weighted: Sequence[tuple[float, Precedent]]) -> list[tuple[float, Precedent]]:
    """Scales the weights so that a case's twenty like loops, or tile sizes, count as little as its nearest one.

    Nor can a crowd of distant cases count for more than a few of the nearest.
    """
    totals: dict[str, float] = defaultdict(float)
    greatest: dict[str, float] = defaultdict(float)
    for weight, each in weighted:
        totals[each.case] += weight
        greatest[each.case] = max(greatest[each.case], weight)
    crowd = max(sum(greatest.values()) / (_MOST_VOTES * max(greatest.values(), default=0) or 1), 1)
    return [
        (weight / crowd * greatest[it.case] / totals[it.case], it) for weight, it in weighted if weight > 0
    ]
