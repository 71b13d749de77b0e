"""The numbers by which a nest is judged: its own counts, and its estimated work beside the other nests'."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from hotloop.results.survey.records import SurveyedLoop, SurveyedProject
from hotloop.surveying.prediction.effort import arithmetic, estimate_effort
from hotloop.surveying.prediction.names import is_bookkeeping, is_surface
from hotloop.surveying.prediction.nests import Nest

Column = NDArray[np.float64]
Columns = dict[str, Column]
"""By feature, with one value for each nest."""

_METRICS = ("FOP", "Br", "AR", "IAR")
_COUNTS = ("height", "mergeable_arrays", "stencil_points", "costly_operations", "reductions", "calls", "io")
_DECADES = 8
_WORST_RANK = 500
"""Beyond what any training program says something about."""
_DISCOUNT = 0.1


def _rank(amounts: Column) -> Column:
    """1 for the largest. Equal amounts share the middle of their ranks."""
    ordered = np.sort(-amounts)
    ends = np.searchsorted(ordered, -amounts, "left") + np.searchsorted(ordered, -amounts, "right")
    return np.minimum((ends + 1) / 2, _WORST_RANK)


def _counts(loop: SurveyedLoop) -> tuple[int, ...]:
    metrics = loop.metrics
    counts = (getattr(loop.features, name) for name in _COUNTS)
    return (
        metrics.FOP,
        metrics.Br,
        metrics.AR[0],
        metrics.IAR[0],
        *counts,
        loop.MLL,
        loop.guards,
        metrics.St,
    )


def _discount(loop: SurveyedLoop) -> float:
    file = loop.file.rpartition("/")[2]
    return _DISCOUNT ** ((is_surface(loop.function) or is_surface(file)) + is_bookkeeping(file))


def describe(project: SurveyedProject, nests: list[Nest]) -> Columns:
    """There must be a nest."""
    loops = [nest.loop for nest in nests]
    names = (*_METRICS, *_COUNTS, "MLL", "guards", "St")
    columns = dict(zip(names, np.array([_counts(loop) for loop in loops], float).T, strict=True))
    entries, cost, called_flops, drives = np.array(estimate_effort(project, nests), float).T
    flops = np.array([arithmetic(loop) for loop in loops], float) + called_flops
    # Loops of integers and copies are more often short than loops of arithmetic.
    density = np.sqrt((flops + 0.1) / (columns.pop("St") + called_flops))
    work = entries * cost * density * [_discount(loop) for loop in loops]
    rank = _rank(work)
    siblings = Counter((loop.file, loop.routine) for loop in loops)
    return columns | {
        "work_decades": -np.log10(np.maximum(work / (work.sum() or 1.0), 10.0**-_DECADES)),
        "work_rank": rank,
        "work_quantile": rank / min(len(nests), _WORST_RANK),
        "cost_rank": _rank(cost),
        "siblings": np.array([siblings[loop.file, loop.routine] - 1 for loop in loops], float),
        "drives": drives,
        "called_FOP": np.minimum(called_flops, 1e5),
        "inert": ((flops == 0) & ((columns["io"] > 0) | (columns["AR"] == 0))).astype(float),
    }
