"""Reads emitted changes back with the front end that read their file."""

from collections import defaultdict
from collections.abc import Iterable

from hotloop.source.emit.files import rewritten
from hotloop.source.emit.readback import difference
from hotloop.source.mutations import Meant, Mutation
from hotloop.source.refusal import FAULT


def faults_of(mutations: Iterable[Mutation]) -> dict[Mutation, str]:
    """Why each change whose text does not say what its script made must be refused.

    One reading of a file checks a change to each of its routines.
    """
    rounds: dict[tuple[int, int], list[tuple[Mutation, Meant]]] = defaultdict(list)
    counts: dict[object, int] = defaultdict(int)
    for mutation in mutations:
        key = mutation.file, mutation.meant[0].view.routine.span
        counts[key] += 1
        for meant in mutation.meant:
            rounds[id(meant.view.source), counts[key]].append((mutation, meant))
    faults: dict[Mutation, str] = {}
    for batch in rounds.values():
        found = _differences(batch)
        if len({id(it) for it, _ in batch}) > 1:  # One bad change may spoil the reading of the others.
            found = {
                it: why
                for bad in found
                for it, why in _differences([pair for pair in batch if pair[0] is bad]).items()
            }
        faults |= found
    return faults


def _differences(batch: list[tuple[Mutation, Meant]]) -> dict[Mutation, str]:
    source = batch[0][1].view.source
    assert source.reread
    text = rewritten(source, (edit for mutation, _ in batch for edit in mutation.edits))
    again = source.reread(text, frozenset(meant.routine.name for _, meant in batch))
    known = {it.message for it in source.diagnostics}
    errors = [
        it.message
        for it in again.diagnostics
        if it.message not in known and len(again.diagnostics) > len(source.diagnostics)
    ]
    faults = {}
    for mutation, meant in batch:
        name = meant.routine.name
        place = sum(it.name == name for it in source.routines[: meant.view.number])
        found = [it for it in again.routines if it.name == name][place:]
        why = (
            errors[0]
            if errors
            else difference(meant.view.origins, meant.routine, found[0], text)
            if found
            else f"{name} is gone"
        )
        if why:
            faults[mutation] = f"{FAULT}: the text of `{mutation.title}` is not what was meant: {why}"
    return faults
