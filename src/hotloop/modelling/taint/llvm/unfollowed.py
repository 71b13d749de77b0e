"""Tests the loops that no label reached, since labels do not pass through everything that a program can do."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from hotloop.modelling.taint.counts.settings import other_values
from hotloop.modelling.taint.observation import LoopSite, Node, TaintObservation, walk
from hotloop.project.model import Project

Rerun = Callable[[Mapping[str, str]], TaintObservation | None]
"""What a run with these values saw, or None if it failed."""

_MOVED = 1.1


def _unlabelled(roots: Sequence[Node]) -> dict[LoopSite, float]:
    """The mean trips of each loop that has no label in any context."""
    trips, entries, labelled = Counter[LoopSite](), Counter[LoopSite](), set()
    for node in walk(roots):
        if isinstance(node.site, LoopSite) and not node.site.static:
            trips[node.site] += node.trips
            entries[node.site] += node.entries
            if node.terms:
                labelled.add(node.site)
    return {site: trips[site] / count for site, count in entries.items() if count and site not in labelled}


def _moved(before: Mapping[LoopSite, float], other: TaintObservation | None) -> set[LoopSite]:
    """By half a trip at least: less is what a search or a rejection loop does by chance."""
    after = _unlabelled(other.roots) if other else {}
    pairs = {site: sorted((before[site], after[site])) for site in before.keys() & after.keys()}
    return {site for site, (few, many) in pairs.items() if many > max(_MOVED * few, few + 0.5)}


def _changes(project: Project, values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in project.parameters:
        allowed = (
            each
            for each in other_values(project, name, values[name])[0]
            if project.allows({**values, name: each})
        )
        if (value := next(allowed, None)) is not None:
            yield name, value


def with_unfollowed(
    project: Project, values: Mapping[str, str], seen: TaintObservation, rerun: Rerun
) -> TaintObservation:
    """One run with every parameter changed shows whether such a loop moves, and then one for each shows with which."""
    before, changes = _unlabelled(seen.roots), dict(_changes(project, values))
    if not (before and changes):
        return seen
    if len(changes) > 1 and project.allows({**values, **changes}):
        together = rerun({**values, **changes})
        if together and not _moved(before, together):
            return seen
    moved = {name: _moved(before, rerun({**values, name: value})) for name, value in changes.items()}
    for node in walk(seen.roots):
        if names := tuple(sorted(name for name, sites in moved.items() if node.site in sites)):
            node.terms = (names,)
    notes = [
        f"No label of {name} reached the loop at {project.from_folder(site.file)}:{site.line}, but a run with "
        f"{name}={changes[name]} changed its trips{f', and those of {len(sites) - 1} more' if len(sites) > 1 else ''}."
        for name, sites in moved.items()
        if (site := min(sites, key=lambda each: (each.file, each.line), default=None))
    ]
    return replace(seen, notes=[*seen.notes, *notes])
