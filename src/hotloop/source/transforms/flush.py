"""Flushes a file once, after the loop that writes it, in place of once for each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions, parts_of
from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.emit.additions import lines_after, removal
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.ir.expressions import Call, Kind, Span
from hotloop.source.ir.loops import Declare, Evaluate, Loop, Node, walk
from hotloop.source.ir.objects import Output
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import Verdict, refused, required, unproven
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_ACTIONS = {
    "<write>": "write",
    "<print>": "write",
    "<flush>": "flush",
    "flush": "flush",
    "<open>": "open",
    "<close>": "close",
}
_STANDARD = frozenset({"stdout", "stderr", "cout", "cerr", "clog", "6", "0", "error_unit"})
_QUIET = re.compile(
    r"(std::|__builtin_)?([mc]alloc|free|mem(cpy|set|move)|str(len|cmp|cpy)|sn?printf|[dlm]rand48|rand|expect)"
    r"|__assert_fail|operator(?!<<|>>)\W+"
    r"|std::(vector|array|valarray|deque|list|map|unordered_map|set|pair|tuple|complex|basic_string|\w+_iterator"
    r"|\w+_distribution|\w+_engine|numeric_limits)::.*"
    r"|std::(operator[^<>]*|operator[<>]=?|get|to_string|move|swap|sort|accumulate|fill|copy|set(w|precision|fill))"
)
"""Library calls that cannot tell whether a file has been written."""


def outputs_of(view: RoutineView) -> Sequence[Output]:
    if not view.flow.fortran:
        return view.routine.objects.outputs
    statements = (it for it in walk(view.routine.body) if isinstance(it, Evaluate))
    return [found for it in statements if (found := _fortran_output(view, it))]


def _fortran_output(view: RoutineView, node: Evaluate) -> Output | None:
    call, style = node.value, view.origins.style
    if not isinstance(call, Call) or call.name not in _ACTIONS or view.callees(call):
        return None
    text = "".join(it.text.lower() for it in style.between(node.span.start, node.span.end))
    found = re.match(r"(?:call)?(?:write|flush|open|close)\(?(?:(?:new)?unit=)?([\w%*]+)(?:[,)]|$)", text)
    if call.name != "<print>" and not found:
        return None
    stream = found[1] if found and found[1] not in ("*", "output_unit") else "6"
    if _ACTIONS[call.name] == "flush" and "," in text:
        return None
    first = call.arguments[0].type if call.arguments and stream != "6" else None
    is_internal = call.name == "<write>" and first and first.kind is not Kind.INTEGER
    return Output(node.span, "" if is_internal else stream, _ACTIONS[call.name])


def flushes(output: Output) -> bool:
    return output.action == "flush" or bool(output.line_ends or output.flushes)


@dataclass(frozen=True)
class FlushOnce(Transform):
    """At a loop."""

    verb = "flush once"
    stream: str

    def apply(self, site: Site) -> Rewritten:
        view, loop = site.view, site.loop
        every = outputs_of(view)
        inside = [it for it in every if it.statement in loop.span]
        own = [it for it in inside if it.stream == self.stream and flushes(it)]
        verdict = required([*self._preconditions(site), *self._unobserved(site, loop, inside)])
        edits = [it for output in own for it in _without_flush(site, output)]
        if not self._is_closed_next(site, every):
            edits.append(self._final_flush(site, every, own))
        for it in edits:
            view = view.with_edit(it)
        return Rewritten(view, verdict, f" for {self.stream}", (loop,))

    def _preconditions(self, site: Site) -> Iterator[Verdict]:
        loop, names = site.loop, set(re.findall(r"\w+", self.stream))
        yield from one_configuration(site, loop.span)
        if any(openmp.directives_of(it) for it in (*walk((loop,)), *site.ancestors)):
            yield refused("several threads may write, and their lines could be torn")
        is_standard = self.stream.removeprefix("std::") in _STANDARD
        if "mpi_init" in site.view.program.words or "mpi_init_thread" in site.view.program.words:
            opened = any(it.action == "open" and it.stream == self.stream for it in outputs_of(site.view))
            declared = any(
                isinstance(it, Declare) and it.variable.name == self.stream
                for it in walk(site.view.routine.body)
            )
            if (
                is_standard
                or not (opened or declared)
                or re.search(r"""(?i)\bapp(end)?\b|"a\+?b?\"""", site.style.text_of(site.view.routine.span))
            ):
                yield unproven(f"several ranks may write to {self.stream}, and their lines could be torn")
        changed = {it.reference.variable.name for it in mentions((loop,)) if it.writes}
        changed |= {it.variable.name for it in walk((loop,)) if isinstance(it, Declare)}
        changed |= {it.bounds.index.name for it in walk((loop,)) if isinstance(it, Loop) and it.bounds}
        if names & changed or not re.fullmatch(r"[\w:.%]+|this->\w+|\w+->\w+", self.stream):
            yield refused(f"{self.stream} may be another file in each iteration")
        leaves = [it for it in loose_jumps(loop.body) if it.kind not in ("break", "continue")]
        if leaves or exits_of(loop.body):
            yield refused("the loop may be left without its last flush")

    def _unobserved(self, site: Site, node: Node, inside: Sequence[Output]) -> Iterator[Verdict]:
        """Nothing in the statement can tell what has reached the file."""
        for it in inside:
            if it.action in ("open", "close"):
                yield refused(f"line {it.statement.line} opens or closes a file")
            elif it.stream not in (self.stream, ""):
                yield unproven(f"{it.stream} may be the same file as {self.stream}")
        if site.flow.fortran:
            known = {it.statement for it in inside}
            statements = {
                id(it.value) for it in walk((node,)) if isinstance(it, Evaluate) and it.span in known
            }
            unknown = [it for it in calls((node,)) if it.effects is None and id(it) not in statements]
            names = [getattr(it, "name", "a statement") for it in unknown]
            names = [it for it in names if it not in ("random_number", "<allocate>", "<deallocate>")]
        else:
            reach = reach_of(site.view, node.span)
            pure = {it.name for it in calls((node,)) if isinstance(it, Call) and it.effects is not None}
            pure |= {
                it.name
                for own in reach.routines
                for it in calls(own.routine.body)
                if isinstance(it, Call) and it.intrinsic
            }
            names = reach.unknown + [
                name
                for name, span in reach.library
                if not (_QUIET.fullmatch(name) or name.removeprefix("std::") in pure)
                and not (span and any(span in it.statement for it in inside) and _is_insertion(name))
            ]
            names += [
                it.routine.name
                for it in reach.routines
                if "throw" in it.origins.style.text_of(it.routine.span)
            ]
        yield from (unproven(f"{it} may read the file, write to it or end the program") for it in names[:1])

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
                it.sound for it in self._unobserved(site, node, [Output(node.span, self.stream, "write")])
            ):
                return False
            if flushes(output):
                return True
        declared = [
            it.variable for it in siblings if isinstance(it, Declare) and it.variable.name == self.stream
        ]
        return any(it.type.kind is Kind.RECORD for it in declared)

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
        text = f"{self.stream}.flush();" if own[0].is_object else style.text_of(own[0].statement)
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
        if self.stream in _STANDARD:
            return True
        if any(it.action == "close" for it in own):
            return False
        opens = [it for it in earlier if any(getattr(part, "name", "") == "fopen" for part in parts_of(it))]
        if any(re.search(rf"\b{re.escape(self.stream)}\s*=", site.style.text_of(it.span)) for it in opens):
            return True
        return any(node.span == it.statement for node in earlier for it in own)


