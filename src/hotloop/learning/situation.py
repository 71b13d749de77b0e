"""Describes what a `tune` is about to search: its hot loops, compiler and processor."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from hotloop.lab.bench import Bench
from hotloop.lab.processor import this_processor
from hotloop.lab.toolchain.identity import identify, source_language
from hotloop.learning.traits import loop_traits, program_traits
from hotloop.results.evidence.cases import LONGEST_TEXT
from hotloop.results.offered import DescribedLoop, Offered, OfferedDimension, Setting
from hotloop.results.survey import SurveyedFile
from hotloop.surveying.facts import gather
from hotloop.surveying.linking import link
from hotloop.tuning.domain import Shape
from hotloop.tuning.offers import Offers
from hotloop.tuning.spaces.flag_table import level_of
from hotloop.tuning.spaces.hot_calls import hot_sources, real_calls


def situation_of(bench: Bench, offers: Offers) -> Offered:
    loops: tuple[DescribedLoop, ...] = ()
    if source := offers.source:
        readings = {file.file: file for file in source.files}
        shares = {(loop.file, loop.line): loop.share for loop in source.space.loops}
        surveyed = link([gather(file) for file in readings.values()])
        loops = tuple(described(surveyed, shares, lambda file: readings[file].text))
    dimensions = tuple(
        OfferedDimension(
            each.name,
            each.shape.value,
            dict(zip(each.options, each.promise, strict=True)),
            each.build_cost,
            each.region,
        )
        for each in offers.union.domain.dimensions
        if each.promise and each.shape is not Shape.SEQUENCE  # a sequence has thousands of options
    )
    return Offered(_setting(bench, offers), dimensions, loops, program_traits(loops, offers.profile))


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


def _setting(bench: Bench, offers: Offers) -> Setting:
    calls = real_calls(list(bench.original.build.calls))
    for hottest in hot_sources(calls, bench.root, offers.own_time_by_file):
        compiler = identify(hottest.call.compiler)
        return Setting(
            source_language(hottest.file) or "",
            f"{compiler.family} {'.'.join(map(str, compiler.version))}".strip(),
            level_of(hottest.call.options, compiler),
            this_processor(),
        )
    return Setting(processor=this_processor())
