"""Flushes a file once, after the loop that writes it, in place of once for each line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.emit.additions import lines_after, removal
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.ir.expressions import Kind, Span
from hotloop.source.ir.loops import Declare, Evaluate, walk
from hotloop.source.ir.objects import Output
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.output import (
    STANDARD,
    Writer,
    flushes,
    is_called_only_in,
    outputs_of,
    unobserved,
    writer_at,
)
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import Verdict, refused, required, unproven
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class FlushOnce(Transform):
    """At a loop."""

    verb = "flush once"
    stream: str

    def apply(self, site: Site) -> Rewritten:
        view, loop = site.view, site.loop
        found = (writer_at(view, it) for it in walk(loop.body))
        writers = [it for it in found if it and it.call.stream == self.stream]
        every = [*outputs_of(view), *(it.call for it in writers)]
        inside = [it for it in every if it.statement in loop.span]
        own = [it for it in inside if it.stream == self.stream and flushes(it)]
        verdicts = [*self._preconditions(site), *unobserved(view, loop, self.stream, inside, writers)]
        verdict = required([*verdicts, *(it for writer in writers for it in self._of_writer(site, writer))])
        edits = [it for output in own for it in _without_flush(view, output)]
        if not self._is_closed_next(site, every):
            edits.append(self._final_flush(site, every, [*own, *(it.call for it in writers)]))
        for it in edits:
            view = view.with_edit(it)
        for writer in writers:
            there = view.back_in(writer.view)
            for it in (it for own in writer.outputs if flushes(own) for it in _without_flush(there, own)):
                there = there.with_edit(it)
            view = there.back_in(view)
        return Rewritten(view, verdict, f" for {self.stream}", (loop,))

    def _of_writer(self, site: Site, writer: Writer) -> Iterator[Verdict]:
        if not is_called_only_in(site.view, site.loop.span, writer.view):
            yield refused(f"other callers of {writer.view.routine.name} may need its flush")
        stream = next(it.stream for it in writer.outputs if flushes(it))
        yield from unobserved(writer.view, writer.view.whole, stream, writer.outputs)

    def _preconditions(self, site: Site) -> Iterator[Verdict]:
        loop = site.loop
        yield from one_configuration(site, loop.span)
        if any(openmp.directives_of(it) for it in site.ancestors):
            yield refused("several threads may write, and their lines could be torn")
        is_standard = self.stream.removeprefix("std::") in STANDARD
        if "mpi_init" in site.view.program.words or "mpi_init_thread" in site.view.program.words:
            opens = [it for it in outputs_of(site.view) if (it.action, it.stream) == ("open", self.stream)]
            if is_standard or not opens or any(it.appends for it in opens):
                yield unproven(f"several ranks may write to {self.stream}, and their lines could be torn")
        leaves = [it for it in loose_jumps(loop.body) if it.kind not in ("break", "continue")]
        if leaves:
            yield refused("the loop may be left without its last flush")

    def _is_closed_next(self, site: Site, every: Sequence[Output]) -> bool:
        """It is flushed, closed or destroyed before anything can tell."""
        siblings = site.view.siblings(site.loop)
        for node in list(dropwhile(lambda it: it is not site.loop, siblings))[1:]:
            output = next((it for it in every if it.statement == node.span), None)
            if output is None or output.stream != self.stream or output.action == "open":
                return False
            if output.action == "close":
                return True
            if not all(
                it.sound
                for it in unobserved(site.view, node, self.stream, [Output(node.span, self.stream, "write")])
            ):
                return False
            if flushes(output):
                return True
        declared = [
            it.variable for it in siblings if isinstance(it, Declare) and it.variable.name == self.stream
        ]
        return any(it.type.kind is Kind.RECORD and it.type.spelling.endswith("fstream") for it in declared)

    def _final_flush(self, site: Site, every: Sequence[Output], own: Sequence[Output]) -> Edit:
        style, loop = site.style, site.loop
        parent = site.ancestors[-1] if site.ancestors else None
        is_bare = parent.span.end == loop.span.end if parent else False
        if (
            is_bare
            or not loop.span.editable
            or (not style.fortran and style.before(loop.span.start).text not in "{};")
        ):
            raise RefusalError("no statement can be put after the loop")
        if own[0].is_object and "->" not in self.stream.removeprefix("this->"):
            return lines_after(style, loop.span, [f"{self.stream}.flush();"])
        if style.fortran:
            text = style.cased(f"flush ({self.stream})")
            text = style.text_of(own[0].statement) if own[0].action == "flush" else text
        else:
            text = f"{self.stream}.flush();" if own[0].is_object else f"fflush({self.stream});"
        if not self._is_open(site, every):
            text = f"{style.cased('if')} ({_entered(site, own)}) {text}"
        return lines_after(style, loop.span, [text])

    def _is_open(self, site: Site, every: Sequence[Output]) -> bool:
        """Even if the loop is empty: an earlier statement that always runs has opened it or written to it."""
        earlier = [
            it
            for node in (*site.ancestors, site.node)
            for it in site.view.siblings(node)
            if it.span.end <= node.span.start
        ]
        own = [it for it in every if it.stream == self.stream and it.statement.end <= site.loop.span.start]
        if self.stream in STANDARD:
            return True
        if any(it.action == "close" for it in own):
            return False
        return any(node.span in it.statement for node in earlier for it in own)


def _entered(site: Site, own: Sequence[Output]) -> str:
    """The condition under which the loop would have flushed."""
    loop, bounds = site.loop, site.bounds
    changed = site.flow.sequence(loop.body).changed
    test = combined(bounds.comparison, bounds.first, bounds.limit)
    is_fixed = is_pure(test) and not any(
        it.reference.variable.key in changed for it in mentions((Evaluate(test, loop.span),))
    )
    always = any(it.span == output.statement for it in loop.body for output in own)
    if not (is_fixed and always) or any(loose_jumps(loop.body)):
        raise RefusalError("the file may not be open after the loop")
    return ExpressionPrinter(site.view.origins).operand(test)


def _may_have_width(view: RoutineView) -> bool:
    """Unlike `std::endl`, a character is padded to a width that was set, anywhere, and not yet used."""
    return any(it.objects.leaves_width for reading in view.program.readings for it in reading.source.routines)


def _without_flush(view: RoutineView, output: Output) -> Iterator[Edit]:
    style = view.origins.style
    spans: tuple[Span, ...] = (output.statement, *output.line_ends, *output.flushes)
    if not all(it.editable for it in spans):
        raise RefusalError(f"a macro flushes at line {output.statement.line}")
    for it in output.line_ends:
        if it not in output.unpadded and _may_have_width(view):
            raise RefusalError(f"a width may be set when line {it.line} ends its line")
        yield edit(it.start, it.end, "'\\n'")
    if output.action != "flush":
        yield from (edit(it.start, it.end, "") for it in output.flushes)
        return
    alone = style.starts_line(output.statement.start) and not style.is_labelled(
        output.statement.start, output.statement.end
    )
    if not (alone if style.fortran else style.before(output.statement.start).text in "{};"):
        raise RefusalError(f"the flush at line {output.statement.line} does not stand by itself")
    yield removal(style, output.statement)
