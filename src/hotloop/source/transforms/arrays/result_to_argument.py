"""A Fortran function that returns an array becomes a subroutine, which stores straight into its caller's array."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import calls, mentions, parts
from hotloop.source.analysis.effects.dummies import actual_arguments
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.fortran_declarations import heading, sole_declaration, statements
from hotloop.source.frontends.fortran.lowering.sections import ONE, inquired
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import descendants, numeral, renamed
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Index,
    Literal,
    Operation,
    Reference,
    Step,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Evaluate, Loop, Node, walk
from hotloop.source.ir.ranges import Linear, combined
from hotloop.source.legality.fortran.array_statements import (
    NUMBERS,
    is_swept,
    may_share,
    require_sequential,
    specifier_of,
)
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.fortran.local_arrays import (
    handles,
    is_private,
    may_be_reallocated,
    source_of,
    uses_of,
    without_arrays,
)
from hotloop.source.legality.fortran.procedure_uses import every_call, require_module_procedure
from hotloop.source.legality.fortran.scratch_arrays import Shape, allocated_shape, allocations, reallocated
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


def assigned_call(node: Node) -> tuple[Assign, Call] | None:
    """Of an array assignment whose value is nothing but a function's result."""
    if not (isinstance(node, Loop) and node.kind == "array"):
        return None
    *_, assign = walk(node.body)
    if isinstance(assign, Assign) and isinstance(call := assign.value, Call) and call.scalar is False:
        return None if call.intrinsic else (assign, call)
    return None


@dataclass(frozen=True)
class ResultToArgument(Transform):
    """At the function."""

    verb = "result to argument"

    def apply(self, site: Site) -> Rewritten:
        view, routine = site.view, site.view.routine
        require_module_procedure(view)
        required(one_configuration(site, routine.span))
        if "recursive" in heading(view.origins) or routine.doubt:
            raise RefusalError(f"{routine.name} {routine.doubt or 'is recursive'}")
        result = _result(view)
        name = site.fresh("res", "values") if result.variable.name == routine.name else result.variable.name
        for caller, call in every_call(view):
            view = _called(view.back_in(caller), site.view, call, result, name).back_in(view)
        for it in _heading_edits(site, result, name):
            view = view.with_edit(it)
        for node in allocations(view, result.variable):
            view = view.spliced((node,), without_arrays(node, (result.variable,)))
        body = view.routine.body
        if name != result.variable.name:
            body = renamed(body, {result.variable.key: replace(result.variable, name=name)})
        return Rewritten(
            view.with_routine(replace(view.routine, body=body)), PROVEN, f" of {routine.name}", ()
        )


def _result(view: RoutineView) -> Reference:
    """Raises `RefusalError` unless it has one shape wherever it is used."""
    routine, style = view.routine, view.origins.style
    words = [it.text.lower() for it in next(statements(style, routine.span.start, routine.span.end))]
    name = words[-2] if words[-4:-2] == ["result", "("] else routine.name
    uses = (it for it in descendants(routine.body) if isinstance(it, Reference) and it.type.kind in NUMBERS)
    found = next((it for it in uses if it.variable.name == name), None)
    if not found or words[-1] != ")":
        raise RefusalError(f"{routine.name} assigns no plain array of numbers to its result")
    array = found.variable
    if any(
        it[0].text.lower() not in ("dimension", "allocatable")
        for it in sole_declaration(view.origins, array).attributes
    ):
        raise RefusalError(f"the result of {routine.name} has other attributes than its shape")
    made = allocations(view, array)
    asks = any(isinstance(it, Call) and it.name == "allocated" for it in descendants(routine.body))
    if not array.shape and (
        len(made) != 1
        or asks
        or source_of(made[0])
        or view.flow.parent(made[0])
        or any(handles(it, array, "deallocate") for it in walk(routine.body))
        or any(numeral(low) != 1 for low, _ in allocated_shape(made[0], array))
        or may_be_reallocated(_without_first_assignment(view, array), array)
    ):
        raise RefusalError(f"{routine.name} does not allocate its result once, from 1")
    return found


def _without_first_assignment(view: RoutineView, array: Variable) -> RoutineView:
    """If the first use gives the array a shape, that is the one which the caller's array must have."""
    first = next(it for it in view.routine.body if any(uses_of((it,), array)))
    *_, last = walk((first,))
    is_plain = isinstance(last, Assign) and not isinstance(last.value, Reference)
    is_assignment = isinstance(first, Loop) and first.kind == "array" and first.control
    return view.spliced((first,), ()) if is_plain and is_assignment else view


def _heading_edits(site: Site, result: Reference, name: str) -> Iterator[Edit]:
    style, span, array = site.style, site.view.routine.span, result.variable
    first, *_, last = statements(style, span.start, span.end)
    style.require_editable(span.start, span.end)
    for token in (*first, *last):
        if token.text.lower() in ("function", "endfunction"):
            yield edit(token.end - len("function"), token.end, style.cased("subroutine"))
    closing = next(n for n, it in enumerate(first) if it.text == ")")
    yield edit(
        first[closing].start,
        first[-1].end,
        f"{', ' * (first[closing - 1].text != '(')}{style.spelled(name)})",
    )
    declaration = sole_declaration(site.view.origins, array)
    shape = declaration.shape_of(array.name)
    line = f"{declaration.type}, {style.cased('intent(out)')} :: {style.spelled(name)}{shape}"
    yield from declaration.without([array.name], [line])


