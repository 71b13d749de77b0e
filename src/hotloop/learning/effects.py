"""What each choice did by itself, from trials that mostly made many choices at once."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hotloop.lab.outcome import Outcome
from hotloop.results.tuning.journal import Trial
from hotloop.tuning.domain import Choice, Point
from hotloop.tuning.measurement.trials import point_of

_Array = NDArray[np.floating[Any]]

_MOST_TRIALS = 400
_ROUNDS = 15
_LEAST_ERROR, _USUAL_ERROR = 0.003, 0.02
_RACE_CORRELATION = 0.4
"""Variants in one race are divided by the same timing of the original."""
_SIBLING_CORRELATION = 0.5
"""Tiles of 16 and 32 do much the same."""
_INTERACTION = 0.15
"""How much of the product of two large effects may be lost or gained when they meet."""


@dataclass(frozen=True)
class ChangeEffect:
    gain: float
    """In log speedup."""
    error: float


@dataclass(frozen=True)
class Effects:
    by_choice: Mapping[Choice, ChangeEffect]
    noise: float
    """The error of one trial as their scatter shows it. On a busy machine it is several times the journal's."""


@dataclass(frozen=True)
class _Difference:
    point: Point
    gain: float = 0.0
    error: float = 0.0
    race: float = 0.0
    twin: Point | None = None
    """A point with the same binary. Then it is only known that the two are equally fast."""


def _differences(trials: Sequence[Trial]) -> list[_Difference]:
    found = []
    first_with: dict[str, Point] = {}
    for trial in trials:
        point = point_of(trial)
        if trial.outcome is Outcome.SAME_BINARY:
            found.append(_Difference(point, twin=first_with.get(trial.binary, ())))
        elif trial.outcome is Outcome.TIMED and trial.speedup and 0 < trial.speedup < math.inf:
            first_with.setdefault(trial.binary, point)
            error = trial.error if 0 < trial.error < 1 else _USUAL_ERROR
            found.append(_Difference(point, math.log(trial.speedup), error, trial.at))
    # The first trials tell the large effects, and the last ones the small.
    half = _MOST_TRIALS // 2
    return found[:half] + found[half:][-half:]


def effects(trials: Sequence[Trial], scale: Callable[[Choice], float]) -> Effects:
    """A sparse regression of log speedup, near the best trial. `scale` is the size to expect of an effect.

    That size only helps to tell the others apart: a choice's own estimate is not drawn towards it or towards
    zero, so estimates can be pooled over programs by their errors.
    """
    rows = [_Difference(()), *_differences(trials)]
    choices = list(dict.fromkeys(choice for row in rows for choice in (*row.point, *(row.twin or ()))))
    stated = statistics.median([row.error for row in rows if row.error] or [_USUAL_ERROR])
    if not choices:
        return Effects({}, stated)

    def indicators(point: Point | None) -> list[bool]:
        chosen = set(point or ())
        return [choice in chosen for choice in choices]

    design = np.array([indicators(row.point) for row in rows], float)
    design -= np.array([indicators(row.twin) for row in rows], float)
    gains, errors, races = np.array([(row.gain, row.error, row.race) for row in rows]).T
    is_timed = np.array([row.twin is None for row in rows], float)
    departures = np.abs(design - design[gains.argmax()]) * is_timed[:, None]
    shared = _RACE_CORRELATION * (races[:, None] == races) + (1 - _RACE_CORRELATION) * np.eye(len(rows))
    timing = np.outer(errors, errors) * shared
    expected = np.array([scale(choice) for choice in choices]) ** 2
    siblings = _siblings(choices, rows)
    own_part = 1 - _SIBLING_CORRELATION * siblings.sum(axis=1)
    variances, means, excess = expected, np.zeros(len(choices)), 1.0
    with threadpool_limits(1):
        for _ in range(_ROUNDS):
            prior, loadings = variances, siblings * np.sqrt(_SIBLING_CORRELATION * variances)[:, None]
            cross = design * (own_part * prior) + design @ loadings @ loadings.T
            pairs = np.maximum((departures @ np.abs(means)) ** 2 - departures @ means**2, 0) / 2
            noise = excess * timing + np.diag(_LEAST_ERROR**2 + _INTERACTION**2 * pairs)
            precision = np.linalg.inv(cross @ design.T + noise + np.outer(is_timed, is_timed))
            weights = precision @ gains
            means, explained = weights @ cross, np.einsum("ij,ij->j", precision @ cross, cross)
            left = np.maximum(prior - explained, 1e-12)
            # A heavy tail: an effect that the timings insist on may be far larger than was expected.
            variances = (2 * expected + means**2 + left) / 3
            # MacKay's update: the squared misfit over the degrees of freedom that are left for it.
            misfit, freedom = excess**2 * weights @ timing @ weights, excess * (precision * timing).sum()
            excess = max(1.0, float((misfit + 2) / (freedom + 2)))
        parts = _parts_of_the_credit(design, prior)
    by_choice = {}
    for n in np.flatnonzero(explained > 1e-6 * prior).tolist():
        release = prior[n] / explained[n]  # undoes the pull of the choice's own prior
        gain, part = float(means[n] * release), float(parts[n])
        by_choice[choices[n]] = ChangeEffect(
            part * gain, math.sqrt(left[n] * release + part * (1 - part) * gain**2)
        )
    return Effects(by_choice, stated * math.sqrt(excess))


def _siblings(choices: Sequence[Choice], rows: Sequence[_Difference]) -> _Array:
    """Choices by dimensions. The options of a sequence, of which a point holds several, are not alike."""
    names = {choice.dimension for choice in choices}
    for row in rows:
        names -= {name for name, count in Counter(it.dimension for it in row.point).items() if count > 1}
    return np.array([[choice.dimension == name for name in sorted(names)] for choice in choices], float)


def _parts_of_the_credit(design: _Array, variances: _Array) -> _Array:
    """Choices that were hardly ever apart each seem to bring all of what they bring together."""
    centred = design - design.mean(axis=0)
    units = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    rivalry = np.array([np.maximum(unit @ units, 0) ** 8 @ variances for unit in units.T])
    parts: _Array = variances / np.maximum(rivalry, variances)
    return parts


def culprits(trials: Sequence[Trial]) -> dict[Choice, Outcome]:
    """The choices that were the only one of a failed trial never to be part of a sound one."""
    sound = Outcome.TIMED, Outcome.SAME_BINARY
    cleared = {choice for trial in trials if trial.outcome in sound for choice in point_of(trial)}
    found = {}
    for trial in trials:
        if trial.outcome not in sound and len(suspects := set(point_of(trial)) - cleared) == 1:
            found[suspects.pop()] = trial.outcome
    return found
