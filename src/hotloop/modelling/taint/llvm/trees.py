"""From the runtime's tree of one process to the tree of the user's routines and loops."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hotloop.modelling.taint.llvm.program import CompiledProgram
from hotloop.modelling.taint.llvm.reports import (
    CompiledFunction,
    Report,
    ReportedCallee,
    RuntimeNode,
    TreeNodeKind,
)
from hotloop.modelling.taint.observation import LoopSite, MessageSite, Node, ObservedRoutine
from hotloop.results.modelling.taint import simplest

_NOTHING = RuntimeNode()


class Trees:
    def __init__(self, program: CompiledProgram) -> None:
        self._program = program
        self._nodes: dict[int, RuntimeNode] = {}
        self._open: dict[int, set[frozenset[str]]] = {}
        """The blocks on the way here, each with the labels of the mutual recursions that pass through it."""
        self.branches: dict[tuple[CompiledFunction, int], frozenset[str]] = defaultdict(frozenset)
        """The parameters of each branch that ran, by function and site number."""
        self.deciding: set[str] = set()
        """The parameters of all loops and MPI calls."""

    def roots(self, report: Report) -> list[Node]:
        self._nodes = report.nodes
        return list(self._calls(self._nodes.get(0, _NOTHING).callees, None))

    def _calls(self, callees: Iterable[ReportedCallee], caller: ObservedRoutine | None) -> Iterator[Node]:
        for callee in callees:
            if callee.block not in self._open:
                yield from self._call(callee, caller)
            elif callee.kind is TreeNodeKind.RECURSIVE:
                blocks = list(self._open)
                for block in blocks[blocks.index(callee.block) + 1 :]:
                    self._open[block].update(self._nodes.get(callee.block, _NOTHING).labels)

    def _call(self, callee: ReportedCallee, caller: ObservedRoutine | None) -> list[Node]:
        routine = self._program.routines.get(callee.function)
        inside: dict[int, list[int]] = defaultdict(list)
        for number, site in callee.function.sites.items():
            inside[site.parent].append(number)
        self._open[callee.block] = set()
        body = list(self._sites(callee, inside, 0, owner := routine or caller))
        cycles, watched = self._open.pop(callee.block), self._nodes.get(callee.block, _NOTHING)
        if owner and watched.trips:
            recursion = LoopSite(owner, owner.file, owner.line, recursion=True, library=not routine)
            body = [self._node(recursion, watched, body)]
        if owner and cycles:
            body = [
                Node(LoopSite(owner, owner.file, owner.line, library=True), simplest(cycles), children=body)
            ]
        return [Node(routine, (), watched.entries + watched.trips, 0, body)] if routine else body

    def _node(self, site: LoopSite | MessageSite, watched: RuntimeNode, children: list[Node]) -> Node:
        self.deciding.update(*watched.labels)
        return Node(site, simplest(watched.labels), watched.entries, watched.trips, children)

    def _sites(
        self,
        callee: ReportedCallee,
        inside: dict[int, list[int]],
        parent: int,
        routine: ObservedRoutine | None,
    ) -> Iterator[Node]:
        function = callee.function
        for number in inside.get(parent, ()):
            site, watched = function.sites[number], self._nodes.get(callee.block + number, _NOTHING)
            if site.kind == "branch":
                self.branches[function, number] = self.branches[function, number].union(*watched.labels)
            elif site.kind == "call":
                yield from self._calls(watched.callees, routine)
            elif site.kind == "message":
                place = self._program.place(function, site)
                if watched.entries and place:
                    yield self._node(MessageSite(*place, site.line, site.callee), watched, [])
                elif watched.entries and routine:
                    yield self._node(
                        MessageSite(routine, routine.file, routine.line, site.callee), watched, []
                    )
            else:
                body = list(self._sites(callee, inside, number, routine))
                loop = self._program.loop(function, number)
                if not loop and routine and watched.labels:
                    loop = LoopSite(routine, routine.file, routine.line, library=True)
                yield from [self._node(loop, watched, body)] if loop and (watched.entries or body) else body
