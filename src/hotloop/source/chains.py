"""Statements with all that hold them, and where code may stand among nested loops."""

from collections.abc import Iterator

from hotloop.source.ir.loops import Loop, Node, children

Chain = tuple[Node, ...]
"""A statement, after all that hold it."""

_TIES_LOOPS = ("collapse", "ordered", "sizes", "tile")


def chains(nodes: tuple[Node, ...], around: Chain = ()) -> Iterator[Chain]:
    for node in nodes:
        yield (*around, node)
        yield from chains(children(node), (*around, node))


def tied_to(chain: Chain) -> int:
    """The place in the chain of the loop whose `collapse` allows no code before its last statement."""
    loops = 0
    for number in range(len(chain) - 2, -1, -1) if isinstance(chain[-1], Loop) else ():
        node = chain[number]
        if isinstance(node, Loop):
            loops += 1
            if loops < _tied_loops(node):
                return number
    return len(chain) - 1


def _tied_loops(loop: Loop) -> int:
    depth = 1
    for clause in (clause for directive in loop.directives for clause in directive.clauses):
        if clause.name in _TIES_LOOPS and clause.argument:
            listed = clause.argument.count(",") + 1
            is_count = clause.name in ("collapse", "ordered")
            depth = max(
                depth, (int(clause.argument) if clause.argument.isdigit() else 9) if is_count else listed
            )
    return depth
