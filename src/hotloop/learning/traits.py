"""The numbers by which loops, and whole programs, are compared. They hold no text of the source."""

from collections.abc import Iterator, Sequence

from hotloop.lab.profiling.profile import Profile
from hotloop.results.survey.records import SurveyedFile, SurveyedLoop
from hotloop.results.tuning.search_space import DescribedLoop

Traits = dict[str, float]

_COUNTS = (
    "height",
    "loops",
    "arrays",
    "max_rank",
    "stencil_points",
    "reused_references",
    "strided_references",
    "reductions",
    "costly_operations",
    "integer_operations",
    "calls",
    "exits",
)


def _enclosing(loop: SurveyedLoop, file: SurveyedFile) -> Iterator[SurveyedLoop]:
    yield loop
    if loop.parent is not None:
        yield from _enclosing(file.loops[loop.parent], file)


def loop_traits(loop: SurveyedLoop, file: SurveyedFile) -> Traits:
    metrics, features = loop.metrics, loop.features
    constructs = [
        directive.construct.split()
        for each in _enclosing(loop, file)
        for directive in each.directives
        if directive.family == "omp"
    ]
    return {
        "FOP": metrics.FOP,
        "St": metrics.St,
        "Br": metrics.Br,
        "AR": metrics.AR[0],
        "IAR": metrics.IAR[0] + features.gathers,
        **{name: getattr(features, name) for name in _COUNTS},
        "depth": loop.depth,
        "short": int(features.trips is not None and features.trips < 16),
        "threaded": int(any(words != ["simd"] for words in constructs)),
    }


def program_traits(loops: Sequence[DescribedLoop], profile: Profile | None) -> Traits:
    """The mean of its hot loops by the time in each, and the share of the time in libraries."""
    traits: Traits = {}
    own = [(_own_share(loop, loops), loop.traits) for loop in loops]
    if total := sum(share for share, _ in own):
        # Geometric, so that one huge loop body does not stand for the whole program.
        for name in loops[0].traits:
            mean = 1.0
            for share, each in own:
                mean *= (1 + each[name]) ** (share / total)
            traits[name] = round(mean - 1, 2)
    if profile and profile.samples:
        traits["library_share"] = round(sum(it.share for it in profile.functions if it.file is None), 3)
    return traits


def _own_share(loop: DescribedLoop, loops: Sequence[DescribedLoop]) -> float:
    """Without the loops inside it. One that does no arithmetic only drives others, through calls."""
    if loop.traits["calls"] and not loop.traits["FOP"]:
        return 0.0
    inside = (
        other
        for other in loops
        if other.file == loop.file
        and other.traits["depth"] == loop.traits["depth"] + 1
        and loop.line <= other.line <= loop.end_line
    )
    return max(loop.share - sum(other.share for other in inside), 0.0)
