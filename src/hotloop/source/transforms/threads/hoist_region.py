"""Starts one team before a loop, in the place of a team for each `parallel for` in each of its iterations."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, expressions_of, mentions, parts
from hotloop.source.analysis.dependence.places import nested, shape_of
from hotloop.source.analysis.effects.accesses import accesses, is_direct, is_pure, may_change
from hotloop.source.analysis.nests import counted, loose_jumps
from hotloop.source.analysis.teams import constructs_of, teams_in
from hotloop.source.ir.editing import descendants, read_of
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Index,
    Kind,
    Opaque,
    Pointee,
    Reference,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import (
    Assign,
    Block,
    Branch,
    Clause,
    Declare,
    Directive,
    Jump,
    Loop,
    Node,
    children,
    walk,
)
from hotloop.source.legality.openmp.sharing import parallel_region
from hotloop.source.legality.openmp.teams import team_clauses, with_only
from hotloop.source.legality.openmp.threads import on_another_thread
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

Nodes = tuple[Node, ...]
_OF_THE_LOOP = {"private", "firstprivate", "lastprivate", "reduction", "schedule", "collapse"}
_OF_SIMD = {"simdlen", "safelen", "aligned"}
_ON_ANY_THREAD = re.compile(r"(std::)?f?printf|std::(\w+::)?swap|<print>|<write>")
"""Calls of unknown effects that change no variable but those that they are given."""


@dataclass(frozen=True)
class HoistRegion(Transform):
    """All threads go through the loop's headers and conditions, and one of them runs its other statements."""

    verb = "one parallel region"
    stored_as = "merge"

    def apply(self, site: Site) -> Rewritten:
        loop, anchor = site.loop, site.loop.span.anchor
        teams = list(teams_in(loop.body))
        if (
            openmp.directives_of(loop)
            or not teams
            or parallel_region(site)
            or any(openmp.around(site.placed))
        ):
            raise RefusalError("it is no plain loop around a `parallel for`")
        if not all(isinstance(it, Loop) for it in teams):
            raise RefusalError("it holds another kind of region than `parallel for`")
        directives = [openmp.directives_of(it)[0] for it in teams]
        clauses = team_clauses(site, directives, {*_OF_THE_LOOP, *_OF_SIMD, "shared"})
        region = _Region(site)
        new = region.shared(loop)
        verdict = required([*one_configuration(site, loop.span), *region.verdicts()])
        private = [it.name for it in region.private if it not in region.declared]
        clauses = (Clause("private", ", ".join(private)),) * bool(private) + clauses
        comment = "The threads start once, and not in each iteration."
        block = Block((new,), anchor, (Directive("omp", ("parallel",), clauses, anchor),), comment)
        if region.moved:
            block = Block((*(Declare(it, None, anchor) for it in region.moved), block), anchor)
        return replaced(site, (block,), verdict, f" around the {site.bounds.index.name} loop")


