"""Writes expressions of the model as C or C++, for code that only a compiler will read."""

from __future__ import annotations

from dataclasses import dataclass, replace

from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.effects.references import address
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Span,
    Type,
)

_PREFIXES = {"neg": "-", "address": "&", "!": "!", "~": "~"}
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}


class UnspellableError(Exception):
    """No text evaluates the expression again without side effects."""


@dataclass(frozen=True)
class Speller:
    """Prefers the file's own text. What a macro or an accessor hides is spelled from the model."""

    text: bytes
    instantiated: bool
    """The text serves several instantiations, so a constant folded for one may not fit the others."""

    def place(self, place: Reference) -> str:
        """An lvalue. That of a container's size is the container."""
        if not is_pure(address(place)) or any(
            isinstance(step, Field) and step.overlaid for step in place.path[-1:]
        ):
            raise UnspellableError
        if place.path[-1:] == (Field("size()"),):
            return self._path(replace(place, path=place.path[:-1]))
        return (place.addressable and self._written(place.span)) or self._path(place)

    def value(self, value: Expression) -> str:
        if not is_pure(value):
            raise UnspellableError
        if written := self._written(value.span):
            return written
        if isinstance(value, Reference):
            return self._path(value)
        if isinstance(value, Literal) and not isinstance(value.value, str):
            if self.instantiated and abs(value.value) > 1:
                raise UnspellableError
            return f"({value.value!r})"
        if isinstance(value, Operation):
            return self._operation(value)
        if isinstance(value, Call) and value.intrinsic:
            return f"{value.name}({', '.join(map(self.value, value.arguments))})"
        raise UnspellableError

    def _written(self, span: Span | None) -> str:
        if span is None or not span.editable:
            return ""
        text = self.text[span.start : span.end]
        # On one line, so that line numbers stay.
        return (
            ""
            if b"//" in text or b"#" in text or b"\\" in text
            else f"({' '.join(text.decode('latin-1').split())})"
        )

    def _operation(self, operation: Operation) -> str:
        operator, operands = operation.operator, operation.operands
        if operator == "address" and isinstance(operands[0], Reference):
            return f"(&{self.place(operands[0])})"
        if operator == "{}":
            raise UnspellableError
        parts = [self.value(operand) for operand in operands]
        if operator == "cast":
            is_truth = operation.type.kind is Kind.LOGICAL
            return f"(!!{parts[0]})" if is_truth else f"(({_built_in(operation.type)}){parts[0]})"
        if operator == "?:":
            return "({} ? {} : {})".format(*parts)
        if len(parts) == 1 and operator in _PREFIXES:
            return f"({_PREFIXES[operator]}{parts[0]})"
        # The model leaves out conversions that keep a value, but they decide how wide the arithmetic is.
        if (
            operation.type.kind is Kind.INTEGER
            and operands[0].type.kind is Kind.INTEGER
            and operator in "+-*/%<<"
        ):
            parts[0] = f"({_built_in(operation.type)}){parts[0]}"
        return f"({f' {operator} '.join(parts)})"

    def _path(self, place: Reference) -> str:
        text = place.variable.name.encode().decode("latin-1")
        for step, following in zip(place.path, (*place.path[1:], None), strict=False):
            if isinstance(step, Follow):
                text = (
                    f"(&{text})"
                    if step.getter == "&"
                    else text + (f".{step.getter}()" if step.getter else "")
                )
                text += "" if isinstance(following, Index) else "[0]"
            elif isinstance(step, Index):
                text += f"[{self.value(step.value)}]"
            elif step.name.removesuffix("()").isidentifier():
                text += f".{step.name}"
        return text


def _built_in(type_: Type) -> str:
    if type_.kind is Kind.INTEGER and type_.size in _INTEGERS:
        return f"{'signed' if type_.signed else 'unsigned'} {_INTEGERS[type_.size]}"
    if type_.kind is Kind.REAL:
        return "float" if type_.size == 4 else "double"
    raise UnspellableError
