"""Trained models as plain numbers, and how they score nests. Applying one needs only NumPy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hotloop.errors import InputError
from hotloop.results.storage import documents
from hotloop.surveying.prediction.features import Column, Columns

DATA = Path(__file__).with_name("data")
THRESHOLD = 0.5
_VERSION = 1
_FARTHEST = 4.0
"""Standard deviations. A code unlike any in training must not be judged by one extreme count."""
_LINEAR = ("work_decades", "work_quantile")
_BLOCK = 4096


@dataclass(frozen=True)
class Scaling:
    features: tuple[str, ...]
    mean: tuple[float, ...]
    spread: tuple[float, ...]

    def apply(self, columns: Columns) -> Column:
        """Nests × features."""
        return np.clip((levelled(columns, self.features) - self.mean) / self.spread, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class KernelModel:
    """A logistic regression, or with `vectors` a C-SVC with a radial kernel."""

    scaling: Scaling
    weights: tuple[float, ...]
    """One for each feature, or for each support vector."""
    intercept: float
    vectors: tuple[tuple[float, ...], ...] = ()
    gamma: float = 0.0

    def scores(self, columns: Columns) -> Column:
        """From 0 to 1. A kernel's is above `THRESHOLD`."""
        points = self.scaling.apply(columns)
        if self.vectors:
            blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
            margins = np.concatenate([self._closeness(block) @ self.weights for block in blocks])
        else:
            margins = points @ self.weights
        scores = (1 + np.tanh((margins + self.intercept) / 2)) / 2
        return np.where(considered(columns, radial=bool(self.vectors)), scores, 0.0)

    def _closeness(self, points: Column) -> Column:
        vectors = np.array(self.vectors)
        distances = (points**2).sum(axis=1)[:, None] - 2 * points @ vectors.T + (vectors**2).sum(axis=1)
        closeness: Column = np.exp(-self.gamma * distances)
        return closeness


def levelled(columns: Columns, features: tuple[str, ...]) -> Column:
    """Counts and ranks have long tails, so their logarithms are used."""
    return np.array([columns[name] if name in _LINEAR else np.log1p(columns[name]) for name in features]).T


def considered(columns: Columns, radial: bool) -> np.typing.NDArray[np.bool_]:
    """The C-SVC judges only loops with both arithmetic and array references, as in its paper."""
    if radial:
        return (columns["FOP"] > 0) & (columns["AR"] > 0)
    return columns["inert"] < 1


def project_model_path(root: Path) -> Path:
    return root / ".hotloop" / "kernel-model.json"


def save_model(path: Path, model: KernelModel) -> None:
    documents.save(path, "kernel-model", _VERSION, model)


def load_model(path: Path, known: Columns) -> KernelModel:
    """`known` has the features that the model may name."""
    model = documents.load(path, "kernel-model", _VERSION, KernelModel)
    scaling = model.scaling
    sizes = {len(scaling.mean), len(scaling.spread), *map(len, model.vectors or [model.weights])}
    numbers = np.concatenate([scaling.mean, scaling.spread, model.weights, [model.intercept], *model.vectors])
    if (
        sizes != {len(scaling.features)}
        or len(model.vectors) not in (0, len(model.weights))
        or not known.keys() >= set(scaling.features)
        or not np.isfinite(numbers).all()
        or min(scaling.spread, default=0) <= 0
    ):
        raise InputError(f"{path}: this model's numbers do not fit its features")
    return model


def model_for(root: Path, known: Columns) -> KernelModel:
    """The one that `hotloop train` left in this project, or else the shipped one."""
    if not project_model_path(root).is_file():
        return load_model(DATA / "logistic.json", known)
    try:
        return load_model(project_model_path(root), known)
    except InputError as error:
        raise InputError(f"{error}\nDelete the file, or run `hotloop train --reset`.") from None
