"""A place in a program: all that a transform may look at."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Analysis, analyse
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.nests import Level, nest_of
from hotloop.source.compilation import Compilation
from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import style_of
from hotloop.source.emit.origins import Origins, bodies
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.expressions import Call, Span
from hotloop.source.ir.loops import (
    Block,
    Bounds,
    Branch,
    Declare,
    Directive,
    Loop,
    Node,
    PlacedLoop,
    Routine,
    SourceFile,
    children,
    walk,
)
from hotloop.source.ir.program import Program
from hotloop.source.refusal import RefusalError


@dataclass(frozen=True)
class Allowances:
    reorder: bool = False
    """Floating-point arithmetic may be reordered."""
    parallel: bool = False
    """Loops may be made parallel in a build that has no OpenMP yet."""
    modernize: bool = False
    """Newer spellings of OpenMP are wanted wherever they fit, and not only in the loops that are asked for."""
    strips: bool = False
    """Tiles of a single loop are wanted too, though they change no order."""
    probe: Callable[[Compilation, str, bool], bool] | None = None
    """Whether a build's compiler gets a construct right, in Fortran or else in C."""
    has_time: Callable[[], bool] = lambda: True
    """Once it is false, every further step is refused."""


@dataclass(frozen=True, eq=False)
class RoutineView:
    """One routine of a program, with what all its sites share."""

    program: Program
    reading: int
    number: int
    origins: Origins
    """Of the routine as it was read."""
    allowances: Allowances
    pinned: frozenset[str] = frozenset()
    """The named constants that proofs may take at today's values."""
    earlier: Flow | None = None
    wanted: Callable[[str, Span], bool] = lambda _file, _span: True
    changed: frozenset[tuple[int, int]] = frozenset()
    """The reading and the number of each routine that transforms have changed."""
    outside: tuple[tuple[str, Edit], ...] = ()
    """The edits that no change to a statement stands for, each with its file."""
    _origins: dict[tuple[int, int], Origins] = field(default_factory=dict)

    @property
    def source(self) -> SourceFile:
        return self.program.readings[self.reading].source

    @property
    def routine(self) -> Routine:
        return self.source.routines[self.number]

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.source, self.routine, self.earlier)

    def with_routine(self, routine: Routine) -> RoutineView:
        program = self.program.with_routine(self.reading, self.number, routine)
        changed = self.changed | {(self.reading, self.number)}
        return replace(self, program=program, earlier=self.flow, changed=changed)

    def with_edit(self, edit: Edit, file: str = "") -> RoutineView:
        """For what the IR has no node for: a heading, a prototype, a declaration in a file or a module."""
        file, span = file or self.source.file, self.routine.span
        is_own = file == self.source.file and span.start <= edit.start < span.end
        changed = self.changed | {(self.reading, self.number)} if is_own else self.changed
        return replace(self, outside=(*self.outside, (file, edit)), changed=changed)

    def of(self, reading: int, number: int) -> RoutineView:
        """Another routine of the same program, with all the changes that were made so far."""
        if (reading, number) == (self.reading, self.number):
            return self
        self._origins.setdefault((self.reading, self.number), self.origins)
        if (reading, number) not in self._origins:
            read = self.program.original.readings[reading]
            routine, same = read.source.routines[number], reading == self.reading and not self.flow.fortran
            style = self.origins.style if same else style_of(read.source, read.options).within(routine)
            self._origins[reading, number] = Origins(style, routine)
        origins = self._origins[reading, number]
        return replace(self, reading=reading, number=number, origins=origins, earlier=None)

    def back_in(self, other: RoutineView) -> RoutineView:
        """The other's routine, with the changes that were made here."""
        return self.of(other.reading, other.number)

    def routines(self, where: Callable[[Routine], bool]) -> Iterator[RoutineView]:
        """Among those that were read. One in a header comes once for each reading of the header."""
        for at, reading in enumerate(self.program.readings):
            yield from (self.of(at, n) for n, it in enumerate(reading.source.routines) if where(it))

    def callees(self, call: Call) -> list[RoutineView]:
        """The routines that were read and that the call may reach."""
        symbols = set(call.symbols or (call.name,) * self.flow.fortran)
        return list(self.routines(lambda it: not symbols.isdisjoint(it.symbols)))

    def is_hot(self, span: Span) -> bool:
        """Enough time is spent in these lines of its file, and in what they call."""
        return self.wanted(self.source.file, span)

    @cached_property
    def whole(self) -> Block:
        """The node that stands for the routine as a whole."""
        return Block(self.routine.body, self.routine.span)

    def is_whole(self, node: Node) -> bool:
        return isinstance(node, Block) and node.span is self.routine.span

    def spliced(self, old: tuple[Node, ...], new: tuple[Node, ...]) -> RoutineView:
        """With `new` in the place of these neighbouring statements."""
        if self.is_whole(old[0]):
            return self.with_routine(replace(self.routine, body=new))

        def put(body: tuple[Node, ...]) -> tuple[Node, ...]:
            at = next((n for n, it in enumerate(body) if it is old[0]), None)
            return body if at is None else body[:at] + new + body[at + len(old) :]

        while parent := self.flow.parent(old[0]):
            if isinstance(parent, Branch):
                changed: Node = replace(
                    parent, arms=tuple(replace(it, body=put(it.body)) for it in parent.arms)
                )
            else:
                assert isinstance(parent, Loop | Block)
                changed = replace(parent, body=put(parent.body))
            old, new = (parent,), (changed,)
        return self.with_routine(replace(self.routine, body=put(self.routine.body)))

    def path_to(self, node: Node) -> tuple[int, ...]:
        """The place of a statement: its number in the routine's body, then in that statement's, and so on."""
        if self.is_whole(node):
            return ()
        parent = self.flow.parent(node)
        at = next(n for n, it in enumerate(children(parent) if parent else self.routine.body) if it is node)
        return (*self.path_to(parent), at) if parent else (at,)

    def inside(self, path: tuple[int, ...]) -> tuple[Node, ...]:
        """The statements in the one at this place."""
        nodes = self.routine.body
        for at in path:
            nodes = children(nodes[at])
        return nodes

    def siblings(self, node: Node) -> tuple[Node, ...]:
        parent = self.flow.parent(node)
        return next(
            body
            for body in (bodies(parent) if parent else (self.routine.body,))
            if any(it is node for it in body)
        )


