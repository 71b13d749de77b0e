"""A Fortran routine's scratch arrays keep their memory until they are needed again."""

import re
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.emit.fortran_declarations import by_declaration, heading
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import numeral, read_of
from hotloop.source.ir.expressions import Call, Expression, Literal, Span, Variable
from hotloop.source.ir.loops import Evaluate, Jump, Loop, walk
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.fortran.local_arrays import handles, may_be_reallocated
from hotloop.source.legality.fortran.scratch_arrays import (
    Nodes,
    Shape,
    allocations,
    plain_declaration,
    rank_of,
    reallocated,
    with_memory_from,
)
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_MAIN = re.compile(rb"^[ \t]*program[ \t]+\w", re.IGNORECASE | re.MULTILINE)
_OPENMP = re.compile(rb"\$omp|pragma[ \t]+omp", re.IGNORECASE)


def allocating_loops(view: RoutineView, array: Variable) -> list[Loop]:
    """The outermost loop around each ALLOCATE of it. Empty unless each has one, and runs on one thread."""
    around = [Site(view, it).ancestors for it in allocations(view, array)]
    loops = [next((it for it in own if isinstance(it, Loop)), None) for own in around]
    is_serial = not any(openmp.directives_of(it) for own in around for it in own)
    return [it for it in loops if it] if is_serial and all(loops) else []


@dataclass(frozen=True)
class KeepArrays(Transform):
    """At a routine. MOVE_ALLOC hands each array's memory to a second array and back, so the first is
    allocated exactly when it was, and a call that comes in between finds nothing to take."""

    verb = "keep"
    stored_as = "keep arrays"
    arrays: tuple[Variable, ...]

    def apply(self, site: Site) -> Rewritten:
        view, kept = site.view, dict[str, Variable]()
        for it in self.arrays:
            plain_declaration(site, it)
            name = site.fresh(f"{it.name[:24]}_kept", taken=[own.name for own in kept.values()])
            kept[it.key] = replace(it, name=name, key=f"{it.key}#kept")
        saved = [it for it in self.arrays if not allocating_loops(view, it)]
        if saved:
            _require_savable(site)

        def obtain(array: Variable, shape: Shape, span: Span) -> Nodes:
            fitted = reallocated(read_of(array), shape, _differs(site, array, shape), span)
            return _moved(kept[array.key], array, span), *fitted

        def release(array: Variable, span: Span) -> Nodes:
            return (_moved(array, kept[array.key], span),)

        body = view.routine.body
        until_the_end = [
            it for it in saved if not any(handles(node, it, "deallocate") for node in walk(body))
        ]
        view = with_memory_from(
            view, self.arrays, obtain, release, "Reuse the memory of the last time, if it fits."
        )
        body = view.routine.body
        end = len(body) - (isinstance(body[-1], Jump) and body[-1].kind == "return")
        last = (it for array in until_the_end for it in release(array, body[-1].span))
        view = view.with_routine(replace(view.routine, body=(*body[:end], *last, *body[end:])))
        return Rewritten(
            self._declared(site, view, kept, saved),
            PROVEN,
            f" {listed([it.name for it in self.arrays])} allocated",
            (),
        )

    def _declared(
        self, site: Site, view: RoutineView, kept: dict[str, Variable], saved: list[Variable]
    ) -> RoutineView:
        style = site.style

        def deferred(arrays: list[Variable], attributes: str, names: dict[str, Variable]) -> list[str]:
            entities = (
                f"{style.spelled(names.get(it.key, it).name)}({','.join(':' * rank_of(site.view, it))})"
                for it in arrays
            )
            return [f"{declaration.type}, {style.cased(attributes)} :: {', '.join(entities)}"] * bool(arrays)

        for declaration, own in by_declaration(view.origins, self.arrays):
            automatic, lasting = [it for it in own if it.shape], [it for it in own if it in saved]
            lines = [
                *deferred(automatic, "allocatable", {}),
                *deferred([it for it in own if it not in saved], "allocatable", kept),
                *deferred(lasting, "allocatable, save", kept),
                *[f"!$omp threadprivate({', '.join(kept[it.key].name for it in lasting)})"] * bool(lasting),
            ]
            for edit in declaration.without([it.name for it in automatic], lines):
                view = view.with_edit(edit)
        return view


def _require_savable(site: Site) -> None:
    """THREADPRIVATE gives each thread its own only in a file that is compiled with OpenMP."""
    routine, program = site.view.routine, site.view.program
    if routine.kind == "program":
        raise RefusalError("the main program allocates it only once")
    if routine.pure or "simple" in heading(site.view.origins):
        raise RefusalError(f"{routine.name} is pure, so it can save nothing")
    if site.has_openmp:
        return
    elsewhere = any(it.compilation and it.compilation.openmp for it in program.readings)
    if (
        elsewhere
        or any(map(_OPENMP.search, program.unread))
        or not any(map(_MAIN.search, program.texts))
        or not program.words.isdisjoint(("pthread_create", "thrd_create", "thread", "async"))
    ):
        raise RefusalError(
            "threads may call it, and its file is compiled without OpenMP: add that to the build"
        )


def _moved(source: Variable, target: Variable, span: Span) -> Evaluate:
    return Evaluate(Call("move_alloc", (read_of(source), read_of(target))), span.anchor)


def _differs(site: Site, array: Variable, shape: Shape) -> Expression:
    """Its lower bounds are 1 unless an ALLOCATE, an assignment or a callee may have chosen others."""
    starts_at_one = (
        all(numeral(low) == 1 for low, _ in shape)
        and len(allocations(site.view, array)) < 2
        and not (allocations(site.view, array) and may_be_reallocated(site.view, array))
    )
    tests = []
    for number, (low, high) in enumerate(shape, 1):
        dimension = Literal(number, INTEGER)
        wanted = (("ubound", high),) if starts_at_one else (("lbound", low), ("ubound", high))
        tests += [combined("!=", inquiry(name, read_of(array), dimension), it) for name, it in wanted]
    return combined("||", *tests)
