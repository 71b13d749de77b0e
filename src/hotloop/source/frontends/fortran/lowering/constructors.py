"""Quicker constructors for the model's commonest nodes, of which a survey makes millions.

A frozen dataclass sets each field through a call of `object.__setattr__`, which took a sixth of a survey's
time. These fill a twin that is not frozen and then hand it over to the real class.
"""

from dataclasses import MISSING, field, fields, make_dataclass
from typing import Any, TypeVar, cast

from hotloop.source.ir import expressions, loops

Node = TypeVar("Node")


def _quick(frozen: type[Node]) -> type[Node]:
    def hand_over(twin: Any) -> None:
        twin.__class__ = frozen

    copies = [
        (each.name, each.type)
        if each.default is MISSING
        else (each.name, each.type, field(default=each.default))
        for each in fields(cast(Any, frozen))
    ]
    return make_dataclass(frozen.__name__, copies, namespace={"__post_init__": hand_over}, slots=True)


new_span = _quick(expressions.Span)
new_variable = _quick(expressions.Variable)
new_reference = _quick(expressions.Reference)
new_literal = _quick(expressions.Literal)
new_operation = _quick(expressions.Operation)
new_call = _quick(expressions.Call)
new_loop = _quick(loops.Loop)
new_bounds = _quick(loops.Bounds)
new_assign = _quick(loops.Assign)
