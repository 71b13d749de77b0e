"""The deepest chain of calls to each routine. A chain never passes through a routine twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Edge = tuple[int, int, int]
"""The callee, the number of loops around the call, and which of the caller's calls it is."""

_STEPS_IN_A_CYCLE = 20_000
"""Finding the longest chain among routines that call each other takes exponential time, so it is cut off."""


@dataclass(slots=True)
class CallTreePlace:
    level: int = 0
    """Loops around the call, along the chain that has the most."""
    depth: int = 0
    recursive: bool = False
    caller: int | None = None
    call: int | None = None


def place_routines(edges: Sequence[Sequence[Edge]], mains: Sequence[bool]) -> list[CallTreePlace]:
    callers: list[list[int]] = [[] for _ in edges]
    for caller, outgoing in enumerate(edges):
        for callee in {edge[0] for edge in outgoing}:
            callers[callee].append(caller)
    roots = sorted(range(len(edges)), key=lambda number: (not mains[number], bool(callers[number])))
    order = _finishing_order(edges, roots)[::-1]
    rank = {number: position for position, number in enumerate(order)}
    places = [CallTreePlace() for _ in edges]
    deepest = [(-1, -1)] * len(edges)
    for group in _cycles(order, callers):
        group.sort(key=rank.__getitem__)
        if len(group) > 1:
            _try_chains(group, edges, places)
        members = set(group)
        for caller in group:
            place = places[caller]
            place.recursive = len(group) > 1 or caller in callers[caller]
            for callee, loops, call in edges[caller]:
                if callee in members and rank[callee] <= rank[caller]:
                    continue
                target, reach = places[callee], (place.level + loops, place.depth + 1)
                if reach > deepest[callee]:
                    deepest[callee] = reach
                    target.depth, target.caller, target.call = reach[1], caller, call
                    if callee not in members:
                        target.level = reach[0]
    return places


def _finishing_order(edges: Sequence[Sequence[Edge]], roots: Sequence[int]) -> list[int]:
    order, seen = [], [False] * len(edges)
    for root in roots:
        stack = [] if seen[root] else [(root, iter(edges[root]))]
        seen[root] = True
        while stack:
            for callee, _, _ in stack[-1][1]:
                if not seen[callee]:
                    seen[callee] = True
                    stack.append((callee, iter(edges[callee])))
                    break
            else:
                order.append(stack.pop()[0])
    return order


def _cycles(order: Sequence[int], callers: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """The groups of routines that call each other, callers first (Kosaraju). Most have one member."""
    seen = [False] * len(callers)
    for start in order:
        if not seen[start]:
            seen[start] = True
            group = [start]
            for member in group:
                for caller in callers[member]:
                    if not seen[caller]:
                        seen[caller] = True
                        group.append(caller)
            yield group


def _try_chains(group: list[int], edges: Sequence[Sequence[Edge]], places: list[CallTreePlace]) -> None:
    """Raise each member's level to that of the deepest chain inside the group."""
    inside: dict[int, dict[int, int]] = {member: {} for member in group}
    for member in group:
        for callee, loops, _ in edges[member]:
            if callee in inside:
                inside[member][callee] = max(loops, inside[member].get(callee, 0))
    waiting = [(member, places[member].level, frozenset({member})) for member in reversed(group)]
    # The chains that follow the group's order are found in one pass, however many others there are.
    later = set(group)
    for member in group:
        later.remove(member)
        for callee in later.intersection(inside[member]):
            places[callee].level = max(places[callee].level, places[member].level + inside[member][callee])
    steps = 0
    while waiting and steps < _STEPS_IN_A_CYCLE:
        member, level, chain = waiting.pop()
        places[member].level = max(places[member].level, level)
        onward = [(callee, loops) for callee, loops in inside[member].items() if callee not in chain]
        waiting += [(callee, level + loops, chain | {callee}) for callee, loops in onward]
        steps += 1 + len(onward)