@dataclass(frozen=True, eq=False)
class Site:
    view: RoutineView
    node: Node
    apart: tuple[Node, ...] = ()
    """Statements that must not be in one run with their neighbours."""

    @property
    def loop(self) -> Loop:
        if not isinstance(self.node, Loop):
            raise RefusalError("it is not a loop")
        return self.node

    @property
    def bounds(self) -> Bounds:
        if self.loop.bounds is None:
            raise RefusalError("it is not a counted loop")
        return self.loop.bounds

    @property
    def flow(self) -> Flow:
        return self.view.flow

    @property
    def style(self) -> FileStyle:
        return self.view.origins.style

    @property
    def allowances(self) -> Allowances:
        return self.view.allowances

    @property
    def compilation(self) -> Compilation | None:
        """None for a file that is read without a build, which is taken to have OpenMP."""
        return self.view.program.readings[self.view.reading].compilation

    @cached_property
    def ancestors(self) -> tuple[Node, ...]:
        """Outermost first."""
        parent = self.flow.parent(self.node)
        return (*Site(self.view, parent).ancestors, parent) if parent else ()

    @cached_property
    def placed(self) -> PlacedLoop:
        return PlacedLoop(self.view.source, self.view.routine, self.loop, self.ancestors, ())

    @cached_property
    def nest(self) -> Level:
        return nest_of(self.loop, self.flow, self.apart)

    @property
    def analysis(self) -> Analysis:
        if isinstance(self._analysed, RefusalError):
            raise RefusalError(*self._analysed.args)
        return self._analysed

    @cached_property
    def _analysed(self) -> Analysis | RefusalError:
        typed_aliasing = "-fno-strict-aliasing" not in self.style.options
        try:
            return analyse(self.placed, self.flow, self.nest, typed_aliasing, self.view.pinned)
        except RefusalError as refusal:
            return refusal

    def with_loop(self, loop: Loop, apart: tuple[Node, ...] = (), instead: tuple[Node, ...] = ()) -> Site:
        """For asking what would hold if this loop stood here, or `instead` of these statements."""
        return Site(self.view.spliced(instead or (self.node,), (loop,)), loop, apart)

    def fresh(self, *wishes: str, taken: Iterable[str] = ()) -> str:
        """The first of these names that means nothing here, or else the last with a number."""
        near = (
            *walk((self.node,)),
            *self.ancestors,
            *(it for node in self.ancestors for it in children(node)),
        )
        variables = [it.variable for it in near if isinstance(it, Declare)]
        indices = [
            it.bounds.index
            for it in (*walk((self.node,)), *self.ancestors)
            if isinstance(it, Loop) and it.bounds
        ]
        used = {*taken, *(it.name for it in variables + indices)}
        names = (self.style.folded(it) for it in (*wishes, *(f"{wishes[-1]}_{n}" for n in range(2, 999))))
        return next(it for it in names if it not in used and it not in self.style.words)

    @cached_property
    def worksharing(self) -> Directive | None:
        return openmp.worksharing(self.loop)

    @property
    def has_openmp(self) -> bool:
        return self.compilation is None or self.compilation.openmp is not None

    def honours(self, construct: str) -> bool:
        """Without a compiler to ask, it is taken to be gcc 12."""
        probe, call = self.allowances.probe, self.compilation
        return probe(call, construct, self.flow.fortran) if probe and call else construct != "unroll"

    @property
    def honours_simd(self) -> bool:
        return self.has_openmp or any(it in ("-fopenmp-simd", "-qopenmp-simd") for it in self.style.options)

    @property
    def gnu(self) -> bool:
        """The compiler is one of gcc's."""
        if self.compilation is None:
            return False
        marks = " ".join((self.compilation.compiler, *self.compilation.system_includes))
        return any(it in marks for it in ("gcc", "g++", "gfortran")) and not any(
            it in marks for it in ("clang", "flang", "intel", "nvidia")
        )

    @property
    def can_take_turns(self) -> bool:
        """flang 19's programs die of SIGFPE in loops with `schedule(static, 1)`."""
        return self.compilation is None or "flang" not in PurePath(self.compilation.compiler).name

    def names(self, directive: Directive, *clauses: str) -> set[str]:
        """The variables in these clauses, spelt as `Variable.name` spells them."""
        return set(map(self.style.folded, openmp.named(directive, *clauses)))
