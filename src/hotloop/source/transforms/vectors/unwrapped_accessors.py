"""Gives an accessor that wraps its indices by `%` a twin that does not, for the calls that need no wrapping."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from hotloop.source.analysis.callees import printed
from hotloop.source.analysis.effects.references import with_subscripts
from hotloop.source.analysis.effects.trees import with_expressions
from hotloop.source.emit.edits import Edit, apply_edits, edit
from hotloop.source.emit.files import routine_edits
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Call, Expression, Field, Index, Kind, Operation, Reference
from hotloop.source.ir.loops import Jump, Routine
from hotloop.source.ir.ranges import Linear, Term, identity
from hotloop.source.legality.sites import RoutineView
from hotloop.source.refusal import RefusalError

Check = Callable[[Expression, Expression], None]
"""Is given each dividend and its divisor, and raises `RefusalError` unless the remainder is the dividend."""
_ACCESS = re.compile(r"\b(?:(public|private|protected)\s*:|(class|struct)\s+\w+[^;{}()<>]*\{)")


def parts_in(value: Expression) -> tuple[Expression, ...]:
    if isinstance(value, Reference):
        return tuple(it.value for it in value.path if isinstance(it, Index))
    return (
        value.operands if isinstance(value, Operation) else value.arguments if isinstance(value, Call) else ()
    )


def with_parts(value: Expression, parts: Sequence[Expression]) -> Expression:
    """The very same value, if they are its own."""
    if all(a is b for a, b in zip(parts, parts_in(value), strict=True)):
        return value
    if isinstance(value, Reference):
        given = iter(parts)
        return with_subscripts(value, lambda _: next(given))
    return replace(value, **{"operands" if isinstance(value, Operation) else "arguments": tuple(parts)})  # type: ignore[arg-type]


def _is_remainder(value: Expression) -> bool:
    return isinstance(value, Operation) and value.operator == "%"


def hides_a_remainder(value: Expression) -> bool:
    return any(it.span is None and (_is_remainder(it) or hides_a_remainder(it)) for it in parts_in(value))


def is_nameable(value: Expression) -> bool:
    """It reads no member that may be private."""
    members = (it for it in descendants(value) if isinstance(it, Reference) and not (it.span or it.written))
    return all(
        it.variable.name == "this" or not any(isinstance(own, Field) for own in it.path) for it in members
    )


def widened(value: Expression, like: Expression) -> Expression:
    """With the size of the integer that it stands for, so that arithmetic on it overflows no sooner."""
    leaves = (it for it in descendants(value) if isinstance(it, Reference) and it.type.kind is Kind.INTEGER)
    size = max((it.type.size or 0 for it in leaves), default=value.type.size or 0)
    is_narrow = like.type.kind is Kind.INTEGER and size < (like.type.size or 0)
    return Operation("cast", (value,), like.type) if is_narrow else value


def _dropped(value: Expression, check: Check, is_root: bool = False) -> Expression:
    """Without the remainders that an accessor takes. Its arguments stay as they are."""
    if value.span and not is_root:
        return value
    return _dividend(with_parts(value, [_dropped(it, check) for it in parts_in(value)]), check)


def _dividend(value: Expression, check: Check) -> Expression:
    """`i` for both `i % n` and `(i + n) % n`."""
    if not _is_remainder(value):
        return value
    dividend, divisor = parts_in(value)
    is_sum = isinstance(dividend, Operation) and dividend.operator == "+"
    if is_sum and identity(parts_in(dividend)[1]) == identity(divisor):
        dividend = parts_in(dividend)[0]
    check(dividend, divisor)
    return dividend


class Twins:
    def __init__(self, view: RoutineView) -> None:
        self._view = view
        self._edits: dict[str, list[tuple[str, Edit]]] = {}

    def added_to(self, view: RoutineView, used: object) -> RoutineView:
        """With the twins that these statements call."""
        for part in descendants(used):
            for file, own in self._edits.get(getattr(part, "written", ""), ()):
                view = view.with_edit(own, file)
        return view

    def call(self, value: Expression, check: Check) -> Expression:
        """The twin's call, for that of an accessor. Raises `RefusalError`."""
        new, edits = self._call(self._view, value, check)
        self._edits[getattr(new, "written", "")] = edits
        return new

    def _call(
        self, view: RoutineView, value: Expression, check: Check
    ) -> tuple[Expression, list[tuple[str, Edit]]]:
        assert value.span
        style, new = view.origins.style, _dropped(value, check, is_root=True)
        tokens = style.between(value.span.start, value.span.end)
        depth, at = 0, len(tokens)
        while at and (at == len(tokens) or depth):
            at -= 1
            depth += (tokens[at].text == ")") - (tokens[at].text == "(")
        if (
            not at
            or tokens[at].text != "("
            or not isinstance(new, Reference | Operation)
            or tokens[0].text == "("
        ):
            raise RefusalError("it is no call of an accessor")
        called = tokens[at - 1]
        is_named = bool(self._accessors(called.text))
        name = called.text if is_named else "operator()"
        accessors = self._accessors(name)
        if not accessors:
            raise RefusalError("the accessor's source was not read")
        twin = f"{name}_unwrapped" if is_named else "unwrapped"
        if twin in view.program.words:
            raise RefusalError(f"the name {twin} is taken")
        holder = style.text[value.span.start : called.start if is_named else called.end] + "." * (
            not is_named
        )
        text = holder + twin + style.text[tokens[at].start : value.span.end]
        edits = [it for own in accessors for it in self._twin(own, name, twin)]
        return replace(new, span=None, written=text), edits

    def _accessors(self, name: str) -> list[RoutineView]:
        def wraps(routine: Routine) -> bool:
            is_it = routine.name.rpartition("::")[2] == name
            return is_it and any(
                isinstance(it, Operation) and _is_remainder(it) for it in descendants(routine.body)
            )

        return list({(it.source.file, it.routine.span): it for it in self._view.routines(wraps)}.values())

    def _twin(self, view: RoutineView, name: str, twin: str) -> list[tuple[str, Edit]]:
        """Its text follows the accessor's, and so do the twins of those that it calls."""
        edits: list[tuple[str, Edit]] = []

        def unwrapped(value: Expression) -> Expression:
            if value.span and not _is_remainder(value) and hides_a_remainder(value):
                new, own = self._call(view, value, lambda *_: None)
                edits.extend(own)
                return new
            new = _dividend(with_parts(value, [unwrapped(it) for it in parts_in(value)]), lambda *_: None)
            return widened(new, value) if _is_remainder(value) else new

        routine, style = view.routine, view.origins.style
        span, words = routine.span, style.between(routine.span.start, routine.span.end)
        at = next((n for n, it in enumerate(words) if it.text == name.removesuffix("()")), 0)
        if not at or words[at - 1].text == "::" or routine.doubt or style.before(span.start).text == ">":
            raise RefusalError(f"{name} is not defined where it is declared, or is a template")
        is_late = view.source.file == self._view.source.file and span.start > self._view.routine.span.start
        if is_late and not routine.this:
            raise RefusalError(f"{name} is defined after its use")
        changes = routine_edits(
            view.origins, replace(routine, body=with_expressions(routine.body, unwrapped))
        )
        changes.append(edit(words[at].start, words[at + 2 * name.endswith(")")].end, twin))
        moved = (replace(it, start=it.start - span.start, end=it.end - span.start) for it in changes)
        text = apply_edits(view.source.text[span.start : span.end], moved).decode("latin-1")
        indent, end = style.indent_at(span.start), style.past_comments(span.end)
        lines = ["", *style.comment(f"As {name}, for indices that need no wrapping.", indent), indent + text]
        return [*edits, (view.source.file, edit(end, end, style.newline.join(lines)))]

    def nameable(self, value: Linear) -> Linear:
        """With the call of a public getter for each member that may be private."""
        return Linear(
            tuple((Term(it.key, self._by_getter(it.value)), n) for it, n in value.terms), value.constant
        )

    def _by_getter(self, value: Expression) -> Expression:
        if is_nameable(value):
            return value
        members = [it for it in getattr(value, "path", ()) if isinstance(it, Field)]
        if not isinstance(value, Reference) or len(members) != 1 or value.path[-1] is not members[0]:
            raise RefusalError("the period cannot be named here")
        member, text = members[0], printed(value, self._view.origins)
        for view in self._view.routines(lambda it: _returns(it, member)):
            if _is_public(view.origins.style.text[: view.routine.span.start]):
                getter = view.routine.name.rpartition("::")[2]
                return replace(value, written=f"{text.removesuffix(member.name)}{getter}()")
        path, line = member.home or ("", 0)
        for file, data in self._view.program.files.items():
            if path.endswith(file) and _is_public(
                "\n".join(data.decode("latin-1").split("\n")[:line]).rpartition(member.name)[0]
            ):
                return value
        raise RefusalError(f"{member.name} is private, and no public function returns it")


def _returns(routine: Routine, member: Field) -> bool:
    match routine.body:
        case (Jump(value=Reference(path=(_, Field() as own))),) if routine.this and not routine.arguments:
            return own == member and own.home == member.home and not routine.doubt
    return False


def _is_public(before: str) -> bool:
    """By the last label or class heading in the text before it."""
    return any(word in ("public", "struct") for found in _ACCESS.findall(before)[-1:] for word in found)
