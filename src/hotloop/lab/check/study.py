"""Works out, from several runs of the original, what may differ in one stream or text file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from operator import ne

from hotloop.lab.check import labels, stamps
from hotloop.lab.check.alignment import align
from hotloop.lab.check.evidence import TIMINGS, Neighbours, Readings, Run, reason_to_mask
from hotloop.lab.check.snapshot import TIMER, Text
from hotloop.lab.check.template import Mask, Occasional, unasked_reason, without_host
from hotloop.lab.check.tokens import layout, tokens

_ALIKE = 40
"""After this many lines of one shape have been explained in one way, the rest follow without study."""


@dataclass(frozen=True)
class Observation:
    """How one run's text differed from the first run's."""

    run: Run
    changed: Mapping[int, bytes]
    missing: frozenset[int]
    extra: Sequence[bytes]


@dataclass(frozen=True)
class Doubt:
    """A token that differs between runs, and has not been shown to be anything but a result."""

    index: int
    slot: int
    readings: Readings


@dataclass(frozen=True)
class Unsteady:
    """A kind of line that plain runs print more or less often, for no reason that the clock shows."""

    index: int | None
    other: bytes | None


@dataclass(frozen=True)
class Study:
    text: Text
    first: Run
    observations: tuple[Observation, ...] = ()
    masks: Mapping[int, Mask] = field(default_factory=dict)
    unordered: frozenset[bytes] = frozenset()
    occasional: Mapping[bytes, Occasional] = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()
    unsteady: tuple[Unsteady, ...] = ()
    is_uneven: bool = False
    """Some lines are missing or extra in a run, and too few runs have been seen to say why."""

    def observing(self, run: Run, text: Text) -> "Study":
        lines = self.text.lines
        others = lines if text.compared == self.text.compared else text.lines
        found = align(lines, others)
        missing, extra = found.missing, [others[at] for at in found.extra]
        if [without_host(lines[at]) for at in missing[:100]] == list(map(without_host, extra[:100])):
            missing, extra = missing[100:], extra[100:]
        changed = {index: others[partner] for index, partner in found.pairs}
        study = replace(
            self,
            observations=(*self.observations, Observation(run, changed, frozenset(missing), extra)),
            unordered=self.unordered | set(found.moved),
        )
        return _with_masks(_with_occasional(study))


def _occasional(study: Study, shape: bytes) -> Occasional:
    lines = [line for line in study.text.lines if layout(line).shape == shape]
    for seen in study.observations:
        lines += [line for line in (*seen.changed.values(), *seen.extra) if layout(line).shape == shape]
    known: dict[bytes, bytes] = {}
    slots, is_tested = set(range(1, shape.count(b"\0"))), False
    for line in lines if slots else ():
        key = tokens(line)[0]
        if key in known:
            slots -= set(compress(count(), map(ne, tokens(known[key]), tokens(line))))
            is_tested = True
        known.setdefault(key, line)
    # The jumping clock repeats its timings, so only a comparison with a plain run tells them apart.
    plain = {tokens(line)[:1] for line in study.text.lines if layout(line).shape == shape}
    is_tested = is_tested and any(tokens(line)[:1] in plain for line in lines[len(plain) :])
    return Occasional(tuple(sorted(slots)), known) if is_tested else Occasional()


def _with_occasional(study: Study) -> Study:
    lines, surpluses = study.text.lines, []
    absent: dict[bytes, int] = {}
    added: dict[bytes, bytes] = {}
    for seen in sorted(study.observations, key=lambda seen: seen.run.jumping):
        surplus = Counter(layout(line).shape for line in seen.extra)
        surplus.subtract(layout(lines[index]).shape for index in seen.missing)
        surpluses.append((seen.run.jumping, surplus))
        if not seen.run.jumping:
            absent |= {layout(lines[index]).shape: index for index in sorted(seen.missing, reverse=True)}
            added |= {layout(line).shape: line for line in reversed(seen.extra)}
    shapes = list(dict.fromkeys(shape for _, surplus in surpluses for shape in surplus))
    occasional, unsteady, is_uneven = dict(study.occasional), [], False
    for shape in (shape for shape in shapes if shape not in occasional):
        plain = [0, *(surplus[shape] for jumping, surplus in surpluses if not jumping)]
        jumped = [surplus[shape] for jumping, surplus in surpluses if jumping]
        is_uneven |= len(plain) < 2 or len(jumped) == 1
        is_fixed = len(jumped) > 1 and (len(set(jumped)) == 1 or min(jumped) > 4 * max(map(abs, plain)) + 2)
        is_about_time = any(plain) and labels.TIME.search(labels.spoken(shape))
        if (is_fixed and min(jumped) > max(plain)) or (
            is_about_time and is_fixed and not _holds_result(shape)
        ):
            occasional[shape] = _occasional(study, shape) if len(occasional) < 50 else Occasional()
        elif any(plain):
            unsteady.append(Unsteady(absent.get(shape), added.get(shape)))
    return replace(study, occasional=occasional, unsteady=tuple(unsteady), is_uneven=is_uneven)


def _holds_result(shape: bytes) -> bool:
    return labels.RESULT.search(labels.spoken(shape)) is not None


def _readings(study: Study, index: int) -> list[Readings]:
    line = study.text.lines[index]
    present = [seen for seen in study.observations if index not in seen.missing]
    runs = [study.first, *(seen.run for seen in present)]
    rows = [tokens(line), *(tokens(seen.changed.get(index, line)) for seen in present)]
    return [Readings(runs, column) for column in zip(*rows, strict=True)]


def _neighbours(line: bytes, columns: list[Readings], mask: Mask, above: Mask) -> Neighbours:
    timed = [columns[slot] for slot, reason in mask.items() if reason in TIMINGS]
    if any(len(set(readings.jumped)) > 1 or not readings.jumped for readings in timed):
        return Neighbours.VARYING
    if timed or TIMER.encode() in line:
        return Neighbours.REPEATABLE
    return Neighbours.ABOVE if _is_timed(above) else Neighbours.NONE


def _is_timed(mask: Mask) -> bool:
    return any(reason in TIMINGS for reason in mask.values())


def _mask_extreme_ranks(lines: Sequence[bytes], masks: dict[int, Mask]) -> None:
    """Which rank was slowest is a matter of timing, and so few ranks often agree by luck in every run."""
    for timed in [index for index in sorted(masks)[-1000:] if _is_timed(masks[index])]:
        for index in range(max(0, timed - 1), timed + 1):
            for slot, token in enumerate(tokens(lines[index])[:20]):
                if token.isdigit() and labels.label(lines, index, slot).names_extreme_rank:
                    masks[index] = {**masks.get(index, {}), slot: "rank"}


def _explain(study: Study, index: int, mask: dict[int, str], above: Mask) -> Iterator[Doubt]:
    """Adds to a line's mask what its readings justify, and yields the tokens that remain."""
    lines, now = study.text.lines, study.first.taken
    line, columns = lines[index], _readings(study, index)
    open_slots = [
        slot for slot, column in enumerate(columns) if slot not in mask and len(set(column.tokens)) > 1
    ]
    # A date may be printed as separate numbers, of which only the year can be recognised.
    years = [slot for slot in open_slots if stamps.is_this_year(columns[slot].tokens[0], now)]
    for slot in open_slots:
        if years and columns[slot].jumped and abs(slot - years[0]) < 8 and columns[slot].tokens[0].isdigit():
            mask[slot] = "date"
        elif reason := unasked_reason(line, slot, now):
            mask[slot] = reason
    named = {slot: labels.label(lines, index, slot) for slot in open_slots if slot not in mask}
    for _ in range(2):  # a percentage is known by the times beside it, which may come after it
        neighbours = _neighbours(line, columns, mask, above)
        for slot, label in named.items():
            if slot not in mask and (reason := reason_to_mask(columns[slot], label, neighbours)):
                mask[slot] = reason
    return (Doubt(index, slot, columns[slot]) for slot in open_slots if slot not in mask)


