"""Conditions on knobs and parameters, evaluated by walking their syntax tree."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from hotloop.errors import InputError

_LONGEST = 1000
_MOST_BITS = 4096
_TRUTHS = {"true": True, "false": False}


def _power(base: float, exponent: float) -> Any:
    if isinstance(base, int) and abs(exponent) * (abs(base) - 1).bit_length() > _MOST_BITS:
        raise OverflowError
    return base**exponent


_ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_STRUCTURE = (ast.BoolOp, ast.And, ast.Or, ast.Not, ast.UnaryOp, ast.BinOp, ast.Compare, ast.Name, ast.Load)


def typed(text: str) -> float | str:
    """A value as a constraint sees it: a number if it reads as one (`010` is ten), otherwise text."""
    if re.fullmatch(r"[-+]?\d{1,100}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?", text):
        return float(text.lower().replace("d", "e"))
    return _TRUTHS.get(text.lower(), text)


@cache
def _tree(text: str) -> ast.expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(" ".join(text.split()), mode="eval").body


def _value(node: ast.expr, values: Mapping[str, str]) -> Any:
    match node:
        case ast.Constant(value=constant):
            return typed(constant) if isinstance(constant, str) else constant
        case ast.Name(id=name):
            return typed(values.get(name, name))
        case ast.BoolOp(op=op, values=terms):
            return (all if isinstance(op, ast.And) else any)(_value(term, values) for term in terms)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _value(operand, values)
        case ast.UnaryOp(op=op, operand=operand):
            return _ARITHMETIC[type(op)](_value(operand, values))
        case ast.BinOp(op=op, left=left, right=right):
            sides = _value(left, values), _value(right, values)
            if any(isinstance(side, str) for side in sides):
                raise TypeError
            return _ARITHMETIC[type(op)](*sides)
        case ast.Compare(left=left, ops=ops, comparators=rest):
            pairs = pairwise(_value(term, values) for term in (left, *rest))
            return all(_COMPARISONS[type(op)](*pair) for op, pair in zip(ops, pairs, strict=True))
    raise TypeError


@dataclass(frozen=True)
class Constraint:
    text: str
    place: str = field(default="constraints", compare=False, repr=False)

    def holds(self, values: Mapping[str, str]) -> bool:
        """A setting that divides by zero or overflows does not meet the constraint."""
        try:
            return bool(_value(_tree(self.text), values))
        except ArithmeticError:
            return False
        except TypeError:
            used = {node.id for node in ast.walk(_tree(self.text)) if isinstance(node, ast.Name)}
            setting = ", ".join(f"{name}={values[name]}" for name in sorted(used & values.keys()))
            raise InputError(
                f"{self.place}: '{self.text}' uses text as a number with {setting or 'any setting'}. "
                "Text can only be compared, as in MODE == 'fast'."
            ) from None


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float | str)
    return isinstance(node, _STRUCTURE) or type(node) in _ARITHMETIC or type(node) in _COMPARISONS


def _depth(node: ast.AST, limit: int) -> int:
    return 1 + max((_depth(child, limit - 1) for child in ast.iter_child_nodes(node) if limit), default=0)


def parse_constraint(text: str, names: Collection[str], place: str) -> Constraint:
    advice = "A constraint has names, numbers, 'text', + - * / // % **, comparisons, and, or, not."
    if len(text) > _LONGEST:
        raise InputError(f"{place}: this constraint is longer than {_LONGEST} characters. Split it.")
    try:
        tree = _tree(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{place}: cannot read the constraint '{text}'. {advice}") from None
    if _depth(tree, 60) > 60:
        raise InputError(f"{place}: this constraint is nested too deeply. Split it.")
    if not all(map(_is_allowed, ast.walk(tree))):
        raise InputError(f"{place}: '{text}' is not allowed as a constraint. {advice}")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id not in names and node.id.lower() not in _TRUTHS:
            raise InputError(
                f"{place}: '{node.id}' is not a knob or a parameter (declared: {', '.join(names) or 'none'}). "
                "Put quotes around a value that is text."
            )
    return Constraint(text, place)
