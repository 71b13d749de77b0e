"""Collects the facts that would rule out a nest's doubtful dependences."""

from collections import defaultdict
from collections.abc import Sequence

from hotloop.source.analysis.dependence.directions import Equation
from hotloop.source.analysis.dependence.entry import Entry
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.facts import Fact, Separation, Touch
from hotloop.source.ir.expressions import Expression, Kind, Literal, Reference, Type
from hotloop.source.ir.loops import PlacedLoop

Claim = tuple[Separation, str, str]
"""A fact that is still gathering its touches: its kind, its array, and what else tells it from others."""

APART, SAME_OR_APART = " apart", " same"
UNLESS_THE_SAME = " unless they start at one address"


def listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def sentences(facts: Sequence[Fact]) -> list[str]:
    """Without those that another implies."""
    every = dict.fromkeys(fact.sentence for fact in facts)
    return [
        it for it in every if not (it.endswith(UNLESS_THE_SAME) and it.removesuffix(UNLESS_THE_SAME) in every)
    ]


class Claims:
    """Each method answers None where a run cannot test the fact.

    None is tested inside a callee, and in Fortran only that whole arrays lie apart.
    """

    def __init__(self, placed: PlacedLoop, flow: Flow) -> None:
        self._placed = placed
        self._entry = Entry(placed, flow) if flow.fortran else None
        self._touches: dict[Claim, dict[tuple[int, bool, str], Touch]] = defaultdict(dict)
        self._others: dict[Claim, set[str]] = defaultdict(set)

    def separate_arrays(self, ours: list[Use], theirs: list[Use], twins: str = "") -> Claim | None:
        """Pairs that may well be one array are claimed by themselves: `twins` is APART or SAME_OR_APART."""
        if not any(use.writes for use in ours):
            ours, theirs = theirs, ours
        sides = [[use for use in side if not use.implied] for side in (ours, theirs)]
        if not all(sides) or not all(self._is_locatable(use) for side in sides for use in side):
            return None
        claim = Separation.ARRAYS, ours[0].place.name, "/".join(ours[0].place.shape[1:]) + twins
        self._others[claim].add(theirs[0].place.name)
        for number, side in enumerate(sides):
            for use in side:
                start = Reference(use.place.variable, (), use.place.variable.type)
                label = start if twins == SAME_OR_APART else Literal(number, Type(Kind.INTEGER, 4, "int"))
                self._touch(claim, use, (label,), str(number))
        return claim

    def separate_rows(self, first: Use, second: Use, rows: list[Equation]) -> Claim | None:
        labels = [[pair[side].expression() for pair in rows] for side in (0, 1)]
        if not self._is_recordable(first, second) or any(it is None for row in labels for it in row):
            return None
        claim = Separation.ROWS, first.place.name, str(len(rows))
        for use, label in zip((first, second), labels, strict=True):
            self._touch(claim, use, tuple(it for it in label if it is not None))
        return claim

    def no_repeats(self, first: Use, second: Use, depths: list[int]) -> Claim | None:
        if not self._is_recordable(first, second):
            return None
        counters = [first.counters[depth] for depth in depths]
        names = [counter.loop.bounds.index.name for counter in counters if counter.loop.bounds]
        claim = Separation.ITERATIONS, first.place.name, listed(names, "or")
        for use in (first, second):
            self._touch(claim, use, tuple(it.index.expression for it in counters if it.index.expression))
        return claim

    def facts(self) -> dict[Claim, Fact]:
        source, scope = self._placed.source, self._placed.loop.span
        return {
            claim: Fact(claim[0], source.file, scope, self._sentence(claim), tuple(touches.values()))
            for claim, touches in self._touches.items()
        }

    def _is_locatable(self, use: Use) -> bool:
        return use.reference is not None and (not self._entry or self._entry.whole(use.reference) is not None)

    def _is_recordable(self, first: Use, second: Use) -> bool:
        return not (self._entry or first.reference is None or second.reference is None)

    def _touch(self, claim: Claim, use: Use, label: tuple[Expression, ...], side: str = "") -> None:
        assert use.reference
        touch = Touch(use.reference, use.writes, use.statement, label)
        self._touches[claim].setdefault((id(use.reference), use.writes, side), touch)

    def _sentence(self, claim: Claim) -> str:
        separation, name, detail = claim
        if separation is Separation.ARRAYS:
            unless = UNLESS_THE_SAME * detail.endswith(SAME_OR_APART)
            sentence = f"{name} does not overlap {listed(sorted(self._others[claim]), 'or')}{unless}"
            return sentence.replace(".", "%") if self._entry else sentence
        if separation is Separation.ROWS:
            return f"the {'rows' if detail == '1' else 'planes and rows'} of {name} do not overlap"
        return f"no element of {name} that is written for one {detail} is used for another"
