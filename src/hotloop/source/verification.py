"""Reads emitted changes back with the front end that read their file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from hotloop.source.emit.additions import difference_beside
from hotloop.source.emit.files import rewritten_files
from hotloop.source.emit.readback import difference
from hotloop.source.ir.loops import SourceFile
from hotloop.source.mutations import Meant, Mutation
from hotloop.source.refusal import FAULT


def faults_of(mutations: Iterable[Mutation]) -> dict[Mutation, str]:
    """Why each change whose text does not say what its script made must be refused.

    One reading of a file checks a change to each of its routines, of those that stay in one routine.
    """
    rounds: dict[tuple[int, object], list[tuple[Mutation, Meant]]] = defaultdict(list)
    counts: dict[object, int] = defaultdict(int)
    for mutation in mutations:
        key = mutation.file, mutation.meant[0].view.routine.span
        counts[key] += not mutation.reaches_out
        for meant in mutation.meant:
            rounds[id(meant.view.source), mutation if mutation.reaches_out else counts[key]].append(
                (mutation, meant)
            )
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
    changed = dict(rewritten_files(it for mutation, _ in batch for it in mutation.files).values())
    again, error = _read_again(source, changed, frozenset(meant.routine.name for _, meant in batch))
    faults = {}
    for mutation, meant in batch:
        name = meant.routine.name
        place = sum(it.name == name for it in source.routines[: meant.view.number])
        found = [it for it in again.routines if it.name == name][place:]
        text = changed.get(source.text, source.text)
        edits = [edit for it, _ in batch for own in it.files if own.file == source.file for edit in own.edits]
        if error or not found:
            why = error or f"{name} is gone"
        elif meant.routine == meant.view.routine:
            why = difference_beside(edits, meant.routine, source.text, found[0], text)
        else:
            why = difference(meant.view.origins, meant.routine, found[0], text)
        if not why and meant is mutation.meant[0]:
            why = _error_elsewhere(mutation, changed)
        if why:
            faults[mutation] = f"{FAULT}: the text of `{mutation.title}` is not what was meant: {why}"
    return faults


def _error_elsewhere(mutation: Mutation, changed: Mapping[bytes, bytes]) -> str:
    """In the files that it edits only outside their routines. A header that was not read has no reader."""
    checked = {it.view.source.file for it in mutation.meant}
    sources = (it.source for it in mutation.elsewhere if it.source.reread and it.file not in checked)
    return next(filter(None, (_read_again(it, changed, frozenset())[1] for it in sources)), "")


def _read_again(
    source: SourceFile, changed: Mapping[bytes, bytes], names: frozenset[str]
) -> tuple[SourceFile, str]:
    """With the first error that is new."""
    assert source.reread
    again = source.reread(changed, names)
    known = {it.message for it in source.diagnostics}
    errors = (it.message for it in again.diagnostics if it.message not in known)
    return again, next(errors, "") if len(again.diagnostics) > len(source.diagnostics) else ""
