"""Times several commands against the first of them: in a race, or one after the other."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum

from hotloop.lab.supervisor.process import ANY_CORE, FOREVER, Launch, Process, State, Usage, run
from hotloop.lab.timing.budget import Budget

SEARCH_SLICE = 0.025
LONG_SLICE = 0.1
"""Shorter slices start with cold caches often enough to favour the variant that needs less cache."""
_LONGEST_SHARE = 8


class Method(StrEnum):
    RACE = "race"
    """All start together and take turns in short slices, so that all meet the same drift of the machine."""
    PLAIN = "plain"


@dataclass(frozen=True)
class RoundSettings:
    """How one round of runs is held."""

    method: Method = Method.PLAIN
    slice: float = SEARCH_SLICE
    expected: Sequence[float] = ()
    """Relative lengths, if known. Slices are in proportion, so that no run's tail is left unpaired."""
    first: int = 0
    """Who starts. Callers rotate it."""
    limit: float = FOREVER
    patience: float | None = None
    """A run is ended after this many times the first command's time, and a second more."""
    typical: float = FOREVER
    """What the first command usually takes: it stands in, doubled, while that command has yet to run."""


def ending(
    launches: Sequence[Launch], settings: RoundSettings, budget: Budget
) -> Iterator[tuple[int, Usage]]:
    """Runs each once, and yields it with its position: a plain run before the next begins.

    A run that is still PAUSED at the end ran out of time.
    """
    order = [(settings.first + place) % len(launches) for place in range(len(launches))]
    usages = [Usage()] * len(launches)

    def allowance(number: int) -> float:
        limit = settings.limit
        if number and settings.patience:
            if usages[0].state is State.ENDED:
                limit = min(limit, settings.patience * usages[0].seconds + 1)
            elif settings.method is Method.PLAIN:
                limit = min(limit, settings.patience * 2 * settings.typical + 1)
        return limit - usages[number].seconds

    def may_go_on(number: int) -> bool:
        return usages[number].state is State.PAUSED and allowance(number) > 0

    if settings.method is Method.PLAIN:
        for number in order:
            with budget.charging("running"):
                usages[number] = run(launches[number], min(allowance(number), budget.left))
            if usages[number].state is State.PAUSED:
                budget.check()
            yield number, usages[number]
        return

    expected = settings.expected or [1.0] * len(launches)
    slices = [settings.slice * min(length / min(expected), _LONGEST_SHARE) for length in expected]
    with budget.charging("running"), ExitStack() as stack:
        processes = [stack.enter_context(Process(launch)) for launch in launches]
        core = ANY_CORE
        while order := [number for number in order if may_go_on(number)]:
            for number in order:
                budget.check()
                usages[number] = processes[number].advance(slices[number], watch=True, core=core)
                core = usages[number].core
    yield from enumerate(usages)


def was_disturbed(usages: Sequence[Usage]) -> bool:
    """The machine stalled in one slice of a race, and charged it to whoever was running."""
    return any(usage.overrun > max(0.2, 0.05 * usage.seconds) for usage in usages)
