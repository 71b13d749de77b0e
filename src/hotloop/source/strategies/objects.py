"""Strategies against the costs of whole objects in a hot routine: copies, allocations and flushes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hotloop.source.ir.expressions import Call, Span, Storage
from hotloop.source.ir.loops import Evaluate, Loop, walk
from hotloop.source.legality.heap import around, is_scratch
from hotloop.source.legality.output import flushes, outputs_of, writer_at
from hotloop.source.legality.sites import RoutineView
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft, Transform
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.transforms.memory.const_reference import ConstReference
from hotloop.source.transforms.memory.fixed_array import FixedArray
from hotloop.source.transforms.memory.reserve import Reserve
from hotloop.source.transforms.memory.scratch import KeepScratch
from hotloop.source.transforms.output.flush import FlushOnce

Found = Iterator[Candidate | Declined]
_NEARLY_ALL = 0.9


def _objection(draft: Draft, step: Transform) -> str:
    try:
        verdict = draft.then(step).verdict
    except RefusalError as refusal:
        return str(refusal)
    return "" if verdict.sound else f"not proven: {verdict.reason}"


def _distinct(views: Iterable[RoutineView]) -> list[RoutineView]:
    """A header's routine is read once for each file that includes it, mostly to the same effect."""
    found: list[RoutineView] = []
    for view in views:
        found += [view] * all(it.routine != view.routine for it in found)
    return found


def references(start: Draft) -> Found:
    """One script for all the copies that a routine makes, since those for a callee cost the caller's time."""
    view, objects = start.view, start.view.routine.objects
    hot_calls = [it for it in objects.callees if it.copies and view.is_hot(it.span)]
    own = [it for it in objects.copies if it.variable.storage is Storage.LOCAL and view.is_hot(it.span)]
    if len(own) < len(objects.copies) and not _has_copying_caller(view):
        own += (it for it in objects.copies if it.variable.storage is Storage.ARGUMENT)
    work = [([view], own, [it.span for it in own])]
    for symbol in dict.fromkeys(it.symbol for it in hot_calls):
        callees = _distinct(view.callees(Call("", (), symbols=(symbol,))))
        texts = view.routines(lambda it: any(it.span == own.routine.span for own in callees))  # noqa: B023
        readings = _distinct(it for it in texts if any(it.source.file == own.source.file for own in callees))
        for _, group in groupby(readings, lambda it: (it.source.file, it.routine.span)):
            views = list(group)
            copies = [it for it in views[0].routine.objects.copies if it.variable.storage is Storage.ARGUMENT]
            work.append((views, copies, [it.span for it in hot_calls if it.symbol == symbol]))
    draft, saves = start, list[Span]()
    for views, copies, costly in work:
        starts = []
        for copy in copies:
            step = ConstReference((copy.span.start,))
            if why := next(filter(None, (_objection(start.visiting(it), step) for it in views)), ""):
                yield Declined("reference", why, line=(copy.span if views[0] is view else costly[0]).line)
            else:
                starts.append(copy.span.start)
        for each in views if starts else ():
            draft = draft.visiting(each).then(ConstReference(tuple(starts)))
        saves += costly if starts else ()
    if draft.script:
        reason = "a large object is copied only to be read"
        yield Candidate("reference", draft, reason, 0.2, claims=(), saves=tuple(saves))


def _has_copying_caller(view: RoutineView) -> bool:
    routines = (it for reading in view.program.readings for it in reading.source.routines)
    return any(
        it.copies and it.symbol in view.routine.symbols for own in routines for it in own.objects.callees
    )


def _allocations(view: RoutineView) -> Iterator[tuple[tuple[str, ...], list[Span]]]:
    """The keys of the variables of each allocating statement, with the lines that allocate and free them."""
    objects = view.routine.objects
    for pointer in objects.pointers:
        if is_scratch(view, pointer):
            yield (pointer.variable.key,), [it.statement for it in (pointer.allocation, *pointer.releases)]
    for statement, group in groupby(objects.vectors, lambda it: it.statement):
        own = list(group)
        scope = own[0].scope
        end = replace(scope, start=scope.end, line=scope.end_line)
        if not any(it.given_away for it in own):
            spans = [statement, end, *(span for it in own for span in it.appends)]
            yield tuple(it.variable.key for it in own), spans


def _repeats(view: RoutineView, lines: Sequence[Span]) -> bool:
    return view.routine.name != "main" or any(isinstance(it, Loop) for it in around(view, lines[0]))


