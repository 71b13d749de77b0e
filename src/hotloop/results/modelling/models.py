"""Performance models, as `fit` and `model` report and store them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TOTAL = "total"
"""The region that stands for the whole run."""

Setting = float | str
"""A parameter's value: a number, or the name of a choice."""
Point = Mapping[str, Setting]


@dataclass(frozen=True)
class Prediction:
    """`low` and `high` hold 95% of new runs."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Model:
    region: str
    metric: str
    formula: str
    constant: bool
    warnings: tuple[str, ...] = ()
    prediction: Prediction | None = None
    parameters: tuple[str, ...] = ()
    """Those that the formula uses."""
    notes: tuple[str, ...] = ()
    misfit: float = 0.0
    """The root mean square of the formula's relative errors at the measured points."""
    share: float | None = None
    """Of the metric's total, at the target."""
    measured_share: float | None = None
    """The same at the measured point nearest to the target."""
    includes_others: bool = False
    """It is the whole run under another name than `total`."""

    @property
    def is_whole(self) -> bool:
        return self.region == TOTAL or self.includes_others


@dataclass(frozen=True)
class Models:
    models: tuple[Model, ...]
    """By metric, and within one the costliest first."""
    parameters: tuple[str, ...] = ()
    at: dict[str, Setting] = field(default_factory=dict)
    """The target, with every parameter. Empty if none was asked for."""
    nearest: dict[str, Setting] = field(default_factory=dict)
    """The measured point that shares are compared with."""
    warnings: tuple[str, ...] = ()
    """Those that belong to no one model."""
    notes: tuple[str, ...] = ()
    report: str | None = None
    """The path of the HTML report."""


def describe(point: Point) -> str:
    """Such as `n=4096, solver=cg`."""
    return ", ".join(
        f"{name}={value}" if isinstance(value, str) else f"{name}={value:.10g}"
        for name, value in point.items()
    )
