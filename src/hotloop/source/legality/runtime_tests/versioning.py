"""Puts new code under the tests of what it assumes, and keeps the old code for when one fails."""

from collections.abc import Sequence
from itertools import groupby

from hotloop.source.ir.editing import copied, read_of
from hotloop.source.ir.expressions import Expression, Literal, Storage, Variable
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Loop, Node
from hotloop.source.ir.ranges import INT, TRUTH, combined, identity
from hotloop.source.legality.runtime_tests.guards import Test
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Assumption, Entered, listed, sentences

Nodes = tuple[Node, ...]


def versioned(
    site: Site, tests: Sequence[Test], assumptions: Sequence[Assumption], new: Nodes, old: Nodes
) -> Nodes:
    anchor = site.node.span.anchor
    distinct = sorted(
        {(identity(it.condition), it.loops): it for it in tests}.values(), key=lambda it: it.stage
    )
    # A loop that is empty does nothing, unless it ends in a barrier that other work relies on.
    shared = site.worksharing if isinstance(site.node, Loop) else None
    is_empty = (not shared or "parallel" in shared.words) and all(
        isinstance(it, Entered) and it.header == getattr(site.node, "header", None) for it in assumptions
    )
    otherwise = () if is_empty else (Arm(None, copied(old)),)
    comment = "" if is_empty else f"The faster version needs that {listed(sentences(assumptions))}."

    def choice(condition: Expression) -> Branch:
        return Branch((Arm(condition, new), *otherwise), anchor, comment=comment)

    # Fortran may evaluate both sides of `.and.`, so there each stage is a statement.
    stages = groupby((it for it in distinct if not it.loops), lambda it: it.stage * site.flow.fortran)
    conditions = [combined("&&", *(it.condition for it in own)) for _, own in stages]
    looped = [it for it in distinct if it.loops]
    if len(conditions) == 1 and not looped:
        return (choice(conditions[0]),)
    name = site.fresh("safe")
    flag = read_of(
        Variable(name, f"{name}#guard", TRUTH if site.flow.fortran else INT, Storage.LOCAL, escapes=False)
    )
    steps: list[Node] = [Declare(flag.variable, conditions[0] if conditions else Literal(1, INT), anchor)]
    steps += (Branch((Arm(flag, (Assign(flag, it, anchor),)),), anchor) for it in conditions[1:])
    for test in looped:
        inner: Node = Assign(flag, test.condition, anchor, "&")
        for bounds in reversed(test.loops):
            inner = Loop(bounds, (inner,), anchor, anchor)
        steps.append(Branch((Arm(flag, (inner,)),), anchor))
    return (Block((*steps, choice(flag)), anchor),)
