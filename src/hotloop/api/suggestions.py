"""Keeps, of the rewrites that evidence suggests for a loop, those that are legal there."""

from collections.abc import Sequence
from functools import cache

from hotloop.errors import HotloopError
from hotloop.learning.suggestions import Suggester
from hotloop.results.survey.records import Suggestion, SurveyedFile, SurveyedLoop, SurveyedProject


def legal_suggestions(
    project: SurveyedProject, nests: Sequence[tuple[SurveyedFile, int]], suggester: Suggester, most: int
) -> dict[str, tuple[Suggestion, ...]]:
    """By the id of each nest's loop. A file is analysed only if evidence suggests something in it."""
    candidates = [(file, file.loops[index], suggester.for_nest(file, index)) for file, index in nests]

    @cache
    def rewrites_in(name: str) -> set[tuple[int, tuple[str, ...]]]:
        return _rewrites(
            project, name, [loop for file, loop, found in candidates if found and file.file == name]
        )

    suggestions = {}
    for file, loop, found in candidates:
        best: dict[str, Suggestion] = {}
        for each in found:
            if (each.line, each.steps) in rewrites_in(file.file):
                best.setdefault(each.change, each)
        suggestions[loop.id] = tuple(best.values())[:most]
    return suggestions


def _rewrites(
    project: SurveyedProject, name: str, loops: list[SurveyedLoop]
) -> set[tuple[int, tuple[str, ...]]]:
    """The line and the first steps, few or all, of each change that `mutations` lists in these loops."""
    from hotloop.source.unbuilt import read_unbuilt
    from hotloop.tuning.options import SOURCE_SPACES
    from hotloop.tuning.spaces.source_candidates import SourcePolicy, source_candidates_of

    needs = {file.file: file.needs for file in project.files}
    names = [name]
    for each in names:
        names += [other for other in needs.get(each, ()) if other not in names]
    try:
        source, *_ = read_unbuilt([project.root / each for each in names])
    except (HotloopError, OSError):
        return set()
    offers = source_candidates_of(
        [source],
        {},
        SourcePolicy(frozenset(SOURCE_SPACES)),
        lambda _, span: any(span.line <= loop.end_line and loop.line <= span.end_line for loop in loops),
    )
    scripts = ((it.line, tuple(it.steps)) for it in offers.mutations)
    return {(line, steps[: end + 1]) for line, steps in scripts for end in range(len(steps))}
