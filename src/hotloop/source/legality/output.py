"""Which statements write to which files, and whether anything can tell when their lines arrive."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.frontends.configuration import statements_of
from hotloop.source.ir.expressions import Call, Field, Kind, Operation, Span
from hotloop.source.ir.loops import Declare, Evaluate, Jump, Loop, Node, walk
from hotloop.source.ir.objects import Output
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import RoutineView
from hotloop.source.legality.verdicts import Verdict, refused, unproven

STANDARD = frozenset({"stdout", "stderr", "cout", "cerr", "clog", "6", "0", "error_unit"})
_ACTIONS = {
    "<write>": "write",
    "<print>": "write",
    "<flush>": "flush",
    "flush": "flush",
    "<open>": "open",
    "<close>": "close",
}
_INSERTS = re.compile(
    r"f?printf|f?put[sc]|putchar|fwrite|fflush|std::(\w+::)?(operator<<|endl|flush|put|write|fixed|scientific|left|right)"
)
_QUIET = re.compile(
    r"(std::|__builtin_)?([mc]alloc|free|mem(cpy|set|move)|str(len|cmp|cpy)|sn?printf|[dlm]rand48|rand|expect)"
    r"|std::(\w+::)?ios_base::(width|precision|setf|unsetf)|__assert_fail|operator(?!<<|>>)\W+"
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
class Writer:
    """A routine that writes and flushes, with one statement that calls it."""

    view: RoutineView
    outputs: tuple[Output, ...]
    call: Output
    """That statement, with the stream as the caller names it."""


def writer_at(view: RoutineView, node: Node) -> Writer | None:
    call = node.value if isinstance(node, Evaluate) else None
    callees = view.callees(call) if isinstance(call, Call) and call.effects is None else []
    if not isinstance(call, Call) or not callees or any(it.routine != callees[0].routine for it in callees):
        return None
    callee, style = callees[0], view.origins.style
    routine, outputs = callee.routine, tuple(outputs_of(callee))
    flushed = [it for it in outputs if flushes(it)]
    if not flushed or routine.doubt or call.keywords or routine.symbols == view.routine.symbols:
        return None
    stream, names = flushed[0].stream, [it.name for it in routine.arguments]
    if stream in names and len(call.arguments) == len(names) + bool(routine.this):
        given = call.arguments[names.index(stream) + bool(routine.this)]
        given = given.operands[0] if isinstance(given, Operation) and given.operator == "address" else given
        stream = style.folded(style.text_of(given.span)) if given.span and given.span.editable else ""
    elif not (
        stream.isdigit()
        or stream.removeprefix("std::") in STANDARD
        or _is_seen_alike(view, callee, stream, node)
    ):
        stream = ""
    return (
        Writer(
            callee,
            outputs,
            replace(flushed[0], statement=node.span, stream=stream, action="write", line_ends=(), flushes=()),
        )
        if stream
        else None
    )


def _is_seen_alike(view: RoutineView, callee: RoutineView, stream: str, call: Node) -> bool:
    """The name is that of a module's or a file's variable, or of a member of the one object, in both routines."""
    own, other = view.routine, callee.routine
    if own.meaning and other.meaning:
        return own.meaning(stream) == other.meaning(stream) != ""
    declared = (it.variable for each in (own, other) for it in walk(each.body) if isinstance(it, Declare))
    is_hidden = any(it.name == stream for it in (*declared, *own.arguments, *other.arguments))
    has_static = any(
        it.text == "static"
        for it in callee.origins.style.between(other.body[0].span.start - 1, other.span.end)
    )
    has_static |= bool(re.search(r"\{[^{}]*\bstatic\b", callee.origins.style.text_of(other.span)))
    scope, _, name = other.name.rpartition("::")
    is_plain_call = view.origins.style.after(call.span.start).text == name
    is_near = scope == own.name.rpartition("::")[0] and (
        bool(other.this) or view.source.file == callee.source.file
    )
    return stream.isidentifier() and is_near and is_plain_call and not (is_hidden or has_static)


def is_called_only_in(view: RoutineView, lines: Span, callee: RoutineView) -> bool:
    """Every other mention of its name, in any file and branch, declares it."""
    name, fortran = callee.routine.name.rpartition(":")[2], view.flow.fortran
    declares = re.compile(
        r"(?i)(subroutine\s+|\b(only|public|private)\b.*)$" if fortran else r"\bvoid\s+(\w+::)*$"
    )
    for file, text in view.program.files.items():
        code = text.decode("latin-1") if fortran or b"#define" in text else statements_of(text)
        for found in re.finditer(rf"\b{re.escape(name)}\b", code, re.IGNORECASE * fortran):
            before = code[code.rfind("\n", 0, found.start()) + 1 : found.start()]
            is_comment = bool(re.match(r"\s*(![^$]|//)", before))
            is_inside = file == view.source.file and lines.start <= found.start() < lines.end
            if not (is_inside or is_comment or declares.search(before)):
                return False
    return True


def _failing_checks(view: RoutineView, node: Node) -> Iterator[Verdict]:
    """A check that fails ends the program, or throws, with lines still in the buffer.

    `assert` is found in the text, since it counts in a build with `NDEBUG` too."""
    reach = reach_of(view, node.span, whole=True)
    texts = ((view, node.span), *((it, it.routine.span) for it in reach.routines))
    words = {it.text for own, span in texts for it in own.origins.style.between(span.start, span.end)}
    names = [*words & {"assert"}, *(name for name, _ in reach.library if name.endswith("::at"))]
    yield from (unproven(f"if {it} fails, the lines before it may never reach the file") for it in names[:1])


def unobserved(
    view: RoutineView, node: Node, stream: str, inside: Sequence[Output], writers: Sequence[Writer] = ()
) -> Iterator[Verdict]:
    """Nothing in the statement can tell what has reached the file. `inside` are its statements of output."""
    for it in inside:
        if it.action in ("open", "close"):
            yield refused(f"line {it.statement.line} opens or closes a file")
        elif it.stream not in (stream, ""):
            yield unproven(f"{it.stream} may be the same file as {stream}")
    bodies: list[tuple[Node, ...]] = [(node,)]
    if view.flow.fortran:
        known = {it.statement for it in inside}
        statements = {id(it.value) for it in walk((node,)) if isinstance(it, Evaluate) and it.span in known}
        unknown = [it for it in calls((node,)) if it.effects is None and id(it) not in statements]
        names = [it.name if isinstance(it, Call) else "a statement" for it in unknown]
        names = [it for it in names if it not in ("random_number", "<allocate>", "<deallocate>")]
    else:
        reach = reach_of(view, node.span, {symbol for it in writers for symbol in it.view.routine.symbols})
        bodies += (it.routine.body for it in reach.routines)
        pure = {
            it.name
            for body in bodies
            for it in calls(body)
            if isinstance(it, Call) and it.effects is not None
        }
        names = reach.unknown + [
            name
            for name, span in reach.library
            if not (_QUIET.fullmatch(name) or name.removeprefix("std::") in pure)
            and not (span and any(span in it.statement for it in inside) and _INSERTS.fullmatch(name))
        ]
        yield from _failing_checks(view, node)
    yield from (unproven(f"{it} may read the file, write to it or end the program") for it in names[:1])
    nodes = [it for body in bodies for it in walk(body)]
    if any(isinstance(it, Jump) and it.kind in ("stop", "throw") for it in nodes) or any(
        map(exits_of, bodies)
    ):
        yield refused("the loop may be left without its last flush")
    if any(map(openmp.directives_of, walk((node,)))):
        yield refused("several threads may write, and their lines could be torn")
    changed = {it.reference.variable.name for body in bodies for it in mentions(body) if it.writes}
    changed |= {
        step.name
        for body in bodies
        for it in mentions(body)
        if it.writes
        for step in it.reference.path[-1:]
        if isinstance(step, Field)
    }
    changed |= {it.variable.name for it in walk((node,)) if isinstance(it, Declare)}
    changed |= {it.bounds.index.name for it in walk((node,)) if isinstance(it, Loop) and it.bounds}
    if changed.intersection(re.findall(r"\w+", stream)) or not re.fullmatch(r"[\w:.%]+|\w+->\w+", stream):
        yield refused(f"{stream} may be another file in each iteration")
