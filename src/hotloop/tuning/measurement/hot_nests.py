"""The hot nests that can be timed apart, and where each lies in a variant's text."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hotloop.lab.profiling.profile import Profile
from hotloop.source.emit.edits import Edit, apply_edits
from hotloop.source.emit.files import style_of
from hotloop.source.ir.expressions import Span
from hotloop.source.mutations import Mutation
from hotloop.tuning.domain import Choice, Domain, Point
from hotloop.tuning.spaces.source import SourceSpace

_LEAST_SHARE = 0.02
"""Of the run. No change to a nest with less could be shown to pay."""
_LEAST_HOPE = 0.01
"""Of the nest's time: what its best candidate must be expected to save."""
_DIRECTIVES = re.compile(rb"(?:^[ \t]*(?:#[ \t]*pragma(?:.*\\\r?\n)*|[!cC*]\$).*\n)+\Z", re.MULTILINE)


@dataclass(frozen=True)
class HotNest:
    name: str
    file: str
    start: int
    end: int
    """Bytes of the original, from the start of the line of its first directive."""
    share: float
    hopes: Mapping[Choice, float]
    """Its candidates, with the fraction of its time that each is expected to save."""


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _apart(spans: set[Span]) -> list[Span]:
    """The outermost of the spans that do not hold two others side by side, as a time loop does."""

    def is_wide(span: Span) -> bool:
        inner = [other for other in spans if _holds(span, other)]
        return min(other.end for other in inner) <= max(other.start for other in inner)

    narrow = [span for span in spans if not is_wide(span)]
    return [span for span in narrow if not any(other != span and _holds(other, span) for other in narrow)]


def _can_be_switched(mutation: Mutation) -> bool:
    """C's statements, unlike its loops, may declare what later ones use."""
    view = mutation.meant[0].view
    is_statements = view.flow.fortran and mutation.nest != view.routine.span
    return not mutation.reaches_out and (is_statements or not mutation.of_routine)


def _with_directives(text: bytes, span: Span) -> int:
    start = text.rfind(b"\n", 0, span.start) + 1
    above = _DIRECTIVES.search(text, max(start - 2000, 0), start)
    return above.start() if above else start


def find_nests(space: SourceSpace, domain: Domain, profile: Profile) -> list[HotNest]:
    """Hottest first. `domain` has the prior gains to go by."""
    own = {dimension.name for dimension in space.dimensions}
    prior_gains = {
        Choice(dimension.name, option): prior_gain
        for dimension in domain.dimensions
        if dimension.name in own
        for option, prior_gain in zip(dimension.options, dimension.prior_gain, strict=True)
    }
    mutations = {
        choice: it
        for choice, it in zip(prior_gains, space.mutations(list(prior_gains)), strict=True)
        if _can_be_switched(it)
    }
    spans: dict[str, set[Span]] = defaultdict(set)
    for mutation in mutations.values():
        spans[mutation.file].add(replace(mutation.nest, editable=True))

    nests = []
    for file, offered in spans.items():
        shares = {span: profile.within(file, span.line, span.end_line) for span in offered}
        apart = _apart({span for span in offered if shares[span] >= _LEAST_SHARE})
        for span in apart:
            others = [other for other in apart if other != span]
            hopes = {
                choice: prior_gains[choice] / shares[span]
                for choice, mutation in mutations.items()
                if mutation.file == file and _holds(span, mutation.scope)
                if not any(
                    e.start < other.end and other.start < e.end for e in mutation.edits for other in others
                )
            }
            shares_a_line = any(
                other.line <= span.end_line and span.line <= other.end_line for other in others
            )
            if max(hopes.values(), default=0) >= _LEAST_HOPE and not shares_a_line:
                start = _with_directives(space.text_of(file).text, span)
                nests.append(HotNest(f"{file}:{span.line}", file, start, span.end, shares[span], hopes))
    return sorted(nests, key=lambda nest: (-nest.share, nest.name))


def nest_lines(nests: Sequence[HotNest], space: SourceSpace, point: Point) -> dict[str, tuple[int, int]]:
    """Each nest as a slice of its file's lines, once the point's changes, all of them to the source, are made."""
    mutations = space.mutations(point)
    found = {}
    for nest in nests:
        source = space.text_of(nest.file)
        edits = {
            edit
            for mutation in mutations
            for it in mutation.files
            if it.file == nest.file
            for edit in it.edits
        }
        own = [
            edit
            for choice, mutation in zip(point, mutations, strict=True)
            for edit in mutation.edits
            if choice in nest.hopes and edit.start <= nest.end + 1 and nest.start <= edit.end
        ]
        start = min([nest.start, *(edit.start for edit in own)])
        end = max([nest.end, *(edit.end for edit in own)])
        before: list[Edit] = [edit for edit in edits if edit.end <= start and edit not in own]
        within = [edit for edit in edits if edit in own or (edit.start < end and edit.end <= end)]
        heads = apply_edits(source.text[:start], before), apply_edits(source.text[:end], within).rstrip()
        # Fortran's long lines are folded last.
        first, last = (style_of(source).finished(head.decode("latin-1")).count("\n") + 1 for head in heads)
        found[nest.name] = first - 1, last
    return found
