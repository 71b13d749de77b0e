"""Further steps on top of a change that has paid. Gains come in chains: one step often lets the next apply."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.enumeration import found_by
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.mutations import Mutation
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.strategies.registry import AT_LOOPS, RESPELLING

_MOST_LOOPS = 6
_REORDERING = {"interchange", "tile", "distribute", "expand", "skew", "unroll-and-jam"}
"""Their strategies have already composed them with each other, and cost by far the most."""


def extensions(parent: Mutation) -> list[Mutation]:
    """Longer scripts that start with this one, the most promising first. They are not yet read back.

    The `gain` of each is what it is expected to add.
    """
    if any(it.view.outside for it in parent.drafts):
        return []  # The IR does not show those edits, so a further step would be proven for other code.
    tried = {*RESPELLING, *(_REORDERING if parent.kind in _REORDERING else ())}
    kinds = [kind for kind in AT_LOOPS if kind not in tried]
    own, *others = (
        {frozenset([*it.draft.edits, *it.draft.elsewhere]): it for it in _continued(draft, kinds)}
        for draft in parent.drafts
    )
    agreed = (edits for edits in own if all(edits in it for it in others))
    found = (_longer(parent, own[edits], [it[edits].draft for it in (own, *others)]) for edits in agreed)
    return sorted((it for it in found if it.edits != parent.edits), key=lambda it: -it.gain)


def _continued(draft: Draft, kinds: list[str]) -> Iterator[Candidate]:
    draft = draft.at_home()
    loops = [it for it in walk(draft.new_statements) if isinstance(it, Loop) and it.bounds and it.body]
    for loop in loops[:_MOST_LOOPS]:
        start = Draft.at(draft.site(loop))
        for kind in kinds:
            for it in found_by(kind, AT_LOOPS[kind], start):
                if isinstance(it, Candidate) and it.gain > 0 and (whole := _joined(draft, it.draft)):
                    yield replace(it, draft=whole)


def _joined(first: Draft, second: Draft) -> Draft | None:
    try:
        whole = first.followed_by(second)
        return whole if whole.verdict.sound and whole.edits else None
    except RefusalError:
        return None


def _longer(parent: Mutation, step: Candidate, drafts: list[Draft]) -> Mutation:
    return replace(
        parent,
        reason=f"{parent.reason}; {step.reason}",
        gain=step.gain,
        claims=(*parent.claims, parent.scope),
        flags=tuple(dict.fromkeys((*parent.flags, *step.flags))),
        drafts=tuple(drafts),
    )
