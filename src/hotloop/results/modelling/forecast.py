"""What `model` found: the models, the answer at the target, and how far they can be trusted."""

from dataclasses import dataclass, field
from pathlib import Path

from hotloop.results.modelling.models import TOTAL, Model, Models, Prediction, Setting, describe
from hotloop.results.modelling.plan import Plan
from hotloop.results.storage import documents

VERSION = 1
TIME = "time"
_NAME = "forecast.json"


@dataclass(frozen=True)
class Contention:
    """A function's time grows with a parameter that decides none of its loops."""

    region: str
    parameter: str
    low: Setting
    high: Setting
    factor: float

    def __str__(self) -> str:
        low, high = (describe({self.parameter: value}) for value in (self.low, self.high))
        return (
            f"hardware contention: it takes {self.factor:.1f} times as long at {high} as at {low}, "
            f"though none of its loops depends on {self.parameter} (work inside a library would look the same)"
        )


@dataclass(frozen=True)
class Switch:
    """Other code runs from one measured value of a parameter to the next."""

    parameter: str
    last: float
    first: float
    regions: tuple[str, ...]
    """Those that are modelled in two segments."""
    place: str | None = None
    """Of the branch, if taint analysis saw it."""


@dataclass(frozen=True)
class HeldOut:
    """A run of the uninstrumented program at a point that no model was fitted to."""

    point: dict[str, Setting]
    seconds: float
    prediction: Prediction
    error: float
    """The prediction's, relative to the run."""


@dataclass(frozen=True)
class TimedPath:
    functions: tuple[str, ...]
    rank: int
    thread: int
    calls: int
    seconds: float
    """Without the timed functions that it calls."""


@dataclass(frozen=True)
class Runs:
    new: int = 0
    """Made by this command, the plan's own tests included."""
    seconds: float = 0.0
    longest: float = 0.0
    counted: int = 0
    """The points whose work the formulas rest on."""
    further: tuple[str, ...] = ()
    """The runs beyond the planned design, each as its point and where it was stopped."""


@dataclass(frozen=True)
class PeakMemory:
    """Resident bytes at the target, over all ranks."""

    prediction: Prediction
    formula: str
    available: int
    """On the machine that made the runs."""
    fits: bool | None
    """None if the target has more ranks than any run had, which may take more nodes."""


@dataclass(frozen=True)
class Forecast(Models):
    bottleneck: str | None = None
    """The function that takes the longest at the target."""
    stand_in: dict[str, str] = field(default_factory=dict)
    """A small point at which the functions share the time about as they do at the target."""
    plan: Plan | None = None
    held_out: HeldOut | None = None
    contention: tuple[Contention, ...] = ()
    switches: tuple[Switch, ...] = ()
    paths: tuple[TimedPath, ...] = ()
    """Of the longest measured run."""
    runs: Runs = Runs()
    memory: PeakMemory | None = None
    time_limit: str | None = None
    """For Slurm's `--time`."""
    budget: float | None = None
    """Seconds, as given or derived."""

    def time_of(self, region: str | None = TOTAL) -> Model | None:
        return next((model for model in self.models if (model.region, model.metric) == (region, TIME)), None)


def save_forecast(result_folder: Path, forecast: Forecast) -> None:
    documents.save(result_folder / _NAME, "forecast", VERSION, forecast)


def load_forecast(project_folder: Path) -> Forecast | None:
    """The latest, if there is any."""
    stored = (project_folder / ".hotloop" / "results").glob(f"*/{_NAME}")
    latest = max(stored, key=lambda path: (len(path.parent.name), path.parent.name), default=None)
    return documents.load(latest, "forecast", VERSION, Forecast) if latest else None
