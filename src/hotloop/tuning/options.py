"""What the user may ask of `tune`."""

from collections.abc import Collection
from dataclasses import dataclass, field

from hotloop.errors import InputError
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.searches.registry import SEARCHES

SOURCE_SPACES = frozenset({"openmp", "loops"})
SPACES = ("openmp", "loops", "flags", "runtime", "passes", "knobs")


@dataclass(frozen=True)
class TuneOptions:
    budget: float | None = None
    trials: int | None = None
    spaces: frozenset[str] = frozenset(SPACES)
    search: str = "auto"
    settings: SearchSettings = field(default_factory=SearchSettings)
    repetitions: int | None = None
    statistic: str = "mean"
    fitness: str = "wall"
    accept_spread: bool = False
    trust_tests: bool = False
    proven_only: bool = False
    allow_parallel: bool = False
    modernize: bool = False
    allow_threads: bool = False
    portable: bool = False
    finite_math: bool = False
    other_compilers: bool = False
    fresh: bool = False
    warm_start: bool = True
    regions: bool = True

    def __post_init__(self) -> None:
        for space in sorted(self.spaces) or [""]:
            _require_one_of("space", space, SPACES)
        _require_one_of("search", self.search, ("auto", *SEARCHES))
        _require_one_of("statistic", self.statistic, ("mean", "min"))
        _require_one_of("fitness", self.fitness, ("wall", "cpu"))
        for name in ("budget", "trials", "repetitions"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name} is {value}: it must be more than 0")
        if self.trust_tests and self.proven_only:
            raise InputError("--trust-tests and --proven-only contradict each other: give one of them")


def _require_one_of(option: str, value: str, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise InputError(f"--{option} is {value!r}: it must be one of {', '.join(allowed)}")
