"""Finds a loop again in a later survey, after it has been moved, renamed or edited."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.results.survey.records import SurveyedFile, SurveyedLoop, SurveyedProject

_LEAST_SHARED_NAMES = 0.5


@dataclass(frozen=True)
class Anchor:
    """What a loop looked like when something was said about it."""

    id: str
    file: str
    function: str
    line: int
    depth: int
    header: str
    names: tuple[str, ...]
    """The arrays that it uses."""
    neighbours: tuple[str, ...]
    """The fingerprints of all the loops of its routine, in the order of the text."""
    position: int
    """Its own place in `neighbours`."""
    copies: int
    """How many loops of the project have exactly its text."""


def _fingerprint(loop_id: str) -> str:
    return loop_id.rpartition(":")[2]


class LoopFinder:
    """Makes anchors for the loops of one survey, and matches earlier anchors to them."""

    def __init__(self, project: SurveyedProject) -> None:
        self._files = {file.file: file for file in project.files}
        self._by_text: dict[str, list[SurveyedLoop]] = defaultdict(list)
        self._by_routine: dict[tuple[str, str], list[SurveyedLoop]] = defaultdict(list)
        self._names: dict[str, dict[str, set[str]]] = {}
        for loop in project.loops:
            self._by_text[_fingerprint(loop.id)].append(loop)
            self._by_routine[loop.file, loop.function].append(loop)

    def anchor(self, loop: SurveyedLoop) -> Anchor:
        neighbours = self._by_routine[loop.file, loop.function]
        return Anchor(
            id=loop.id,
            file=loop.file,
            function=loop.function,
            line=loop.line,
            depth=loop.depth,
            header=loop.header,
            names=tuple(sorted(self._names_of(loop))),
            neighbours=tuple(_fingerprint(other.id) for other in neighbours),
            position=neighbours.index(loop),
            copies=len(self._by_text[_fingerprint(loop.id)]),
        )

    def match(self, anchors: Sequence[Anchor]) -> dict[int, SurveyedLoop]:
        """The loop for each anchor, by its index. No loop is given twice, and surer matches choose first."""
        offers = [
            (rank, -number, loop)
            for number, anchor in enumerate(anchors)
            for rank, loop in self._unchanged(anchor) or self._moved(anchor) or self._edited(anchor)
        ]
        found: dict[int, SurveyedLoop] = {}
        taken: set[str] = set()
        # Of two anchors with an equal claim, the later one is the more recent opinion.
        for _, negated, loop in sorted(offers, key=lambda offer: (-offer[0], offer[1])):
            if -negated not in found and loop.id not in taken:
                found[-negated] = loop
                taken.add(loop.id)
        return found

    @staticmethod
    def is_edited(anchor: Anchor, loop: SurveyedLoop) -> bool:
        return _fingerprint(anchor.id) != _fingerprint(loop.id)

    def _unchanged(self, anchor: Anchor) -> list[tuple[float, SurveyedLoop]]:
        """The same text in the same routine."""
        text = _fingerprint(anchor.id)
        routine = self._by_routine.get((anchor.file, anchor.function), [])
        twins = [loop for loop in routine if _fingerprint(loop.id) == text]
        if len(twins) == anchor.neighbours.count(text):
            return [(4.0, loop) for loop in _same_twin(anchor, twins)]
        if len(twins) > anchor.neighbours.count(text):
            return [(3.0 + _place(anchor, loop, routine) / 2, loop) for loop in twins]
        return [(3.0, loop) for loop in twins if loop.id == anchor.id]

    def _moved(self, anchor: Anchor) -> list[tuple[float, SurveyedLoop]]:
        """The same text in another file or routine."""
        copies = self._by_text.get(_fingerprint(anchor.id), [])
        # With fewer copies than before, those that remain are other loops that happen to read the same.
        if len(copies) != anchor.copies:
            return []
        twins = anchor.neighbours.count(_fingerprint(anchor.id))
        same_name = [loop for loop in copies if loop.function == anchor.function]
        same_file = [loop for loop in copies if loop.file == anchor.file]
        for group in (copies, same_name, same_file):
            if len(group) == twins:
                return [(2.0, loop) for loop in _same_twin(anchor, group)]
        return []

    def _edited(self, anchor: Anchor) -> list[tuple[float, SurveyedLoop]]:
        """Loops of its routine whose text is new, and which use much the same arrays."""
        routine = self._by_routine.get((anchor.file, anchor.function), [])
        before = set(anchor.names)
        # When the routine has lost loops this may be one of them, and the new text an edited neighbour.
        lost_loops = len(routine) < len(anchor.neighbours)
        offers = []
        for loop in routine:
            if _fingerprint(loop.id) in anchor.neighbours:
                continue
            names = self._names_of(loop)
            same_header = _words(loop.header) == _words(anchor.header)
            shared = len(before & names) / len(before | names) if before or names else float(same_header)
            place = _place(anchor, loop, routine)
            if lost_loops:
                plausible = same_header and before == names
            else:
                kept = len(before & names) >= _LEAST_SHARED_NAMES * len(before)
                plausible = shared >= _LEAST_SHARED_NAMES or (kept and same_header and place == 1)
            if plausible:
                likeness = 4 * shared + 2 * same_header + (loop.depth == anchor.depth) + place
                offers.append((likeness / 8, loop))
        return offers

    def _names_of(self, loop: SurveyedLoop) -> set[str]:
        if loop.file not in self._names:
            self._names[loop.file] = _names_by_loop(self._files[loop.file])
        return self._names[loop.file][loop.id]


def _same_twin(anchor: Anchor, twins: list[SurveyedLoop]) -> list[SurveyedLoop]:
    """Of loops with one text, the second stays the second."""
    earlier = Counter(anchor.neighbours[: anchor.position])[_fingerprint(anchor.id)]
    return twins[earlier : earlier + 1]


def _place(anchor: Anchor, loop: SurveyedLoop, routine: list[SurveyedLoop]) -> float:
    """1 for a loop as far from the routine's start or end as before, and less the further off it is."""
    position = routine.index(loop)
    from_start = abs(position - anchor.position)
    from_end = abs(len(routine) - position - (len(anchor.neighbours) - anchor.position))
    return 1 / (1 + min(from_start, from_end))


def _words(header: str) -> list[str]:
    return re.findall(r"\w+|\S", header.lower())


def _names_by_loop(file: SurveyedFile) -> dict[str, set[str]]:
    details = file.details()
    names: list[set[str]] = [set() for _ in file.loops]
    for mention in details.mentions:
        names[mention.loop].add(details.definitions[mention.definition].name)
    for number in reversed(range(len(names))):
        if (parent := file.loops[number].parent) is not None:
            names[parent] |= names[number]
    return {loop.id: used for loop, used in zip(file.loops, names, strict=True)}
