"""Works out, from several runs of the original, what may differ in one stream or text file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, islice, product

from hotloop.lab.check.calibration.conditions import FAKE_HOST
from hotloop.lab.check.capture.snapshot import TIMER, OutputText, RunMetadata
from hotloop.lab.check.capture.tokens import has_fraction, layout, steady_parts, tokens
from hotloop.lab.check.compare.alignment import Alignment, align
from hotloop.lab.check.masks import dates
from hotloop.lab.check.masks.observations import LineChanges, TextDifferences
from hotloop.lab.check.masks.occasional_lines import IntermittentLines, Occasional, intermittent
from hotloop.lab.check.masks.spread import is_last_digits
from hotloop.lab.check.masks.stamps import Stamp, build_stamp, digest_stamp, host_stamp
from hotloop.lab.check.masks.timings import (
    Explanation,
    Reason,
    TokenReadings,
    explain,
    is_extreme_rank,
    is_quotient,
)

Mask = Mapping[int, Reason]
"""The tokens of one line that are not compared, by position."""

_MOST_SEARCHED = 300
"""Searches that pair every line with every other look at so many."""


@dataclass(frozen=True)
class DoubtfulToken:
    """A token that differs between runs, and has not been shown to be anything but a result."""

    index: int
    slot: int
    readings: TokenReadings
    best: Explanation


@dataclass(frozen=True)
class Study:
    text: OutputText
    runs: tuple[LineChanges, ...]
    masks: Mapping[int, Mask] = field(default_factory=dict)
    stamps: Mapping[int, Stamp] = field(default_factory=dict)
    steady: Mapping[tuple[int, int], tuple[bytes, bytes]] = field(default_factory=dict)
    """By line and position: how a masked token started and ended in every run."""
    unordered: frozenset[bytes] = frozenset()
    intermittent: IntermittentLines = field(default_factory=IntermittentLines)
    doubts: tuple[DoubtfulToken, ...] = ()

    @cached_property
    def observed(self) -> TextDifferences:
        return TextDifferences(self.text.lines, self.runs)

    def aligned(self, other: OutputText) -> tuple[Alignment, dict[int, bytes], list[int], list[bytes]]:
        """With the changed, the missing and the extra lines, once the known stamps are undone."""
        lines = self.text.lines
        others = lines if other.compared == self.text.compared else other.lines
        found = align(lines, others)
        changed = {index: others[partner] for index, partner in found.pairs}
        missing, extra = list(found.missing), [others[at] for at in found.extra]
        for index, stamp in self.stamps.items():
            if index in changed:
                changed[index] = stamp.undone(changed[index])
            elif index in found.missing:
                shape = layout(lines[index]).shape
                if partner := next(
                    (line for line in extra if layout(stamp.undone(line)).shape == shape), None
                ):
                    missing.remove(index)
                    extra.remove(partner)
                    changed[index] = stamp.undone(partner)
        return found, changed, missing, extra

    def observing(self, run: RunMetadata, other: OutputText) -> "Study":
        study = self
        if run.conditions.elsewhere and FAKE_HOST.encode() in other.compared:
            study = replace(self, stamps={**self.stamps, **dict(self._host_stamps(other))})
        found, changed, missing, extra = study.aligned(other)
        seen = LineChanges(run, changed, frozenset(missing), extra)
        study = _with_masks(
            replace(study, runs=(*self.runs, seen), unordered=self.unordered | set(found.moved))
        )
        timed = sorted(index for index, mask in study.masks.items() if _is_timed(mask))
        return _with_intermittent(study, intermittent(study.observed, timed, study.intermittent))

    def _host_stamps(self, other: OutputText) -> Iterator[tuple[int, Stamp]]:
        _, _, missing, extra = self.aligned(other)
        named = [line for line in extra if FAKE_HOST.encode() in line][:_MOST_SEARCHED]
        for index in missing[:_MOST_SEARCHED]:
            stamps = (host_stamp(self.text.lines[index], line) for line in named)
            if stamp := next(filter(None, stamps), None):
                yield index, stamp

    def digests(self, rounded: OutputText) -> dict[int, Stamp]:
        """The lines whose digests another rounding changes."""
        _, changed, missing, extra = self.aligned(rounded)
        pairs = chain(
            islice(changed.items(), _MOST_SEARCHED), product(missing[:_MOST_SEARCHED], extra[:_MOST_SEARCHED])
        )
        return {
            index: stamp for index, line in pairs if (stamp := digest_stamp(self.text.lines[index], line))
        }

    def observing_rebuilt(self, others: Sequence[OutputText]) -> "Study":
        """Learns what follows the build, from runs of a changed copy that holds the same code. All must agree."""
        lines, findings = self.text.lines, []
        for other in others:
            _, changed, missing, extra = self.aligned(other)
            missing = [
                index for index in missing if layout(lines[index]).shape not in self.intermittent.occasional
            ]
            extra = [line for line in extra if layout(line).shape not in self.intermittent.occasional]
            reworded = {index: line for index, line in changed.items() if not self.masks.get(index)}
            for index in missing[: min(len(extra), _MOST_SEARCHED)]:
                reworded[index] = max(
                    extra, key=lambda line: SequenceMatcher(None, lines[index], line).quick_ratio()
                )
                extra.remove(reworded[index])
            findings.append((reworded, set(extra)))
        stamps = {
            index: stamp
            for index, line in findings[0][0].items()
            if line != lines[index]
            and all(changed.get(index) == line for changed, _ in findings)
            and (stamp := build_stamp(lines[index], line))
        }
        added = set.intersection(*(extra for _, extra in findings))
        new = {
            shape: Occasional()
            for line in added
            if (shape := layout(line).shape) not in self.observed.indexes
        }
        occasional = {**new, **self.intermittent.occasional}
        return replace(
            self,
            stamps={**self.stamps, **stamps},
            intermittent=replace(self.intermittent, occasional=occasional),
        )

    def was_disturbed(self, run: RunMetadata) -> bool:
        """Whether a run computed something else than the first, as one does that a time limit cuts short."""
        for doubt in self.doubts:
            seen = dict(zip(doubt.readings.runs, doubt.readings.tokens, strict=True))
            pair = [doubt.readings.tokens[0], seen.get(run, doubt.readings.tokens[0])]
            if pair[0] != pair[1] and not is_last_digits(pair):
                return True
        missing = next((seen.missing for seen in self.runs if seen.run is run), ())
        return any(
            has_fraction(token) and slot not in self.masks.get(index, ())
            for index in missing
            if layout(self.text.lines[index]).shape not in self.intermittent.occasional
            for slot, token in enumerate(tokens(self.text.lines[index]))
        )


def first_study(text: OutputText, run: RunMetadata) -> Study:
    return Study(text, (LineChanges(run, {}, frozenset(), ()),))


def _is_timed(mask: Mask) -> bool:
    return any(reason.is_timing for reason in mask.values())


def _with_intermittent(study: Study, found: IntermittentLines) -> Study:
    lines = study.text.lines
    doubts = (doubt for doubt in study.doubts if layout(lines[doubt.index]).shape not in found.occasional)
    return replace(study, intermittent=found, doubts=tuple(doubts))


def _with_masks(study: Study) -> Study:
    lines, first = study.text.lines, study.runs[0].run
    masks = {index: dict(mask) for index, mask in study.masks.items()}
    explained: dict[tuple[object, ...], Explanation] = {}
    steady = dict(study.steady)
    doubts: list[DoubtfulToken] = []
    for index in sorted({*study.runs[-1].changed, *(doubt.index for doubt in study.doubts)}):
        if layout(lines[index]).shape in study.intermittent.occasional:
            continue
        mask, columns = masks.setdefault(index, {}), study.observed.readings(index)
        unsettled = [
            at for at, column in enumerate(columns) if at not in mask and len(set(column.tokens)) > 1
        ]
        if len(unsettled) > 2:
            pieces = dates.pieces(tokens(lines[index]), first.ended, first.seconds)
            mask |= {slot: Reason.DATE for slot in pieces if slot in unsettled}
        for slot in (slot for slot in unsettled if slot not in mask):
            start, end = steady_parts(columns[slot].tokens)
            key = (*columns[slot].runs, *columns[slot].tokens)
            if key not in explained:
                parts = [token.removeprefix(start).lstrip(b", ") for token in columns[slot].tokens]
                explained[key] = explain(replace(columns[slot], tokens=parts))
            if explained[key].convinces:
                mask[slot] = explained[key].reason
                if start or end:
                    steady[index, slot] = start, end
            else:
                doubts.append(DoubtfulToken(index, slot, columns[slot], explained[key]))
    for doubt, reason in list(_derived(study.observed, masks, doubts)):
        masks[doubt.index][doubt.slot] = reason
    return replace(
        study, masks=masks, steady=steady, doubts=tuple(d for d in doubts if d.slot not in masks[d.index])
    )


def _derived(
    observed: TextDifferences, masks: Mapping[int, Mask], doubts: Sequence[DoubtfulToken]
) -> Iterator[tuple[DoubtfulToken, Reason]]:
    """The tokens that are worked out from timings near them."""

    def times(index: int) -> list[TokenReadings]:
        slots = [slot for slot, reason in masks.get(index, {}).items() if reason is Reason.TIME]
        return [observed.readings(index)[slot] for slot in slots]

    for number, doubt in enumerate(doubts):
        near = range(max(0, doubt.index - 1), min(doubt.index + 2, len(observed.lines)))
        if any(_is_timed(masks.get(at, {})) or TIMER.encode() in observed.lines[at] for at in near):
            if is_extreme_rank(doubt.readings):
                yield doubt, Reason.RANK
            elif number < _MOST_SEARCHED and doubt.readings.varies:
                parts = [readings for at in near for readings in times(at)]
                wholes = [
                    readings for at in range(doubt.index - 40, doubt.index + 40) for readings in times(at)
                ]
                if any(is_quotient(doubt.readings, part, whole) for part in parts for whole in wholes):
                    yield doubt, Reason.SHARE
