"""Suggests rewrites for a surveyed loop, from those that paid on the most similar loops."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hotloop.lab.system.processor import this_processor
from hotloop.learning.changes import steps_of
from hotloop.learning.neighbours import Neighbours, Precedent, one_vote_a_case
from hotloop.learning.traits import loop_traits
from hotloop.results.evidence.cases import GAINS, Case, ChangeResult
from hotloop.results.survey.records import Suggestion, SurveyedFile, SurveyedLoop, SurveyedProject
from hotloop.results.tuning.search_space import Setting

_NEAREST = 15
_LEAST_LIKENESS = 0.1
_DOUBT = 0.3
"""The weight of the belief that a change does nothing."""
_LEAST_GAIN = 0.01
_MOST_INNER_LOOPS = 6


class Suggester:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._neighbours = Neighbours(cases, "loop", Setting(processor=this_processor()))

    def for_nest(self, file: SurveyedFile, index: int) -> list[Suggestion]:
        """For the loop and those inside it, the most promising first, whether they are legal or not."""
        nest = file.loops[index]
        loops = file.loops[index : index + 1 + min(nest.features.loops, _MOST_INNER_LOOPS)]
        scored = sorted((it for loop in loops for it in self._scored(loop, file)), key=lambda it: -it[0])
        is_tiled = any(
            other.features.tiled for other in file.loops if other.line <= nest.line <= other.end_line
        )
        return [it for _, it in scored if not (is_tiled and "tile" in it.steps)]

    def _scored(self, loop: SurveyedLoop, file: SurveyedFile) -> Iterator[tuple[float, Suggestion]]:
        traits = loop_traits(loop, file)
        groups: dict[tuple[str, ...], list[tuple[float, Precedent]]] = defaultdict(list)
        for likeness, each in self._neighbours.near(traits, _NEAREST):
            if likeness >= _LEAST_LIKENESS:
                groups[steps_of(each.finding)].append((likeness, each))
        for steps, near in groups.items():
            helped = {each.case for _, each in near if each.finding.result in GAINS}
            commits = {each.case for _, each in near if each.finding.result is ChangeResult.COMMITTED}
            if not (helped or commits):
                continue
            votes = one_vote_a_case([(likeness * each.trust, each) for likeness, each in near])
            score = sum(weight * each.gain for weight, each in votes) / (_DOUBT + sum(w for w, _ in votes))
            if score >= _LEAST_GAIN:
                yield (
                    score,
                    Suggestion(
                        " + ".join(steps),
                        loop.line,
                        tried=len({each.case for _, each in near} - commits),
                        helped=len(helped),
                        commits=len(commits),
                        likeness=round(max(likeness for likeness, _ in near), 2),
                        steps=steps,
                    ),
                )


def leading_kernels(project: SurveyedProject, most: int) -> list[tuple[SurveyedFile, int]]:
    """Each with its place among its file's loops."""
    files = {file.file: file for file in project.files}
    return [(files[loop.file], files[loop.file].loops.index(loop)) for loop in project.kernels()[:most]]
