"""Distribution, interchange, tiles, unroll-and-jam and scalars together, ranked by the cost model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from hotloop.source.nests import Forest, Level, Run, band_of, levels
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.accumulation import in_place
from hotloop.source.rewrites.distribution import distributed, rejoined, untouched
from hotloop.source.rewrites.obstacles import obstacles
from hotloop.source.rewrites.plans import gain_of, reshapable
from hotloop.source.rewrites.proposals import Proposal
from hotloop.source.rewrites.reshaping import proposal, verdict_on
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.styles import STYLES, WORTH_TRYING, best_order, is_short, styled
from hotloop.source.rewrites.verdicts import Verdict, weakest

_BEST_COMPOSITIONS = 8
_MOST_USES = 250
"""A nest with more accesses than this is only distributed and put in its best order."""


def compositions(site: Site) -> Iterator[Proposal]:
    """Only those in which the cost model sees a gain."""
    if not reshapable(site) or not obstacles(site).sound or is_short(site, site.nest):
        return
    yield from _composed(site, lambda verdict: verdict)
    if summed := in_place(site):

        def in_all(verdict: Verdict) -> Verdict:
            return weakest(
                [replace(verdict, facts=tuple(map(summed.as_written, verdict.facts))), summed.verdict]
            )

        yield from (it for it in _composed(summed.site, in_all) if it.kind == "interchange")


def _composed(site: Site, in_all: Callable[[Verdict], Verdict]) -> Iterator[Proposal]:
    pieces = tuple(best_order(site, piece) for piece in distributed(site, site.nest))
    bases = [pieces] if site.nest.innermost else [pieces, (site.nest,)]
    bases = [base for base in bases if len(base) > 1 or (isinstance(base[0], Level) and _shallow(base[0]))]
    styles = STYLES if len(site.analysis.uses) <= _MOST_USES else STYLES[:1]
    found: dict[str, tuple[float, Forest]] = {}
    for base, style in product(bases, styles):
        forest = rejoined(tuple(styled(site, it, style, ()) for it in base))
        title = _title(site, forest)
        if title not in found and _changes_root(site, forest) and not _offered_alone(site, forest):
            found[title] = gain_of(site, forest), forest
    ranked = sorted(found.items(), key=lambda item: -item[1][0])
    # The model is rough, and a smaller patch is better, so the best of each kind of recipe is tried too.
    leaders: dict[tuple[str, ...], tuple[str, tuple[float, Forest]]] = {}
    for item in ranked:
        if item[1][0] >= 0.75 * ranked[0][1][0]:
            leaders.setdefault(tuple(step.split()[0] for step in item[0].split(" + ")), item)
    for title, (gain, forest) in dict([*ranked[:_BEST_COMPOSITIONS], *leaders.values()]).items():
        verdict = in_all(verdict_on(site, forest)) if gain > WORTH_TRYING else None
        if verdict and verdict.sound:
            try:
                yield proposal(site, _kind(title), title, forest, verdict, gain)
            except UnfitError:
                continue


def _shallow(head: Level) -> bool:
    """A style can change its own loops, and not only those deep inside it."""
    return all(isinstance(it, Run) or it.innermost for it in band_of(head)[-1].body)


def _changes_root(site: Site, forest: Forest) -> bool:
    head = forest[0]
    return len(forest) > 1 or (isinstance(head, Level) and not untouched(head))


def _offered_alone(site: Site, forest: Forest) -> bool:
    steps = _steps(site, forest)
    tiles = {level.tile for level in levels(forest) if level.tile}
    only_standard_tiles = tiles == {32} and len(band_of(site.nest)) > 1
    name = steps[0].split()[0] if len(steps) == 1 else ""
    return name in ("interchange", "simd") or (name == "tile" and only_standard_tiles)


def _steps(site: Site, forest: Forest) -> list[str]:
    every = list(levels(forest))
    shells = [id(level.shell) for level in every if level.shell]
    steps = ["accumulate in place"] * bool(site.replacements) + ["distribute"] * (
        len(set(shells)) < len(shells)
    )
    inner = {id(level) for head in every for level in band_of(head)[1:]}
    for band in (band_of(head) for head in every if id(head) not in inner):
        points = [level for level in band if not level.tile]
        if any(level.loop is not level.shell for level in points):
            steps.append(f"interchange to {', '.join(level.name for level in points)}")
        if sizes := {level.name: level.tile for level in band if level.tile}:
            steps.append(f"tile {'×'.join(str(sizes.get(level.name, 'all')) for level in points)}")
    if jams := dict.fromkeys(f"{level.name} by {level.jam}" for level in every if level.jam > 1):
        steps.append(f"unroll-and-jam {', '.join(jams)}")
    elif any(level.held for level in every):
        steps.append("scalar-replacement")
    steps += ["simd"] * any(level.hint for level in every)
    return list(dict.fromkeys(steps))


def _title(site: Site, forest: Forest) -> str:
    return " + ".join(_steps(site, forest))


def _kind(title: str) -> str:
    kinds = "interchange", "tile", "unroll-and-jam", "scalar-replacement", "distribute"
    return next((kind for kind in kinds if kind in title), "simd")
