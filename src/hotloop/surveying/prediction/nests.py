"""The nests that can be kernels."""

from dataclasses import dataclass

from hotloop.results.survey.records import SurveyedFile, SurveyedLoop, SurveyedProject

KERNEL_SHARE = 0.01
"""A nest with this share of the run or more is a kernel."""


@dataclass(frozen=True, slots=True)
class Nest:
    file: SurveyedFile
    index: int
    """Of its outermost loop, in `file.loops`."""

    @property
    def loop(self) -> SurveyedLoop:
        return self.file.loops[self.index]

    @property
    def indices(self) -> range:
        """Of all its loops."""
        return range(self.index, self.index + 1 + self.loop.features.loops)


def _sequences(file: SurveyedFile, index: int) -> bool:
    """A time step or an iteration: it repeats the nests inside it, which are the work."""
    loop = file.loops[index]
    if not loop.features.repeats:
        return False
    inner = [file.loops[each] for each in Nest(file, index).indices if file.loops[each].parent == index]
    inside = sum(child.metrics.FOP for child in inner if child.features.variable_height)
    return inside > 0 and 4 * inside >= 3 * loop.metrics.FOP


def find_nests(project: SurveyedProject) -> list[Nest]:
    """Outermost loops, except two kinds that are not worth tuning by themselves.

    A loop that only repeats other nests gives way to them. A nest of a few fixed trips is unrolled
    by the compiler, and so is part of whichever nest calls it.
    """
    nests = []
    for file in project.files:
        opened: set[int | None] = {None}
        for index, loop in enumerate(file.loops):
            if loop.parent not in opened:
                continue
            if _sequences(file, index):
                opened.add(index)
            elif loop.features.variable_height:
                nests.append(Nest(file, index))
    return nests
