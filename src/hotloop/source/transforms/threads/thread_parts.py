"""The statements with which one thread makes its part of a sum, fills it, and adds it to the whole."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from hotloop.source.analysis.dependence.updates import update_of
from hotloop.source.analysis.effects.references import place_without_spans
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.ir.editing import descendants, numeral, read_of, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import (
    Arm,
    Assign,
    Block,
    Bounds,
    Branch,
    Clause,
    Declare,
    Directive,
    Evaluate,
    Jump,
    Language,
    Loop,
    Node,
    walk,
)
from hotloop.source.ir.ranges import INT, LONG, TRUTH, combined, identity
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.fortran.scratch_arrays import memory_statement
from hotloop.source.legality.openmp.parts import (
    ARRAY,
    PartAxis,
    c_axes,
    fortran_axes,
    polynomials,
    presence,
    subscript,
)
from hotloop.source.legality.openmp.totals import LockedSum
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

_ZERO, _ONE, _POINTER = Literal(0, INT), Literal(1, INT), Type(Kind.POINTER, 8)
_INDICES = "i", "j", "k", "l", "ii", "jj", "kk", "element"


class ThreadPart(ABC):
    def __init__(
        self, site: Site, total: LockedSum, earlier: Sequence[Declare], axes: list[PartAxis]
    ) -> None:
        self.site, self.total, self.axes = site, total, axes
        self.anchor, self.taken = site.loop.span.anchor, [it.variable.name for it in earlier]
        clauses = tuple(Clause(it.name, it.argument) for it in total.lock.clauses)
        self.lock = replace(total.lock, clauses=clauses, span=self.anchor)
        model = self._whole([it.first for it in axes])
        self.variable = replace(
            self._new(_POINTER if axes else model.type, f"{total.name.replace('.', '_')}_part"), like=model
        )
        self.indices: list[Variable] = []
        for _ in axes:
            name = site.fresh(*_INDICES, taken=[it.name for it in self.indices])
            kind = INT if site.flow.fortran else LONG
            self.indices.append(Variable(name, f"{name}#part", kind, Storage.LOCAL, escapes=False))

    def _new(self, type_: Type, wish: str) -> Variable:
        self.taken.append(name := self.site.fresh(wish, taken=self.taken))
        return Variable(name, f"{name}#part", type_, Storage.LOCAL, escapes=False)

    def _whole(self, subscripts: Sequence[Expression]) -> Reference:
        target = place_without_spans(self.total.target)
        given = {axis.at: Index(it) for axis, it in zip(self.axes, subscripts, strict=True)}
        return replace(target, path=tuple(given.get(at, it) for at, it in enumerate(target.path)))

    @abstractmethod
    def _element(self, subscripts: Sequence[Index]) -> Reference: ...

    @abstractmethod
    def declarations(self) -> tuple[Declare, ...]: ...

    @abstractmethod
    def start(self) -> tuple[Node, ...]: ...

    def finish(self) -> tuple[Node, ...]:
        return ()

    def covers(self, updates: Sequence[Node]) -> Iterator[Expression]:
        """What must hold for the part to have the elements of these neighbouring updates."""
        return iter(())

    def redirected(self, node: Node) -> Node:
        update = next(it for it in walk((node,)) if isinstance(it, Assign))
        own = update.target, update_of(update)[1]
        return substituted(
            node, lambda it: self._in_part(it) if any(it is one for one in own if one) else None
        )

    def _in_part(self, reference: Reference) -> Reference:
        steps = (reference.path[it.at] for it in self.axes)
        return self._element([it for it in steps if isinstance(it, Index)])

    def merge(self, *lock: Directive) -> Node:
        """It leaves alone what the thread has not added to, which need not even be there."""
        subscripts = [read_of(it) for it in self.indices]
        whole, own = self._whole(subscripts), self._element([Index(it) for it in subscripts])
        is_fortran = self.site.flow.fortran
        value = Operation("+", (whole, own), whole.type) if is_fortran else own
        update: Node = Assign(whole, value, self.anchor, "" if is_fortran else "+")
        update = Block((update,), self.anchor, lock) if lock else update
        node: Node = Branch((Arm(combined("!=", own, _ZERO), (update,)),), self.anchor)
        for index, axis in reversed(list(zip(self.indices, self.axes, strict=True))):
            bounds = Bounds(index, axis.first, "<=" if is_fortran else "<", axis.limit, _ONE, not is_fortran)
            node = Loop(bounds, (node,), self.anchor, self.anchor)
        return node

    def _under(self, tests: Sequence[Expression], nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        return (Branch((Arm(tests[0], self._under(tests[1:], nodes)),), self.anchor),) if tests else nodes


class FortranPart(ThreadPart):
    """An allocatable with the bounds of the whole."""

    def __init__(self, site: Site, total: LockedSum, earlier: Sequence[Declare]) -> None:
        super().__init__(site, total, earlier, fortran_axes(total))
        self.variable = replace(self.variable, shape=((None, None),) * len(self.axes))
        if self.axes and self.axes[0].at + len(self.axes) == len(total.target.path):
            # Its kind is that of the array.
            path = (replace(it, whole=True) if isinstance(it, Index) else it for it in total.target.path)
            self.variable = replace(
                self.variable, like=place_without_spans(replace(total.target, path=tuple(path)))
            )
        self._tests = presence(site, total) if self.axes else []

    def _element(self, subscripts: Sequence[Index]) -> Reference:
        follow = (Follow(Pointee.OWNED, inquiry="allocated"),) * bool(self.axes)
        return Reference(self.variable, (*follow, *subscripts), self.total.target.type)

    def _in_part(self, reference: Reference) -> Reference:
        if not any(isinstance(it, Field) for it in reference.path):
            return replace(reference, variable=self.variable)
        sections = (it for it in reference.path if isinstance(it, Index) and not it.whole)
        if any(
            isinstance(it, Variable) and it.storage is Storage.UNKNOWN for it in descendants(tuple(sections))
        ):
            raise RefusalError(f"it adds to a section of the component {self.total.name}")
        return super()._in_part(reference)

    def declarations(self) -> tuple[Declare, ...]:
        return tuple(Declare(it, None, self.anchor) for it in (self.variable, *self.indices))

    def start(self) -> tuple[Node, ...]:
        sweeps = [Variable(f"section{n}", f"section {n}", INT, escapes=False) for n in range(len(self.axes))]
        cleared: Node = Assign(
            self._element([Index(read_of(it), whole=True) for it in sweeps[::-1]]), _ZERO, self.anchor
        )
        for index, axis in zip(sweeps, self.axes[::-1], strict=True):
            bounds = Bounds(index, axis.first, "<=", axis.limit, _ONE, declares=True)
            cleared = Loop(bounds, (cleared,), self.anchor, self.anchor, implicit=True, kind="elemental")
        if not self.axes:
            return (cleared,)
        ranges = (
            it.limit if numeral(it.first) == 1 else Operation(":", (it.first, it.limit, _ONE), INT)
            for it in self.axes
        )
        array = self._element([Index(it) for it in ranges])
        return self._under(self._tests, (memory_statement("allocate", self.anchor, array), cleared))

    def merge(self, *lock: Directive) -> Node:
        is_there = inquiry("allocated", Reference(self.variable, (), ARRAY), result=TRUTH)
        return self._under([is_there] * bool(self._tests), (super().merge(*lock),))[0]


class CPart(ThreadPart):
    """One run of memory from `calloc`. Where its length is a guess, the program also does without it."""

    def __init__(self, site: Site, total: LockedSum, earlier: Sequence[Declare]) -> None:
        super().__init__(site, total, earlier, c_axes(site, total))
        self._lengths: list[Declare] = []
        for number, axis in enumerate(self.axes):
            if numeral(axis.limit) is None:
                self._lengths.append(self._length(axis.limit, "width" if number else "size", earlier))
                self.axes[number] = replace(axis, limit=read_of(self._lengths[-1].variable))
        self._is_certain = all(it.is_certain for it in self.axes)

    def _length(self, value: Expression, word: str, earlier: Sequence[Declare]) -> Declare:
        alike = (
            it
            for it in earlier
            if not it.variable.like and it.value and identity(it.value) == identity(value)
        )
        wish = f"{self.total.name.partition('.')[0]}_{word}"
        return next(alike, None) or Declare(self._new(LONG, wish), value, self.anchor)

    def _element(self, subscripts: Sequence[Index]) -> Reference:
        if not subscripts:
            return read_of(self.variable)
        offset = subscripts[0].value
        for axis, step in zip(self.axes[1:], subscripts[1:], strict=True):
            offset = combined("+", combined("*", offset, axis.limit), step.value)
        return Reference(self.variable, (Follow(Pointee.RESTRICT), Index(offset)), self.total.target.type)

    def declarations(self) -> tuple[Declare, ...]:
        if not self.axes:
            return (Declare(self.variable, _ZERO, self.anchor),)
        element = Literal(self.total.target.type.size or 0, LONG, name=f"sizeof(*{self.variable.name})")
        first, *rest = (it.limit for it in self.axes)
        memory: Expression = Call("calloc", (first, combined("*", *rest, element)), _POINTER)
        if self.site.view.source.language is Language.CXX:
            spelled = self.site.style.type_of(
                self.variable, ExpressionPrinter(self.site.view.origins).operand
            )
            memory = Operation("cast", (memory,), replace(_POINTER, spelling=f"{spelled} *"))
        return (*self._lengths, Declare(self.variable, memory, self.anchor))

    def start(self) -> tuple[Node, ...]:
        if not (self.axes and self._is_certain):
            return ()
        needed = (combined(">", read_of(it.variable), _ZERO) for it in self._lengths)
        fails = combined("&&", Operation("!", (read_of(self.variable),), TRUTH), *needed)
        return self._under([fails], (Jump("stop", self.anchor),))

    def covers(self, updates: Sequence[Node]) -> Iterator[Expression]:
        if self._is_certain or not updates:
            return
        yield read_of(self.variable)
        for axis in (it for it in self.axes if not it.is_certain):
            pairs = zip(self.total.updates, polynomials(self.total, axis.at), strict=True)
            own = [
                (subscript(it.target, axis.at), value)
                for it, value in pairs
                if any(it is one for one in updates)
            ]
            for sign, comparison, bound in ((1, ">=", axis.first), (-1, "<", axis.limit)):
                # Of subscripts that differ by constants, one stands for all.
                ends: dict[Any, Expression] = {}
                for written, value in sorted(own, key=lambda it: sign * dict(it[1].terms).get((), 0)):
                    ends.setdefault(tuple(it for it in value.terms if it[0]), written)
                for it in ends.values():
                    is_settled = numeral(it) is not None and numeral(bound) is not None
                    holds = is_settled and ((numeral(it) or 0) >= (numeral(bound) or 0)) == (sign > 0)
                    yield from [combined(comparison, it, bound)] * (
                        not holds and (it.type.signed or sign < 0)
                    )

    def merge(self, *lock: Directive) -> Node:
        return self._under([read_of(self.variable)] * (not self._is_certain), (super().merge(*lock),))[0]

    def finish(self) -> tuple[Node, ...]:
        return (Evaluate(Call("free", (read_of(self.variable),)), self.anchor),) * bool(self.axes)
