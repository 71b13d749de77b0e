"""Recorded timings as a landscape. A point that was never recorded gets its speedup from a fitted model."""

import csv
import io
import math
import random
import statistics
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hotloop.errors import InputError
from hotloop.results.tuning.journal import read_trials
from hotloop.tuning.domain import Choice, Dimension, DimensionShape, Domain, Observation, Point, point
from hotloop.tuning.searches.history import USUAL_ERROR

Recording = Mapping[Point, Sequence[Observation]]

_PRIOR_GAIN = 0.02
"""Recordings hold no prior gains, so every search starts knowing nothing."""


def read_recording(path: Path) -> Recording:
    """A journal of `tune`, or a table with a column for each dimension, `speedup`, and perhaps `error`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return _read_journal(path) if path.suffix.lower() == ".jsonl" else _read_table(path)


def _read_journal(path: Path) -> Recording:
    """Only the context with most trials: timings of other sources or inputs do not compare with them."""
    trials = list(read_trials(path))
    context = statistics.mode([trial.context for trial in trials] or [""])
    recording = defaultdict(list)
    for trial in trials:
        if trial.context == context:
            choices = point([Choice(*choice) for choice in trial.choices])
            recording[choices].append(Observation(trial.speedup, trial.error))
    return recording


def _read_table(path: Path) -> Recording:
    """An empty cell leaves its dimension as it is, and an empty speedup is a failure."""
    content = path.read_bytes()
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    headers = [line for line in text.lower().splitlines() if "speedup" in line]
    separator = max(",;\t|", key="".join(headers).count)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    rows = list(dropwhile(lambda row: "speedup" not in map(str.lower, row[1]), rows))
    header = [name.lower() for name in rows[0][1]] if rows else []
    if not header:
        raise InputError(f"{path}:1: the table has no column named speedup")
    recording = defaultdict(list)
    for line, row in rows[1:]:
        cells = {name: cell for name, cell in zip(header, row, strict=False) if cell}
        try:
            speedup, error = (float(cells.pop(name, "0").replace(",", ".")) for name in ("speedup", "error"))
        except ValueError as failure:
            raise InputError(f"{path}:{line}: {failure}") from None
        if not (0 <= speedup < math.inf and 0 <= error < math.inf):
            raise InputError(f"{path}:{line}: speedup and error must be positive numbers")
        recording[point([Choice(*cell) for cell in cells.items()])].append(
            Observation(speedup or None, error)
        )
    return recording


class Replay:
    def __init__(self, name: str, recording: Recording) -> None:
        self._failed = [set(each) for each, seen in recording.items() if any(not one.speedup for one in seen)]
        self._gains = {
            each: statistics.fmean(math.log(one.speedup or 1) for one in seen)
            for each, seen in recording.items()
            if each and set(each) not in self._failed
        }
        if len(self._gains) < 2:
            raise InputError(f"{name}: fewer than two variants were timed, so there is nothing to replay")
        self.recorded = frozenset(recording)
        errors = [one.error for seen in recording.values() for one in seen if one.error]
        self._noise = statistics.median(errors or [USUAL_ERROR])
        self._timed = sorted({choice for each in self._gains for choice in each})
        # A choice that was never timed is offered only if a failure can be laid to it alone.
        suspects = [each.difference(self._timed) for each in self._failed]
        culprits = [each for each in suspects if len(each) == 1]
        self._failed = [each for each in self._failed + culprits if each]
        self.domain = _domain({*self._timed}.union(*culprits), list(recording))
        kernel = kernels.ConstantKernel(1e-3, (1e-6, 10)) * kernels.DotProduct(
            1e-3, "fixed"
        ) + kernels.ConstantKernel(1e-3, (1e-6, 10)) * kernels.Matern(3, (1, 30), nu=2.5)
        noise = [1e-8] + [self._noise**2 / len(recording[each]) for each in self._gains]
        with warnings.catch_warnings(action="ignore"):
            self._model = GaussianProcessRegressor(kernel, alpha=np.array(noise)).fit(
                self._features([(), *self._gains]), [0, *self._gains.values()]
            )

    def _features(self, points: Sequence[Point]) -> np.ndarray:
        return np.array(
            [[choice in each for choice in self._timed] for each in map(set, points)], dtype=float
        )

    def binary(self, point: Point) -> object:
        return point

    def speedup(self, point: Point) -> float | None:
        if point not in self._gains:
            if any(map(set(point).issuperset, self._failed)):
                return None
            self._gains[point] = float(self._model.predict(self._features([point]))[0])
        return math.exp(self._gains[point])

    def race(self, points: Sequence[Point], draw: random.Random) -> list[Observation]:
        return [
            Observation(truth and truth * math.exp(draw.gauss(0, self._noise)), self._noise)
            for truth in map(self.speedup, points)
        ]


def _domain(choices: set[Choice], points: Sequence[Point]) -> Domain:
    options = defaultdict(list)
    for choice in sorted(choices):
        options[choice.dimension].append(choice.option)
    dimensions = []
    for name, its_options in options.items():
        several = any(sum(choice.dimension == name for choice in each) > 1 for each in points)
        shape = DimensionShape.SEQUENCE if several else DimensionShape.CATEGORY
        dimensions.append(Dimension(name, shape, tuple(its_options), (_PRIOR_GAIN,) * len(its_options)))
    return Domain(tuple(dimensions))
