"""The value of an `#if` condition."""

import operator
import re
from collections.abc import Callable

from hotloop.source.frontends.fortran.lexical.macros import Macros, expand

_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_TOKEN = re.compile(r"\w+|&&|\|\||[<>=!]=|<<|>>|\S")
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << min(right, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "/": lambda left, right: int(left / right),
        "%": lambda left, right: left - right * int(left / right),
    },
)
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}


def evaluate(condition: str, macros: Macros) -> bool | None:
    """None if it cannot be read, or if it asks about a macro that the compiler may define by itself."""

    def defined(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return "1" if name in macros else name if _reserved(name) else "0"

    # `expand` takes an exclamation mark for the start of a Fortran comment.
    condition = re.sub(r"!(?!=)", "\0", _DEFINED.sub(defined, condition))
    tokens = _TOKEN.findall(expand(condition, macros)[0].replace("\0", "!"))[::-1]
    try:
        value = _binary(tokens, 0)
    except (ValueError, IndexError, ArithmeticError):
        return None
    return None if tokens else bool(value)


def _reserved(name: str) -> bool:
    return name.startswith("__")


def _binary(tokens: list[str], level: int) -> int:
    if level == len(_LEVELS):
        return _operand(tokens)
    value = _binary(tokens, level + 1)
    while tokens and tokens[-1] in _LEVELS[level]:
        value = _LEVELS[level][tokens.pop()](value, _binary(tokens, level + 1))
    return value


def _operand(tokens: list[str]) -> int:
    token = tokens.pop()
    if token in _UNARY:
        return _UNARY[token](_operand(tokens))
    if token == "(":
        value = _binary(tokens, 0)
        if tokens.pop() != ")":
            raise ValueError(token)
        return value
    if token.isidentifier() and not _reserved(token):
        return 0
    return int(token.rstrip("uUlL"), 0)