def _with_masks(study: Study) -> Study:
    lines, masks = study.text.lines, dict(study.masks)
    doubts: list[Doubt] = []
    outcomes: dict[tuple[bytes, tuple[int, ...]], list[tuple[Mask, bool]]] = defaultdict(list)
    habits: dict[tuple[bytes, tuple[int, ...]], tuple[Mask, bool]] = {}
    newest = study.observations[-1]
    for index in sorted({*newest.changed, *(doubt.index for doubt in study.doubts)}):
        line, other = lines[index], newest.changed.get(index, lines[index])
        form = layout(line)
        if form.shape in study.occasional:
            continue
        changed = tuple(compress(count(), map(ne, form.tokens(line), tokens(other))))
        if habit := habits.get((form.shape, changed)):
            mask, has_doubts = habit
            if mask:
                masks[index] = {**masks[index], **mask} if masks.get(index, mask) != mask else mask
            if has_doubts:
                columns = _readings(study, index)
                doubts += [Doubt(index, slot, columns[slot]) for slot in changed if slot not in mask]
            continue
        learned = dict(masks.get(index, {}))
        found = list(_explain(study, index, learned, masks.get(index - 1, {})))
        doubts += found
        if learned or not found:
            masks[index] = learned
        alike = outcomes[form.shape, changed]
        alike.append(({slot: learned[slot] for slot in changed if slot in learned}, bool(found)))
        if changed and len(alike) >= _ALIKE and alike[-_ALIKE:].count(alike[-1]) == _ALIKE:
            habits[form.shape, changed] = alike[-1]
    _mask_extreme_ranks(lines, masks)
    unmasked = (doubt for doubt in doubts if doubt.slot not in masks.get(doubt.index, ()))
    return replace(study, masks=masks, doubts=tuple(unmasked))