@dataclass
class _Region:
    site: Site
    private: dict[Variable, None] = field(default_factory=dict)
    """Those that every thread works out for itself, and to the same value."""
    declared: set[Variable] = field(default_factory=set)
    single: list[Nodes] = field(default_factory=list)
    """What one thread runs for all."""
    exits: list[Node] = field(default_factory=list)
    """The tests by which all threads leave the loop together."""
    moved: list[Variable] = field(default_factory=list)
    """Declared in the loop, set by one thread and used by all, so now declared before the region."""

    def shared(self, node: Node) -> Node:
        """A statement that is or holds a `parallel for`, as the whole team runs it."""
        if isinstance(node, Loop) and constructs_of(node):
            return self._worksharing(node)
        if not all(map(self._is_steady, expressions_of(node))) or getattr(node, "kind", "") not in ("", "if"):
            raise RefusalError(f"the threads may not agree on what line {node.span.line} tests")
        if isinstance(node, Branch):
            return replace(node, arms=tuple(replace(it, body=self._body(it.body)) for it in node.arms))
        if isinstance(node, Loop):
            if not (node.bounds and counted(node, self.site.flow)):
                raise RefusalError(f"the loop at line {node.span.line} is not a counted one")
            self.private[node.bounds.index] = None
            self.declared.update([node.bounds.index] * node.bounds.declares)
        elif self.site.flow.fortran or not isinstance(node, Block) or node.directives:
            raise RefusalError(f"the construct at line {node.span.line} holds the `parallel for`")
        return replace(node, body=self._body(node.body))

    def _body(self, nodes: Nodes) -> Nodes:
        found: list[Node] = []
        for has_team, group in groupby(nodes, lambda it: any(teams_in((it,)))):
            run = list(group)
            while run and (has_team or self._is_repeated(run[0])):
                found.append(self.shared(run.pop(0)) if has_team else run.pop(0))
            for leaves, own in groupby(run, self._is_exit):
                found += (self._for_all if leaves else self._for_one)(tuple(own))
        return tuple(found)

    def _is_exit(self, node: Node) -> bool:
        """As in `if (error < tolerance) break;`, among the loop's own statements."""
        if not (isinstance(node, Branch) and node.kind == "if" and len(node.arms) == 1):
            return False
        test, body = node.arms[0].condition, node.arms[0].body
        is_break = len(body) == 1 and isinstance(body[0], Jump) and body[0].kind == "break"
        is_plain = (
            test is not None
            and is_pure(test)
            and all(isinstance(it, Call) and it.intrinsic for it in calls((node,)))
        )
        return is_break and is_plain and any(node is it for it in self.site.loop.body)

    def _for_all(self, exits: Nodes) -> Nodes:
        """A barrier has come before, and another keeps what they test as it is until every thread has read it."""
        self.exits += exits
        anchor = exits[-1].span.anchor
        return *exits, Block((), anchor, (Directive("omp", ("barrier",), (), anchor),))

    def _for_one(self, run: Nodes) -> Nodes:
        if not (own := tuple(it for node in run for it in self._undeclared(node, run))):
            return ()
        self.single.append(own)
        anchor = run[0].span.anchor
        return (Block(own, anchor, (Directive("omp", ("single",), (), anchor),)),)

    def _undeclared(self, node: Node, run: Nodes) -> Nodes:
        """The declaration of a number that other statements than these use becomes an assignment."""
        if not isinstance(node, Declare):
            return (node,)
        variable, inside = node.variable, {id(it.reference) for it in mentions(run)}
        named = [it.reference for it in self._mentions if it.reference.variable.name == variable.name]
        declarations = [it for it in walk(self.site.view.routine.body) if isinstance(it, Declare)]
        if (
            variable.type.kind not in (Kind.INTEGER, Kind.REAL, Kind.LOGICAL)
            or variable.storage is not Storage.LOCAL
            or variable.type.volatile
            or variable.specifier in ("", "auto")
            or not node.span.editable
            or all(id(it) in inside for it in named)
            or any(it.variable != variable for it in named)
            or any(it.variable.name == variable.name and it is not node for it in declarations)
        ):
            return (node,)
        self.moved.append(replace(variable, constant=False))
        return (Assign(read_of(variable), node.value, node.span.anchor),) if node.value else ()

    def _worksharing(self, loop: Loop) -> Loop:
        (old,) = openmp.directives_of(loop)
        own = {it.name for it in self.private}
        if clash := own & self.site.names(old, "firstprivate", "lastprivate", "reduction"):
            raise RefusalError(f"{min(clash)} would be private in the region, and a clause needs it shared")
        flow = self.site.flow
        is_moved = flow.fortran and flow.header(loop).exposed & flow.sequence(loop.body).changed
        if is_moved or not all(map(is_pure, expressions_of(loop))):
            raise RefusalError(f"the threads may not agree on the bounds at line {loop.span.line}")
        new = with_only(self.site, old, _OF_THE_LOOP | _OF_SIMD)
        return openmp.with_words(openmp.with_directive(loop, old, new), old.words[1:])

    def _is_repeated(self, node: Node) -> bool:
        """It sets a local once in each iteration, to a value that each thread can work out."""
        if (
            not isinstance(node, Declare | Assign)
            or not node.value
            or (isinstance(node, Assign) and node.operator)
        ):
            return False
        variable = node.variable if isinstance(node, Declare) else node.target.variable
        stores = sum(it.writes and it.direct for it in self._mentions if it.reference.variable == variable)
        is_plain = variable.type.kind in (Kind.INTEGER, Kind.REAL, Kind.LOGICAL) or (
            variable.type.kind is Kind.POINTER and not self.site.flow.fortran
        )
        if (
            not is_plain
            or variable.escapes
            or variable.storage is not Storage.LOCAL
            or stores != isinstance(node, Assign)
        ):
            return False
        if isinstance(node, Assign) and (node.target.path or not self._ends_here(variable)):
            return False
        if self._is_steady(node.value):
            self.private[variable] = None
            self.declared.update([variable] * isinstance(node, Declare))
        return variable in self.private

    def _ends_here(self, variable: Variable) -> bool:
        flow, loop = self.site.flow, self.site.loop
        return flow.set_before_use(variable, loop) and not flow.read_after(variable, loop)

    @cached_property
    def _mentions(self) -> list[Mention]:
        return list(mentions((self.site.loop,)))

    @cached_property
    def _written(self) -> list[Reference]:
        loop = self.site.loop
        found = [it.reference for it in self._mentions if it.writes]
        found += (read_of(it.variable) for it in walk(loop.body) if isinstance(it, Declare))
        return found + [
            read_of(it.bounds.index) for it in walk((loop,)) if isinstance(it, Loop) and it.bounds
        ]

    def _is_steady(self, value: Expression) -> bool:
        """Every thread gets the same, whenever in the loop it works it out."""
        unknown = [it for it in calls((self.site.loop,)) if it.effects is None]
        return is_pure(value) and not any(
            any(self._may_change(it, place) for it in self._written)
            or any(self._may_reach(it, place) for it in unknown)
            for place in (it.reference for it in accesses([value]) or ())
            if place.path or place.variable not in self.private
        )

    def _may_change(self, written: Reference, read: Reference) -> bool:
        steps = written.path + read.path
        if not self.site.flow.fortran or any(getattr(it, "pointee", None) is Pointee.ANY for it in steps):
            return may_change(written, read)
        return nested(shape_of(written), shape_of(read))

    def _may_reach(self, call: Call | Opaque, place: Reference) -> bool:
        if not isinstance(call, Call):
            return True
        is_shared = place.variable.escapes or not is_direct(place)
        is_given = self.site.flow.fortran and any(
            isinstance(it, Mention) and it.reference.variable == place.variable for it in parts(call)
        )
        if not _ON_ANY_THREAD.fullmatch(call.name):
            return is_shared or is_given
        # Output sets a variable only through IOSTAT= or an implied DO.
        is_set = is_given and (not call.span or "=" in self.site.style.text_of(call.span))
        return is_set or (is_shared and call.name.endswith("swap"))

    def verdicts(self) -> Iterator[Verdict]:
        site, loop = self.site, self.site.loop
        for jump in loose_jumps(tuple(it for it in loop.body if not any(it is own for own in self.exits))):
            yield refused(f"the {jump.kind} at line {jump.span.line} would leave the region")
        yield from on_another_thread(site, tuple(self.exits))
        if any(isinstance(it, Index) and it.checked for it in descendants((*self.single, *self.exits))):
            yield refused("`at()` may throw, and no exception may leave a region")
        for run in self.single:
            yield from self._on_one_thread(run)
        teams = {id(it.reference) for team in teams_in(loop.body) for it in mentions(children(team))}
        for variable in (it.reference.variable for it in self._mentions if id(it.reference) not in teams):
            if variable.storage is Storage.THREAD:
                yield refused(f"{variable.name} is threadprivate")
        by_index: dict[Variable, list[Loop]] = defaultdict(list)
        for it in walk((loop,)):
            if isinstance(it, Loop) and it.bounds and not it.bounds.declares:
                by_index[it.bounds.index].append(it)
        # In Fortran, the index of any loop is private throughout the region.
        for index, own in (it for it in by_index.items() if it[0] in self.private or site.flow.fortran):
            inside = {id(it.reference) for each in own for it in mentions(each.body)}
            strays = any(
                it.reference.variable == index and id(it.reference) not in inside for it in self._mentions
            )
            if strays or site.flow.read_after(index, loop) or index.storage is Storage.THREAD:
                yield refused(f"the index {index.name} is used outside its loop, and would be private")

    def _on_one_thread(self, run: Nodes) -> Iterator[Verdict]:
        yield from on_another_thread(self.site, run)
        for jump in loose_jumps(run):
            yield refused(f"the {jump.kind} at line {jump.span.line} would be made by one thread only")
        for directive in (
            it for it in openmp.inside(run) if it.family in ("omp", "acc") and it.words != ("simd",)
        ):
            yield refused(f"the directive at line {directive.span.line} would bind to the new region")
        for call in calls(run):
            if call.effects is None and not (isinstance(call, Call) and _ON_ANY_THREAD.fullmatch(call.name)):
                what = call.name if isinstance(call, Call) else f"`{call.text}`"
                yield refused(f"the effects of {what} are not known, and it would run inside the region")
        inside = {id(it.reference) for it in mentions(run)}
        own = {it.variable for it in run if isinstance(it, Declare)}
        for mention in self._mentions:
            variable = mention.reference.variable
            if variable in own and (variable.escapes or id(mention.reference) not in inside):
                yield refused(f"one thread would declare {variable.name}, which all of them use")
