"""Which statements write to which files, and whether anything can tell when their lines arrive."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.emit.files import style_of
from hotloop.source.emit.fortran_declarations import Tokens, statements
from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.style import FileStyle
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
_FROM_START = frozenset({"rewind", "asis", "sequential", "stream", "direct"})
"""Values of POSITION= and ACCESS=."""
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
    nodes = (it for it in walk(view.routine.body) if isinstance(it, Evaluate))
    return [found for it in nodes if (found := _fortran_output(view, it))]


def _fortran_output(view: RoutineView, node: Evaluate) -> Output | None:
    call, style = node.value, view.origins.style
    if not isinstance(call, Call) or call.name not in _ACTIONS or view.callees(call):
        return None
    if call.name == "<print>":
        return Output(node.span, "6", "write")
    action, control = _ACTIONS[call.name], _control_list(style.between(node.span.start, node.span.end))
    unit = control.get("unit") or control.get("newunit")
    if not unit or "err" in control or (action == "flush" and len(control) > 1):
        return None
    stream = _joined(unit)
    if stream in ("*", "output_unit"):
        return Output(node.span, "6", action)
    given = (it.type for it in call.arguments if it.span and it.span.start == unit[0].start)
    if action == "write" and any(it.kind is not Kind.INTEGER for it in given):
        return Output(node.span, "", action)  # An internal file.
    modes = (_joined(control[it]).strip("'\"") for it in ("position", "access") if it in control)
    appends = not _FROM_START.issuperset(modes)
    return Output(node.span, stream, action, appends=appends) if _names_in(style, stream) else None


def _joined(tokens: Tokens) -> str:
    return "".join(it.text.lower() for it in tokens)


def _control_list(tokens: Sequence[Lexeme]) -> dict[str, Tokens]:
    """The items of a Fortran statement for input or output, by their keywords."""
    keyword, *rest = tokens[tokens[0].text.lower() == "call" :]
    if f"<{keyword.text.lower()}>" not in _ACTIONS or not rest:
        return {}
    items: list[Tokens] = [()]
    depth = 1
    for token in rest[rest[0].text == "(" :]:
        depth += (token.text == "(") - (token.text == ")")
        if not depth:
            break
        if token.text == "," and depth == 1:
            items.append(())
        else:
            items[-1] += (token,)
    named = {it[0].text.lower(): it[2:] for it in items if _joined(it[1:2]) == "="}
    return dict(zip(("unit", "fmt"), (it for it in items if _joined(it[1:2]) != "="), strict=False)) | named


def _names_in(style: FileStyle, stream: str) -> set[str]:
    """Empty unless it is a number, a name, or a chain of members."""
    words = {it.text for it in style.lexed(stream)} - {"::", ".", "%", "->"}
    return words if all(it.isidentifier() or it.isdigit() for it in words) else set()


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
    named = (it.reference.variable for it in mentions(own.body))
    saved = (it for it in named if it.declared and it.declared in own.span)
    is_hidden = any(it.name == stream for it in (*declared, *saved, *own.arguments, *other.arguments))
    words = [it.text for it in callee.origins.style.between(other.span.start, other.span.end)]
    has_static = "static" in dropwhile(lambda it: it != "{", words)
    scope, _, name = other.name.rpartition("::")
    is_plain_call = view.origins.style.after(call.span.start).text == name
    is_near = scope == own.name.rpartition("::")[0] and (
        bool(other.this) or view.source.file == callee.source.file
    )
    return stream.isidentifier() and is_near and is_plain_call and not (is_hidden or has_static)


def is_called_only_in(view: RoutineView, lines: Span, callee: RoutineView) -> bool:
    """Every other mention of its name, in any file and branch, declares it."""
    name = callee.routine.name.rpartition(":")[2]
    for file in (file for file, text in view.program.files.items() if name.lower().encode() in text.lower()):
        style = style_of(view.program.file(file, view.source.language))
        for token in _uses_of(style, name):
            if not (file == view.source.file and lines.start <= token.start < lines.end):
                return False
    return True


def _uses_of(style: FileStyle, name: str) -> Iterator[Lexeme]:
    """Of a procedure without a result. Another language may know it by a label, or with an underscore."""
    end = len(style.text)
    spellings = {style.folded(it) for it in (name, f"{name}_", f'"{name}"', f"'{name}'")}
    for line in style.between(0, end, Lexical.CONDITIONAL):
        words = [style.folded(it.text) for it in style.lexed(line.text[1:])]
        yield from [line] * (words[:1] == ["define"] and not spellings.isdisjoint(words))
    for tokens in statements(style, 0, end) if style.fortran else [tuple(style.between(0, end))]:
        words = [style.folded(it.text) for it in tokens]
        for at in (n for n, it in enumerate(words) if it in spellings):
            start = at
            while start > 1 and words[start - 1] == "::":
                start -= 2
            is_listed = style.fortran and words[0] in ("use", "public", "private") and words[at - 1] != ">"
            is_declared = start and words[start - 1] in ("void", "subroutine", "endsubroutine")
            yield from [tokens[at]] * (not (is_listed or is_declared))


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
        writes = {id(it.value) for it in walk((node,)) if isinstance(it, Evaluate) and it.span in known}
        unknown = [it for it in calls((node,)) if it.effects is None and id(it) not in writes]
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
    if _may_be_redirected(view, node, stream, bodies):
        yield refused(f"{stream} may be another file in each iteration")


def _may_be_redirected(view: RoutineView, node: Node, stream: str, bodies: list[tuple[Node, ...]]) -> bool:
    stores = [it.reference for body in bodies for it in mentions(body) if it.writes]
    changed = {it.variable.name for it in stores}
    changed |= {step.name for it in stores for step in it.path[-1:] if isinstance(step, Field)}
    changed |= {it.variable.name for it in walk((node,)) if isinstance(it, Declare)}
    changed |= {it.bounds.index.name for it in walk((node,)) if isinstance(it, Loop) and it.bounds}
    through_pointer = any(
        it.path and it.type.kind is Kind.POINTER and "FILE" in it.type.spelling for it in stores
    )
    names = _names_in(view.origins.style, stream)
    return through_pointer or not names or not changed.isdisjoint(names)
