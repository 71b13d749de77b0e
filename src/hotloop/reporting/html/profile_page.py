"""The HTML page of a profile: its findings with their source, and a flame graph."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hotloop.reporting.html.rendering import write_page
from hotloop.reporting.terminal.profile_text import rate
from hotloop.results.profiling.profile import ProfileReport

_LEAST_SHARE = 0.003
_CallStack = tuple[tuple[str, ...], float]


@dataclass(frozen=True)
class Flame:
    name: str
    share: float
    callees: tuple["Flame", ...]


def flames_of(stacks: Iterable[_CallStack]) -> tuple[Flame, ...]:
    """The widest first."""
    below: dict[str, list[_CallStack]] = defaultdict(list)
    for names, share in stacks:
        if names:
            below[names[0]].append((names[1:], share))
    shares = {name: sum(share for _, share in rest) for name, rest in below.items()}
    shown = sorted((name for name in shares if shares[name] >= _LEAST_SHARE), key=lambda name: -shares[name])
    return tuple(Flame(name, shares[name], flames_of(below[name])) for name in shown)


def write_profile_page(path: Path, report: ProfileReport, stacks: Iterable[_CallStack], name: str) -> None:
    causes = {
        function.rpartition("::")[2]: finding.cause
        for finding in reversed(report.findings)
        for function in (finding.function, *(place.function for place in finding.places))
    }
    write_page(
        path, "profile.html", name=name, report=report, flames=flames_of(stacks), causes=causes, rate=rate
    )