def _called(
    caller: RoutineView, callee: RoutineView, call: Call, result: Reference, name: str
) -> RoutineView:
    where = f"the call at {caller.source.file}:{call.span and call.span.line}"
    found = (
        (it, own[0])
        for it in walk(caller.routine.body)
        if (own := assigned_call(it)) and own[1].span is call.span
    )
    node, assign = next(found, (None, None))
    if not (isinstance(node, Loop) and assign):
        raise RefusalError(f"{where} is not the whole value of an assignment")
    site, target = Site(caller, node), assign.target
    require_sequential(site)
    required(one_configuration(site, node.span))
    if (specifier_of(target), target.type) != (specifier_of(result), result.type):
        raise RefusalError(f"{where} is assigned to an array that is declared with another type")
    if not target.span or site.style.after(target.span.start).text.lower() != target.variable.name:
        raise RefusalError(f"a macro or another name hides {target.variable.name}")
    given = [it.reference for it in mentions(tuple(Evaluate(it, node.span) for it in call.arguments))]
    prefix, body = f"{callee.routine.symbols[0]}::", callee.routine.body
    if node.control:  # The target is allocated before the call, so the callee's declarations may see that.
        local = {
            it.reference.variable for it in mentions(body) if it.reference.variable.key.startswith(prefix)
        }
        body += tuple(Evaluate(end, node.span) for it in local for ends in it.shape for end in ends if end)
    named = [it.reference for it in mentions(body) if not it.reference.variable.key.startswith(prefix)]
    is_open = any(it.effects is None for it in calls(body))
    is_own = is_private(target.variable) or (
        target.variable.storage is Storage.ARGUMENT and not target.variable.target
    )
    if any(may_share(site, target, it) for it in (*given, *named)) or (is_open and not is_own):
        raise RefusalError(f"{where} may use {target.variable.name} while it works out the new values")
    section = _section(node, target)
    by_keyword = bool(call.keywords) or len(call.arguments) < len(callee.routine.arguments)
    new = replace(
        call, span=None, arguments=(*call.arguments, section), keywords=(*call.keywords, *[name] * by_keyword)
    )
    steps: list[Node] = []
    if node.control:
        holder = replace(section, path=section.path[: -len(list(walk(node.body)))])
        shape = _shape_at(callee, call, result.variable, where)
        extents = [(Linear.of(high) - Linear.of(low) + 1).expression() for low, high in shape]
        others = (
            combined("!=", inquiry("size", holder, Literal(n, INTEGER)), it)
            for n, it in enumerate(extents, 1)
        )
        steps += reallocated(holder, [(ONE, it) for it in extents], combined("||", *others), node.span)
    return caller.spliced((node,), (*steps, Evaluate(new, node.span.anchor)))


def _section(node: Loop, target: Reference) -> Reference:
    """The target as the text has it, and not one element of it."""
    loops = (it.bounds for it in walk((replace(node, control=()),)) if isinstance(it, Loop) and it.bounds)
    ranges = {it.index.key: Operation(":", (it.first, it.limit, it.step), INTEGER) for it in loops}
    path: list[Step] = []
    for step in target.path:
        if isinstance(step, Index) and is_swept(step.value):
            if not (isinstance(step.value, Reference) and step.value.variable.key in ranges):
                raise RefusalError(f"{target.variable.name} has a vector subscript")
            path.append(replace(step, value=ranges[step.value.variable.key]))
        else:
            path.append(step)
    return replace(target, path=tuple(path), span=None)


def _shape_at(callee: RoutineView, call: Call, result: Variable, where: str) -> Shape:
    """That of the result, in the caller's terms."""
    refusal = RefusalError(f"{where} may allocate its target, with a shape that the caller cannot work out")
    actuals = actual_arguments(callee.routine.arguments, call) or {}
    declared = [(low, high) for low, high in result.shape if low and high]
    if not declared and may_be_reallocated(callee, result):
        raise refusal

    def passed(part: Expression) -> Expression:
        match part:
            case Call("size", (Operation("address", (Reference() as array,)), *rest), keywords=()):
                actual = actuals.get(array.variable.key)
                is_assumed = array.variable.shape and not array.variable.shape[0][1] and len(array.path) == 1
                if not (is_assumed and isinstance(actual, Reference)):
                    raise refusal
                return replace(part, span=None, arguments=(inquired(actual), *map(passed, rest)))
            case Reference(variable, ()) if (
                variable.key in actuals and variable.key not in callee.flow.changed
            ):
                if any(isinstance(it, Call) and not it.intrinsic for it in parts(actuals[variable.key])):
                    raise refusal
                return actuals[variable.key]
            case Literal() if numeral(part) is not None:
                return replace(part, span=None)
            case Operation("+" | "-" | "*" | "/", operands):
                return replace(part, span=None, operands=tuple(map(passed, operands)))
        raise refusal

    return [
        (passed(low), passed(high))
        for low, high in declared or allocated_shape(allocations(callee, result)[0], result)
    ]
