"""Describes what a `tune` is about to search: its hot loops, compiler and processor."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from hotloop.lab.bench import Bench
from hotloop.lab.system.processor import this_processor
from hotloop.lab.toolchain.identity import identify, source_language
from hotloop.learning.traits import loop_traits, program_traits
from hotloop.results.evidence.cases import LONGEST_TEXT
from hotloop.results.survey.records import SurveyedFile
from hotloop.results.tuning.search_space import DescribedLoop, SearchSpace, Setting, StoredDimension
from hotloop.surveying.facts import gather
from hotloop.surveying.linking import link
from hotloop.tuning.domain import DimensionShape
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.spaces.flag_table import level_of
from hotloop.tuning.spaces.hot_calls import hot_sources, real_calls


def situation_of(bench: Bench, candidates: CandidateSpaces) -> SearchSpace:
    loops: tuple[DescribedLoop, ...] = ()
    if source := candidates.source:
        readings = {file.file: file for file in source.read.files}
        shares = {(loop.file, loop.line): loop.share for loop in source.space.loops}
        surveyed = link([gather(file) for file in readings.values()])
        loops = tuple(described(surveyed, shares, lambda file: readings[file].text))
    dimensions = tuple(
        StoredDimension(
            each.name,
            each.shape.value,
            dict(zip(each.options, each.prior_gain, strict=True)),
            each.build_cost,
            each.region,
        )
        for each in candidates.union.domain.dimensions
        if each.prior_gain
        and each.shape is not DimensionShape.SEQUENCE  # a sequence has thousands of options
    )
    return SearchSpace(
        _setting(bench, candidates), dimensions, loops, program_traits(loops, candidates.profile)
    )


def described(
    files: Iterable[SurveyedFile], shares: Mapping[tuple[str, int], float], text_of: Callable[[str], bytes]
) -> Iterator[DescribedLoop]:
    """The loops that have a share, by file and line."""
    for file in files:
        lines = text_of(file.file).splitlines()
        for loop in file.loops:
            if (share := shares.get((loop.file, loop.line))) is not None:
                place = loop.file, loop.line, loop.end_line, loop.function
                text = b"\n".join(lines[loop.line - 1 : loop.end_line]).decode(errors="replace")
                yield DescribedLoop(*place, round(share, 4), loop_traits(loop, file), text[:LONGEST_TEXT])


def _setting(bench: Bench, candidates: CandidateSpaces) -> Setting:
    calls = real_calls(list(bench.original.build.calls))
    for hottest in hot_sources(calls, bench.root, candidates.own_time_by_file):
        compiler = identify(hottest.call.compiler)
        return Setting(
            source_language(hottest.file) or "",
            f"{compiler.family} {'.'.join(map(str, compiler.version))}".strip(),
            level_of(hottest.call.options, compiler),
            this_processor(),
        )
    return Setting(processor=this_processor())
