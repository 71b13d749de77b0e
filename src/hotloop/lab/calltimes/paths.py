"""What a run's instrumented functions took."""

from dataclasses import dataclass

MARK = "hotloop_0_"
"""The symbol of the empty function that a `Mark` calls."""


@dataclass(frozen=True)
class BlockReuse:
    """The bytes that a function allocated and got with their pages in memory, as they had been freed before."""

    largest: int
    """Of one block."""
    total: int
    in_a_lap: int


@dataclass(frozen=True)
class CallPath:
    """One function, reached through one chain of calls, in one thread of one rank."""

    symbols: tuple[str, ...]
    """As the linker spells them, the outermost first."""
    rank: int
    thread: int
    """0 is the thread that runs `main`."""
    calls: int
    seconds: float
    """Without the instrumented functions that it calls, and without waits for a processor."""
    tiny: bool = False
    """Its calls were too short to time, so most of their time is its caller's."""
    sent_bytes: int = 0
    lap_bytes: float = 0.0
    """Those of one lap, on average."""
    laps: tuple[float, ...] = ()
    """Its seconds between one start of a main-loop iteration and the next, or none if it took no part."""
    reuse: BlockReuse | None = None
    """Only in a run that counts work, and whose allocator would not reuse huge blocks."""


@dataclass(frozen=True)
class Laps:
    """The main loop, as the first rank saw it."""

    iterations: int
    stride: int
    """Iterations in each lap: more than one in a long run."""
    seconds: tuple[float, ...]
    cpu_seconds: tuple[float, ...]


@dataclass(frozen=True)
class CallTimes:
    paths: tuple[CallPath, ...] = ()
    laps: Laps | None = None
    ranks: int = 1
    crowding: float = 0.0
    """The most threads for each processor on any one node."""
    asleep: float = 0.0
    """The seconds for which a main thread slept, on average."""
    queued: float = 0.0
    """Those for which it waited for a processor."""
    is_stopped: bool = False
    """The program was ended in its main loop, as was asked."""
    peak_bytes: int = 0
    """The sum of each rank's peak resident memory."""
    early_share: float = 0.0
    """The part of its peak that a rank had reached after the main loop's first iterations, at least."""


@dataclass(frozen=True)
class Mark:
    """Where a call goes into a loop's text, in the private copy."""

    file: str
    offset: int
    is_fortran: bool


@dataclass(frozen=True)
class Probes:
    """Which functions are instrumented, by symbol. With neither list, all of the project's are."""

    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()
    hot: tuple[str, ...] = ()
    """Those of `unwanted` that are called so often that they must go, whatever else goes with them."""
    lap: str | None = None
    """A function that the main loop calls once in each iteration."""
    mark: Mark | None = None
    counts_work: bool = False
    """A run counts basic blocks and words sent in place of time, each as a nanosecond."""
