"""Expressions as text. One with an origin is that text, with its changed parts put in."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.emit.edits import Edit, apply_edits, edit
from hotloop.source.emit.origins import Origins
from hotloop.source.emit.style import BINDINGS, Binding
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Call, Expression, Index, Literal, Opaque, Operation, Reference, Span
from hotloop.source.refusal import RefusalError

_OPENS, _CLOSES = {"(", "[", ",", "=", ";", "{", "+=", "-=", "*=", "/="}, {")", "]", ",", ";"}
_SELECTS = {".", "->", "::"}


def _parts(value: Expression) -> tuple[Expression, ...]:
    if isinstance(value, Reference):
        return tuple(step.value for step in value.path if isinstance(step, Index))
    return (
        value.operands if isinstance(value, Operation) else value.arguments if isinstance(value, Call) else ()
    )


def _head(value: Expression) -> object:
    if isinstance(value, Reference):
        return len(value.path), [getattr(step, "name", type(step)) for step in value.path]
    if isinstance(value, Literal | Opaque):
        return value.value if isinstance(value, Literal) else value.text
    return value.operator if isinstance(value, Operation) else value.name, len(_parts(value))


def _is_copy(old: Expression, new: Expression) -> bool:
    """It differs at most in its parts, or in the variable of a reference."""
    return type(old) is type(new) and old.span is new.span and _head(old) == _head(new)


class ExpressionPrinter:
    def __init__(self, origins: Origins) -> None:
        self._origins, self._style = origins, origins.style
        self.gap = " "
        """What goes around the operators of new arithmetic."""

    def operand(self, value: Expression, least: Binding = Binding.CHOICE) -> str:
        text, binding = self._printed(value)
        return text if binding >= least else f"({text})"

    def _printed(self, value: Expression) -> tuple[str, Binding]:
        style, span = self._style, value.span
        origin = next((it for it in self._origins.expressions(value) if _is_copy(it, value)), None)
        # The span of a value that is not understood may be that of its whole statement.
        if origin and span and span.editable and not (isinstance(value, Opaque) and value.effects is None):
            edits = (
                replace(it, start=it.start - span.start, end=it.end - span.start)
                for it in self.edits(origin, value, span)
            )
            text = apply_edits(style.source.text[span.start : span.end], edits).decode("latin-1")
            return text, self._binding(text)
        self._origins.require_repeatable(self._origins.macro_loops_with(value))
        if isinstance(value, Operation | Reference) and value.written:
            return value.written, Binding.ATOM
        if isinstance(value, Operation) and value.implicit:
            return self._printed(value.operands[0])
        if isinstance(value, Operation):
            return style.operation(value, self.operand, self.gap)
        if isinstance(value, Reference):
            return style.reference(value, self.operand, self.gap)
        if isinstance(value, Call):
            keywords = [""] * (len(value.arguments) - len(value.keywords)) + [
                f"{it}=" for it in value.keywords
            ]
            arguments = f",{self.gap}".join(
                a + self.operand(b) for a, b in zip(keywords, value.arguments, strict=True)
            )
            if value.intrinsic and not span:
                style.require_intrinsic(value.name)
            return f"{value.written or style.cased(value.name)}({arguments})", Binding.ATOM
        if isinstance(value, Opaque) and value.implied_do and not span:
            items, (index, *bounds) = (list(map(self.operand, it)) for it in value.implied_do)
            control = f"{index}{self.gap}={self.gap}{f',{self.gap}'.join(bounds)}"
            return f"({', '.join([*items, control])})", Binding.ATOM
        if isinstance(value, Opaque):
            raise RefusalError(f"`{value.text}` cannot be written in another place")
        if value.hidden:
            raise RefusalError(f"the patch would name {value.name}, which is only a part of a macro's value")
        if value.form:
            return self._printed(value.form)
        text = style.cased(value.name) or value.written or style.literal(value)
        return text, self._binding(text)

    def _binding(self, text: str) -> Binding:
        """That of the loosest operator outside all brackets."""
        loosest, depth, before = Binding.ATOM, 0, ""
        for token in (it.text.lower() for it in self._style.lexed(text)):
            selects = token == "%" if self._style.fortran else token in _SELECTS
            if not depth and token not in "([" and not selects:
                if not (token[0].isalnum() or token[0] in "_$'\"" or token[1:2].isdigit()):
                    loosest = min(loosest, BINDINGS.get(token, Binding.CHOICE))
                elif before == ")":
                    loosest = min(loosest, Binding.UNARY)
            depth += (token in "([") - (token in ")]")
            before = token
        return loosest

    def edits(self, old: Expression, new: Expression, within: Span) -> Iterator[Edit]:
        """What turns the text of `old` into that of `new`. `within` is the nearest text around it."""
        if old is new:
            return
        own = old.span if old.span and old.span in within else None
        if _is_copy(old, new):
            if (
                isinstance(old, Reference)
                and isinstance(new, Reference)
                and old.variable.name != new.variable.name
            ):
                name = self._style.spelled(new.variable.name)
                yield from self._at_tokens(
                    [old.variable.name], name, own or within, only_first=bool(own and own.editable)
                )
            for a, b in zip(_parts(old), _parts(new), strict=True):
                if self._becomes_a_variable(old, a, b) and a.span and a.span.editable:
                    self._style.require_editable(a.span.start, a.span.end)
                    yield edit(a.span.start, a.span.end, f"({self.operand(b)})")
                else:
                    yield from self.edits(a, b, own or within)
        elif own and own.editable:
            self._style.require_editable(own.start, own.end)
            yield edit(own.start, own.end, self._in_context(new, own, old))
        elif own:
            spelled = [it.text for it in self._style.lexed(self.operand(old))]
            yield from self._at_tokens(spelled, self.operand(new, Binding.ATOM), own, only_first=False)
        else:
            raise RefusalError(self._hidden(old, within))

    def _becomes_a_variable(self, call: Expression, old: Expression, new: Expression) -> bool:
        """A Fortran procedure may change its argument. In parentheses, that is still a copy."""
        is_passed = (
            self._style.fortran and isinstance(call, Call) and not (call.intrinsic or "<" in call.name)
        )
        return is_passed and isinstance(old, Operation | Call) and isinstance(new, Reference)

    def _in_context(self, value: Expression, span: Span, old: Expression) -> str:
        style = self._style
        before, after = style.before(span.start), style.after(span.end)
        ends = after.text in _CLOSES or (
            style.fortran and "\n" in style.text[span.end : after.start].partition("&")[0] and not style.fixed
        )
        loose = (before.text in _OPENS and ends) or (after.text.endswith("=") and after.text in _OPENS)
        # What binds as tightly as a quotient or a power did needs no parentheses in its place.
        is_tight = isinstance(old, Operation) and old.operator in ("/", "**")
        least = self._binding(style.text_of(span)) if is_tight else Binding.ATOM
        return self.operand(value, Binding.CHOICE if loose else max(least, Binding.PRODUCT))

    def _at_tokens(self, old: list[str], new: str, span: Span, only_first: bool) -> list[Edit]:
        """Wherever this text spells these tokens, as the arguments of a macro do."""
        style = self._style
        style.require_editable(span.start, span.end)
        tokens = style.between(span.start, span.end)
        words, wanted = [style.folded(it.text) for it in tokens], list(map(style.folded, old))
        selects = {"%"} if style.fortran else _SELECTS
        found = [
            edit(tokens[at].start, tokens[at + len(old) - 1].end, new)
            for at in range(0 if only_first else len(tokens) > 1 and words[1] == "(", len(tokens))
            if words[at : at + len(old)] == wanted and not (at and words[at - 1] in selects)
        ]
        if not found or any(style.macro_names(it, old[0]) for it in {token.text for token in tokens}):
            raise RefusalError(f"a macro or another name hides a use of {''.join(old)} at line {span.line}")
        return found[:1] if only_first else found

    @staticmethod
    def _hidden(old: Expression, within: Span) -> str:
        name = next((it.variable.name for it in descendants(old) if isinstance(it, Reference)), "a value")
        return (
            f"line {within.line} uses {name} through a call or another name, and its text does not show that"
        )