def fixed_arrays(start: Draft) -> Found:
    view = start.view
    hot = [it for it in _allocations(view) if _repeats(view, it[1]) and any(map(view.is_hot, it[1]))]
    small = [it for it in hot if not _objection(start, FixedArray(it[0]))]
    if small:
        draft = start.then(FixedArray(tuple(key for keys, _ in small for key in keys)))
        saves = tuple(span for _, lines in small for span in lines)
        yield Candidate("fixed", draft, "a short array is allocated each time", _NEARLY_ALL, (), saves=saves)


def scratch(start: Draft) -> Found:
    """One script for a file, since the `free` in one routine makes the page faults in the next."""
    view = start.view
    if not any(_allocations(view)):
        return
    routines = view.source.routines
    # A template's other instantiations would have to agree, so it has a script of its own.
    alone = view.routine.instantiated
    views = (
        [view]
        if alone
        else [view.of(view.reading, n) for n, it in enumerate(routines) if not it.instantiated]
    )
    views = [it for it in views if any(_allocations(it)) and it.is_hot(it.routine.span)]
    costly = (it for it in views if any(view.is_hot(span) for _, own in _allocations(it) for span in own))
    if next((it.number for it in costly), None) != view.number:
        return
    kept: list[tuple[RoutineView, list[str], list[Span]]] = []
    for own in views:
        keys, lines, there = list[str](), list[Span](), start.visiting(own)
        for group, spans in _allocations(own):
            if not _repeats(own, spans) or not _objection(there, FixedArray(group)):
                continue
            if why := _objection(there, KeepScratch(group)):
                yield Declined("scratch", why, line=spans[0].line)
            else:
                keys, lines = [*keys, *group], lines + spans
        kept += [(own, keys, lines)] * bool(keys)
    tests: tuple[Callable[[Sequence[Span]], bool], ...] = (lambda it: any(map(view.is_hot, it)), bool)
    for test, gain in zip(tests, (_NEARLY_ALL, 0.8), strict=True):
        chosen, draft = [it for it in kept if test(it[2])], start
        for own, keys, _ in chosen:
            draft = draft.visiting(own).then(KeepScratch(tuple(keys)))
        if any(tests[0](lines) for *_, lines in chosen):
            saves = tuple(span for *_, lines in chosen for span in lines)
            reason = "scratch memory is allocated and freed each time; it is now held between calls"
            yield Candidate("scratch", draft, reason, gain, (), saves=saves)


def reserve(start: Draft) -> Found:
    view = start.view
    for vector in view.routine.objects.vectors:
        if vector.form != "empty" or "reserve" in vector.methods or not any(map(view.is_hot, vector.appends)):
            continue
        loops = (it for it in walk(view.routine.body) if isinstance(it, Loop) and it.span in vector.scope)
        if loop := next((it for it in loops if vector.appends[0] in it.span), None):
            try:
                draft = Draft.at(start.site(loop)).then(Reserve(vector.variable.key))
                reason = f"{vector.variable.name} is copied each time that it outgrows its memory"
                yield Candidate("reserve", draft, reason, 0.3, saves=vector.appends)
            except RefusalError as refusal:
                yield Declined("reserve", str(refusal), line=loop.span.line)


def flush(start: Draft) -> Found:
    """At the outermost loop in which nothing can tell."""
    view, done = start.view, set[tuple[Span, str]]()
    called = (it for it in walk(view.routine.body) if isinstance(it, Evaluate) and view.is_hot(it.span))
    outputs = [it for it in outputs_of(view) if flushes(it) and view.is_hot(it.statement)]
    for output in (*outputs, *(found.call for it in called if (found := writer_at(view, it)))):
        loops = [it for it in around(view, output.statement) if isinstance(it, Loop)]
        if any((it.span, output.stream) in done for it in loops):
            continue
        step, drafts = FlushOnce(output.stream), [Draft.at(start.site(it)) for it in loops]
        if not drafts:
            continue
        chosen = next((it for it in drafts if not _objection(it, step)), drafts[-1])
        done.add((chosen.root.node.span, output.stream))
        try:
            reason = "each line costs a call of the operating system"
            yield Candidate("flush", chosen.then(step), reason, 0.7, saves=(output.statement,))
        except RefusalError as refusal:
            yield Declined("flush", str(refusal), line=output.statement.line)
