"""Which of a build's compiler calls make the code where the time goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall


@dataclass(frozen=True)
class HotSource:
    file: str
    """From the project's root."""
    share: float
    call: CompilerCall

    @property
    def ending(self) -> str:
        return f"/{self.file}"


def real_calls(calls: Sequence[CompilerCall]) -> list[CompilerCall]:
    return [call for call in calls if (call.compiles or call.links) and not call.is_probe]


def hot_sources(calls: Sequence[CompilerCall], root: Path, hot_files: Mapping[str, float]) -> list[HotSource]:
    """Hottest first. Time in headers is spread over all sources, since any of them may have inlined it."""
    root = root.resolve()
    compiled = {
        source.relative_to(root).as_posix() if source.is_relative_to(root) else str(source).lstrip("/"): call
        for call in calls
        if call.compiles
        for source in call.sources
    }
    elsewhere = sum(share for file, share in hot_files.items() if file not in compiled) if hot_files else 1.0
    found = (
        HotSource(file, hot_files.get(file, 0.0) + elsewhere / len(compiled), call)
        for file, call in compiled.items()
    )
    return sorted(found, key=lambda source: (-source.share, source.file))


def most_of_the_time(sources: Sequence[HotSource], fraction: float = 0.95) -> list[HotSource]:
    """The fewest of these sources that hold this fraction of their time."""
    left = fraction * sum(source.share for source in sources)
    if not left:
        return list(sources)
    chosen = []
    for source in sources:
        if left > 0:
            chosen.append(source)
        left -= source.share
    return chosen


def few_hot_sources(
    sources: Sequence[HotSource], hot_files: Mapping[str, float], calls: Sequence[CompilerCall]
) -> list[HotSource]:
    """The sources that run, if they are a small part of the build and little time is left to headers."""
    few = [source for source in sources if hot_files.get(source.file, 0.0) >= 0.003]
    held = sum(hot_files[source.file] for source in few)
    is_small = cost_of_recompiling([source.call for source in few], calls) < 0.5
    return few if is_small and held >= 0.7 * sum(hot_files.values()) else []


def cost_of_recompiling(some: Sequence[CompilerCall], calls: Sequence[CompilerCall]) -> float:
    """As a fraction of a full build, judged by the size of the sources. The link counts as a twentieth."""

    def size(group: Sequence[CompilerCall]) -> int:
        headers = 10_000
        sources = (source for call in set(group) for source in call.sources)
        return sum(headers + (source.stat().st_size if source.exists() else 0) for source in sources)

    return round(min(1.0, 0.05 + size(some) / max(size(calls), 1)), 3)
