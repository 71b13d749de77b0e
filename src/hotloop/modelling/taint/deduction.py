"""From what a method saw to the result: nested loops multiply, and loops that follow each other add."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from hotloop.lab.profiling.names import is_outlined
from hotloop.modelling.taint.function_names import function_names
from hotloop.modelling.taint.observation import (
    LoopSite,
    MessageSite,
    Node,
    ObservedBranch,
    ObservedRoutine,
    TaintObservation,
    walk,
)
from hotloop.project.model import Project
from hotloop.results.modelling.taint import (
    Message,
    Parameter,
    Taint,
    TaintedBranch,
    TaintedFunction,
    TaintedLoop,
    Terms,
    names_in,
    product,
    simplest,
)

_WORTH_MODELLING = 0.05
"""The loop trips that a parameter must govern, over those of the one that governs most."""

_LoopKey = tuple[str, int, int, str, bool]


@dataclass
class _Tally:
    """All the contexts of one function, loop or MPI call."""

    terms: set[tuple[str, ...]] = field(default_factory=set)
    own: set[tuple[str, ...]] = field(default_factory=set)
    around: set[tuple[str, ...]] = field(default_factory=set)
    total: set[tuple[str, ...]] = field(default_factory=set)
    total_own: set[tuple[str, ...]] = field(default_factory=set)
    entries: int = 0
    trips: int = 0
    under: int = 0
    callees: set[str] = field(default_factory=set)
    inside: _LoopKey | None = None
    outermost: bool = True


@dataclass(frozen=True)
class _Context:
    around: Terms = ()
    function: str | None = None
    loops: tuple[_LoopKey, ...] = ()
    """Those open in the function."""
    in_loop: bool = False


@dataclass(frozen=True)
class _Work:
    terms: Terms
    own: Terms
    trips: int


def _routine(site: ObservedRoutine | LoopSite | MessageSite) -> ObservedRoutine:
    return site if isinstance(site, ObservedRoutine) else site.routine


class _Deduction:
    def __init__(self, project: Project, seen: TaintObservation) -> None:
        self._seen = seen
        self._shown = cache(project.from_folder)
        sites = {node.site for node in walk(seen.roots)}
        sites.update(seen.routines, seen.loops)
        for fork in seen.forks:
            sites.update([fork.routine], *fork.sides)
        self._names = function_names({_routine(site) for site in sites}, self._shown)
        self._sites = {
            self._key(site): site for site in sites if isinstance(site, LoopSite) and not site.library
        }
        self._functions: dict[str, _Tally] = defaultdict(_Tally)
        self._loops: dict[_LoopKey, _Tally] = defaultdict(_Tally)
        self._messages: dict[tuple[str, int, str, str], set[str]] = defaultdict(set)
        self._governed: Counter[str] = Counter()
        self._whole = self._sum(seen.roots, _Context())

    def _key(self, site: LoopSite) -> _LoopKey:
        return self._shown(site.file), site.line, site.column, self._names[site.routine], site.recursion

    def _sum(self, nodes: Iterable[Node], context: _Context) -> _Work:
        parts = [self._visit(node, context) for node in nodes]
        return _Work(
            simplest(term for part in parts for term in part.terms),
            simplest(term for part in parts for term in part.own),
            sum(part.trips for part in parts),
        )

    def _visit(self, node: Node, context: _Context) -> _Work:
        site = node.site
        if isinstance(site, LoopSite) and site.library:
            body = self._sum(node.children, replace(context, around=product(context.around, node.terms)))
            return self._repeated(node, body, context)
        if isinstance(site, LoopSite):
            return self._visit_loop(node, self._key(site), context)
        if isinstance(site, MessageSite):
            key = (self._shown(site.file), site.line, self._names[site.routine], site.name)
            self._messages[key].update(names_in(node.terms))
            return _Work(node.terms, node.terms, 0)
        if is_outlined(site.symbol) and context.function == self._names[site]:
            return self._sum(node.children, context)
        return self._visit_call(node, self._names[site], context)

    def _visit_call(self, node: Node, name: str, context: _Context) -> _Work:
        work = self._sum(node.children, replace(context, function=name, loops=()))
        tally = self._functions[name]
        tally.terms.update(work.terms)
        tally.own.update(work.own)
        tally.around.update(context.around)
        tally.total.update(product(context.around, work.terms))
        tally.total_own.update(product(context.around, work.own))
        tally.entries += node.entries
        if context.function:
            self._functions[context.function].callees.add(name)
        for key in context.loops:
            self._loops[key].callees.add(name)
        return _Work(work.terms, (), work.trips)

    def _visit_loop(self, node: Node, key: _LoopKey, context: _Context) -> _Work:
        within = _Context(product(context.around, node.terms), context.function, (*context.loops, key), True)
        body = self._sum(node.children, within)
        tally = self._loops[key]
        tally.terms.update(node.terms)
        tally.around.update(context.around)
        tally.entries += node.entries
        tally.trips += node.trips
        tally.under += 0 if key in context.loops else node.trips + body.trips
        tally.outermost &= not context.in_loop
        tally.inside = next((outer for outer in reversed(context.loops) if outer != key), tally.inside)
        return self._repeated(node, body, context)

    def _repeated(self, node: Node, body: _Work, context: _Context) -> _Work:
        trips = node.trips + body.trips
        for name in set(names_in(node.terms)).difference(names_in(context.around)):
            self._governed[name] += trips
        return _Work(product(node.terms, body.terms), product(node.terms, body.own), trips)

    def _share(self, trips: int) -> float:
        return round(trips / max(self._whole.trips, 1), 4)

    def loops(self) -> tuple[TaintedLoop, ...]:
        positions = {key: position for position, key in enumerate(sorted(self._sites))}
        loops, is_blind = [], bool(self._seen.lost - self._seen.unpassed)
        for key in positions:
            (file, line, _, function, recursion), static = key, self._sites[key].static
            loop = TaintedLoop(file, line, function, () if static else None, recursion, static)
            if tally := self._loops.get(key):
                loop = replace(
                    loop,
                    parameters=names_in(tuple(tally.terms)),
                    inside=positions[tally.inside] if tally.inside else None,
                    outermost=tally.outermost,
                    entered=simplest(tally.around),
                    entries=tally.entries,
                    trips=tally.trips,
                    share=self._share(tally.under),
                    callees=tuple(sorted(tally.callees)),
                )
            # Any loop may depend on a parameter that was lost, so none is known to be constant.
            loops.append(replace(loop, parameters=None) if is_blind and not loop.parameters else loop)
        return tuple(loops)

    def messages(self) -> tuple[Message, ...]:
        return tuple(Message(*key, tuple(sorted(names))) for key, names in sorted(self._messages.items()))

    def branches(self) -> tuple[TaintedBranch, ...]:
        def label(site: ObservedRoutine | LoopSite) -> str:
            return (
                self._names[site]
                if isinstance(site, ObservedRoutine)
                else f"{self._shown(site.file)}:{site.line}"
            )

        def branch(fork: ObservedBranch) -> TaintedBranch:
            sides = tuple(tuple(dict.fromkeys(map(label, side))) for side in fork.sides)
            place = self._shown(fork.file), fork.line, self._names[fork.routine]
            return TaintedBranch(*place, tuple(sorted(fork.parameters)), sides, fork.between)

        found = dict.fromkeys(map(branch, self._seen.forks))
        return tuple(sorted(found, key=lambda each: (each.file, each.line, each.parameters)))

    def functions(
        self, loops: Iterable[TaintedLoop], branches: Iterable[TaintedBranch]
    ) -> dict[str, TaintedFunction]:
        callers: dict[str, set[str]] = defaultdict(set)
        for name, tally in self._functions.items():
            for callee in tally.callees:
                callers[callee].add(name)
        switches: dict[str, set[str]] = defaultdict(set)
        waiting = [(branch.function, set(branch.parameters)) for branch in branches]
        while waiting:
            name, parameters = waiting.pop()
            if not parameters <= switches[name]:
                switches[name] |= parameters
                waiting += [(caller, parameters) for caller in callers[name]]
        unknown = {loop.function for loop in loops if loop.parameters is None}
        routines: dict[str, list[ObservedRoutine]] = defaultdict(list)
        for routine in sorted(self._names, key=lambda each: (is_outlined(each.symbol), each.symbol)):
            routines[self._names[routine]].append(routine)

        functions = {}
        for name, group in sorted(routines.items()):
            tally = self._functions.get(name) or _Tally()
            functions[name] = TaintedFunction(
                self._shown(group[0].file),
                group[0].line,
                tuple(dict.fromkeys(each.symbol for each in group if not is_outlined(each.symbol))),
                terms=simplest(tally.terms),
                own=simplest(tally.own),
                called=simplest(tally.around),
                total=simplest(tally.total),
                total_own=simplest(tally.total_own),
                switches=tuple(sorted(switches[name])),
                calls=tally.entries if name in self._functions else None,
                unknown=name in unknown,
                callers=tuple(sorted(callers[name])),
                callees=tuple(sorted(tally.callees)),
            )
        return functions

    def result(self) -> Taint:
        seen, loops, branches, messages = self._seen, self.loops(), self.branches(), self.messages()
        functions = self.functions(loops, branches)
        choosing = {name for branch in branches for name in branch.parameters}
        communicating = {name for message in messages for name in message.parameters}
        parameters = {}
        for name, value in seen.values.items():
            in_functions = sum(name in names_in(function.own) for function in functions.values())
            in_loops = sum(name in (loop.parameters or ()) for loop in loops)
            share = self._share(self._governed[name])
            status = "relevant" if in_functions or name in choosing else "unused"
            worth = self._governed[name] > _WORTH_MODELLING * max(self._governed.values(), default=0)
            worth |= name == seen.ranks_parameter and name in communicating
            parameters[name] = Parameter(
                value, "lost" if name in seen.lost else status, in_functions, in_loops, share, worth
            )
        return Taint(
            seen.method,
            parameters,
            self._whole.terms,
            loops,
            functions,
            messages,
            branches,
            tuple(sorted(seen.lost)),
            seen.ranks,
            seen.ranks_parameter,
            tuple(seen.notes),
        )


def deduce(project: Project, seen: TaintObservation) -> Taint:
    return _Deduction(project, seen).result()