def _is_insertion(name: str) -> bool:
    return name.startswith("std::") or bool(re.fullmatch(r"f?printf|f?put[sc]|putchar|fwrite|fflush", name))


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


def _without_flush(site: Site, output: Output) -> Iterator[Edit]:
    style = site.style
    spans: tuple[Span, ...] = (output.statement, *output.line_ends, *output.flushes)
    if not all(it.editable for it in spans):
        raise RefusalError(f"a macro flushes at line {output.statement.line}")
    for it in output.line_ends:
        # Unlike `std::endl`, a character is padded to a width that was set and not yet used.
        if re.search(
            r"setw\s*\([^<]*(<<\s*(std::)?(set\w+\s*\([^<]*|left|right|fixed|scientific)\s*)*<<\s*$",
            style.text[output.statement.start : it.start],
        ) or re.search(r"\bwidth\s*\(|setw\s*\([^<]*;", style.text):
            raise RefusalError(f"a width may be set when line {it.line} ends its line")
        yield edit(it.start, it.end, "'\\n'")
    is_all = output.action == "flush" or any(
        style.text[output.statement.start : it.start] == output.stream and style.after(it.end).text == ";"
        for it in output.flushes
    )
    if not is_all:
        yield from (edit(it.start, it.end, "") for it in output.flushes)
        return
    alone = style.starts_line(output.statement.start) and not style.is_labelled(
        output.statement.start, output.statement.end
    )
    if not (alone if style.fortran else style.before(output.statement.start).text in "{};"):
        raise RefusalError(f"the flush at line {output.statement.line} does not stand by itself")
    yield removal(style, output.statement)
