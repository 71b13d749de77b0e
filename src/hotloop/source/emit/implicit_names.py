"""gfortran takes a variable without a declaration for a BLOCK's own, if it first meets it there.

So one whose value enters or leaves a new BLOCK is named before it. Another change to the routine may put
earlier statements in a BLOCK too, and an earlier mention counts only if that change would then do the same.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import Mention, parts_of
from hotloop.source.emit.lines import is_scope
from hotloop.source.emit.origins import bodies
from hotloop.source.ir.editing import read_of, substituted
from hotloop.source.ir.expressions import Call, Expression, Literal, Reference, Storage, Variable
from hotloop.source.ir.loops import Arm, Assign, Branch, Declare, Loop, Node, Routine, SourceFile, walk
from hotloop.source.ir.ranges import TRUTH

_WHY = "gfortran keeps a variable within the BLOCK that names it first."


def with_names_introduced(source: SourceFile, routine: Routine) -> Routine:
    blocks = (
        {id(it): _undeclared((it,)) for it in _new_blocks(routine.body)} if source.language.is_fortran else {}
    )
    if not any(blocks.values()):
        return routine
    flow = Flow(source, routine)

    def introductions(node: Node) -> Iterator[Node]:
        anchor, never = node.span.anchor, Literal(".false.", TRUTH)
        needed = _would_be_lost(flow, node, blocks[id(node)]) if blocks.get(id(node)) else ()
        for number, it in enumerate(needed):
            mention = Assign(read_of(it), read_of(it), anchor)
            yield Branch((Arm(never, (mention,)),), anchor, comment=_WHY * (not number))

    def change(part: Any) -> Any:
        if isinstance(part, tuple) and any(id(it) in blocks for it in part):
            new = tuple(each for it in part for each in (*introductions(it), substituted(it, change)))
            return new if len(new) > len(part) else None
        return part if isinstance(part, Expression) else None

    return replace(routine, body=substituted(routine.body, change))


def _new_blocks(nodes: tuple[Node, ...]) -> Iterator[Node]:
    """The outermost. A new loop that declares its index is written in one."""
    for node in nodes:
        declares = (
            isinstance(node, Loop)
            and node.bounds
            and node.bounds.declares
            and not (node.implicit or node.kind)
        )
        if declares or is_scope(node):
            yield node
        else:
            yield from (it for body in bodies(node) for it in _new_blocks(body))


def _named_in(node: Node) -> Iterator[Variable]:
    """By its own text."""
    if isinstance(node, Loop) and node.bounds and not node.bounds.declares:
        yield node.bounds.index
    for part in parts_of(node):
        if isinstance(part, Mention) and not part.hidden:
            yield part.reference.variable
        elif isinstance(part, Call):
            yield from (it.variable for it in part.arguments if isinstance(it, Reference))


def _undeclared(nodes: tuple[Node, ...]) -> dict[str, Variable]:
    named = (it for node in walk(nodes) for it in _named_in(node))
    implicit = (it for it in named if it.specifier.startswith("implicit ") and it.home is None)
    found = {it.key: it for it in implicit if it.storage is not Storage.ARGUMENT}
    for node in walk(nodes) if found else ():
        if isinstance(node, Declare):
            found.pop(node.variable.key, None)
        elif isinstance(node, Loop) and node.bounds and node.bounds.declares:
            found.pop(node.bounds.index.key, None)
    return found


def _would_be_lost(flow: Flow, block: Node, variables: dict[str, Variable]) -> Iterator[Variable]:
    own, result = flow.summary(block), flow.routine.result
    around, before = {result.key} if result else set(), set[str]()
    node: Node | None = block
    while node:
        parent = flow.parent(node)
        siblings = bodies(parent) if parent else (flow.routine.body,)
        earlier = next((body[:n] for body in siblings for n, it in enumerate(body) if it is node), ())
        before.update(_undeclared(earlier))
        around.update(it.key for it in (_named_in(parent) if parent else ()))
        node = parent
    for key, variable in variables.items():
        enters = key in own.exposed
        is_known = key in around or (key in before and (enters or key not in own.killed))
        if not is_known and (enters or flow.read_after(variable, block)):
            yield variable
