"""Fits the kernel models to a table, and chooses their settings by leaving out one suite at a time."""

from collections.abc import Callable

import numpy as np

from hotloop.surveying.prediction.features import Column
from hotloop.surveying.prediction.model import THRESHOLD, KernelModel, Scaling, considered, levelled
from hotloop.surveying.prediction.table import Flags, TrainingTable

PAPER = ("MLL", "height", "mergeable_arrays", "IAR")
_PAPER_C, _PAPER_GAMMA = 32.0, 8.0

WORK = ("work_decades", "work_rank")
CONTEXT = (
    *WORK,
    "work_quantile",
    "cost_rank",
    "siblings",
    "drives",
    "guards",
    "MLL",
    "Br",
    "mergeable_arrays",
)
EVERYTHING = (
    *CONTEXT,
    *("FOP", "AR", "IAR", "height", "stencil_points", "costly_operations", "reductions", "calls", "io"),
)
SETTINGS = tuple((features, c) for features in (WORK, CONTEXT, EVERYTHING) for c in (0.002, 0.05))

_CLASSIFICATION_WEIGHT = 100.0
"""In measured nests. At 1, an evening of a user's work would not move a model fitted to thousands."""


def _balanced(kernels: Flags) -> Column:
    return np.where(kernels, 1 / max(1, int(kernels.sum())), 1 / max(1, int((~kernels).sum())))


def _weights(table: TrainingTable) -> Column:
    """Kernels weigh as much as the rest: half of that over the whole table, and half within each program."""
    measured = ~np.isnan(table.shares)
    kernels, programs = table.kernels[measured], table.programs[measured]
    within = np.zeros(len(kernels))
    for program in np.unique(programs):
        within[programs == program] = _balanced(kernels[programs == program])
    overall = _balanced(kernels)
    weights = np.full(len(table), _CLASSIFICATION_WEIGHT)
    weights[measured] = (within / within.mean() + overall / overall.mean()) / 2
    return weights


def _scaling(table: TrainingTable, features: tuple[str, ...]) -> Scaling:
    values = levelled(table.columns, features)
    spread = values.std(axis=0)
    return Scaling(features, _plain(values.mean(axis=0)), _plain(np.where(spread > 1e-4, spread, 1.0)))


def _plain(numbers: Column) -> tuple[float, ...]:
    return tuple(round(float(number), 5) for number in numbers)


def fit_logistic(table: TrainingTable, features: tuple[str, ...], c: float) -> KernelModel:
    from sklearn.linear_model import LogisticRegression

    scaling = _scaling(table, features)
    fitted = LogisticRegression(C=c, solver="newton-cholesky")
    fitted.fit(scaling.apply(table.columns), table.kernels, sample_weight=_weights(table))
    return KernelModel(scaling, _plain(fitted.coef_[0]), _plain(fitted.intercept_)[0])


def fit_svc(table: TrainingTable) -> KernelModel:
    """The C-SVC of CCA/EBT, with its four features and its settings."""
    from sklearn.svm import SVC

    table = table.where(considered(table.columns, radial=True))
    scaling = _scaling(table, PAPER)
    # Four small counts take few distinct values. Merging equal rows gives the same optimum from fewer vectors.
    rows = np.column_stack([scaling.apply(table.columns), table.kernels])
    rows, merged = np.unique(rows, axis=0, return_inverse=True)
    fitted = SVC(C=_PAPER_C, gamma=_PAPER_GAMMA)
    fitted.fit(rows[:, :-1], rows[:, -1], sample_weight=np.bincount(merged.ravel(), _weights(table)))
    vectors = tuple(map(_plain, fitted.support_vectors_))
    return KernelModel(
        scaling, _plain(fitted.dual_coef_[0]), _plain(fitted.intercept_)[0], vectors, _PAPER_GAMMA
    )


def held_out_scores(table: TrainingTable, fit: Callable[[TrainingTable], KernelModel]) -> Column:
    """Each nest's score from a model that saw no program of its suite."""
    scores = np.zeros(len(table))
    for suite in np.unique(table.suites):
        inside = table.suites == suite
        scores[inside] = fit(table.where(~inside)).scores(table.where(inside).columns)
    return scores


def balanced_accuracy(kernels: Flags, predicted: Flags) -> float:
    """The mean of the recall of kernels and that of the rest, or the one of them that there is."""
    return float(np.mean([(predicted == kernels)[kernels == label].mean() for label in np.unique(kernels)]))


def accuracies(table: TrainingTable, predicted: Flags) -> tuple[float, float]:
    """Balanced accuracy over all nests, and the mean of each program's own."""
    programs = (table.programs == program for program in np.unique(table.programs))
    each = [balanced_accuracy(table.kernels[rows], predicted[rows]) for rows in programs]
    return balanced_accuracy(table.kernels, predicted), float(np.mean(each))


def fit_best_logistic(table: TrainingTable) -> KernelModel:
    """With the settings that do best, by both accuracies, on suites left out of this table."""

    def merit(settings: tuple[tuple[str, ...], float]) -> float:
        scores = held_out_scores(table, lambda rest: fit_logistic(rest, *settings))
        return sum(accuracies(table, scores > THRESHOLD))

    return fit_logistic(table, *max(SETTINGS, key=merit))
