"""The loops of one function, from the jumps that it was seen to make."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from hotloop.lab.profiling.samples import Address

Edge = tuple[Address, Address]


@dataclass(frozen=True)
class Cycle:
    """A natural loop: its header is on every path into it."""

    header: Address
    blocks: frozenset[Address]
    entries: tuple[Edge, ...]
    repeats: tuple[Edge, ...]
    exits: tuple[Edge, ...]
    stays: tuple[Edge, ...]
    """If one block decides every exit, its jumps that remain in the loop."""

    @property
    def trips(self) -> tuple[Edge, ...]:
        """The jumps that end a trip. In a loop that tests at its end, the exit ends the last one."""
        latches = {source for source, _ in self.repeats}
        return self.repeats + tuple(edge for edge in self.exits if edge[0] in latches)


class ObservedFlow:
    def __init__(self, start: Address, edges: Collection[Edge]) -> None:
        self.successors: dict[Address, list[Address]] = defaultdict(list)
        self._predecessors: dict[Address, list[Address]] = defaultdict(list)
        for source, target in sorted(edges):
            self.successors[source].append(target)
            self._predecessors[target].append(source)
        self._order = {block: number for number, block in enumerate(self._postorder(start))}
        self._parents = self._dominators(start)
        found = (self._cycle(header) for header in self._order)
        self.cycles = sorted(filter(None, found), key=lambda cycle: (-len(cycle.blocks), cycle.header))
        """Outer loops before their inner ones."""

    def _postorder(self, start: Address) -> Iterator[Address]:
        seen, stack = {start}, [(start, iter(self.successors[start]))]
        while stack:
            block, rest = stack[-1]
            if following := next((each for each in rest if each not in seen), None):
                seen.add(following)
                stack.append((following, iter(self.successors[following])))
            else:
                yield block
                stack.pop()

    def _dominators(self, start: Address) -> dict[Address, Address]:
        """Each block's immediate dominator, by the iteration of Cooper, Harvey and Kennedy."""
        parents, changed = {start: start}, True
        while changed:
            changed = False
            for block in list(reversed(self._order))[1:]:
                common, *others = (each for each in self._predecessors[block] if each in parents)
                for other in others:
                    while common != other:
                        common, other = sorted((common, other), key=self._order.__getitem__)
                        common = parents[common]
                changed |= parents.get(block) != common
                parents[block] = common
        return parents

    def dominates(self, first: Address, block: Address) -> bool:
        while block in self._order and self._order[block] < self._order[first]:
            block = self._parents[block]
        return block == first

    def _cycle(self, header: Address) -> Cycle | None:
        latches = [block for block in self._predecessors[header] if self.dominates(header, block)]
        if not latches:
            return None
        blocks, waiting = {header}, list(latches)
        while waiting:
            if (block := waiting.pop()) not in blocks:
                blocks.add(block)
                waiting += self._predecessors[block]
        edges = [(block, target) for block in sorted(blocks) for target in self.successors[block]]
        exits = tuple(edge for edge in edges if edge[1] not in blocks)
        tests = {source for source, _ in exits}
        return Cycle(
            header,
            frozenset(blocks),
            tuple((block, header) for block in self._predecessors[header] if block not in blocks),
            tuple((latch, header) for latch in latches),
            exits,
            tuple(edge for edge in edges if tests == {edge[0]} and edge[1] in blocks),
        )

    def around(self, block: Address) -> list[Cycle]:
        """The loops that hold a block, outermost first."""
        return [cycle for cycle in self.cycles if block in cycle.blocks]

    def side(self, branch: Address, target: Address) -> set[Address]:
        """The blocks that run only after this jump."""
        others = (each for each in self._predecessors[target] if each != branch)
        if not all(self.dominates(target, each) for each in others) or self.dominates(target, branch):
            return set()
        return {block for block in self._order if self.dominates(target, block)}
