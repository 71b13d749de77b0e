"""Walks a nest and lists every use of memory, with the iterations in which it may happen."""

from dataclasses import dataclass, field, replace

from hotloop.source.analysis.dependence.counters import RunningCounter, increments, is_exact, running_counters
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions, parts, parts_of
from hotloop.source.analysis.dependence.places import Place, Shape, nested
from hotloop.source.analysis.dependence.polynomials import Polynomial, Symbol
from hotloop.source.analysis.dependence.updates import extreme_of, keeps_bits, update_of
from hotloop.source.analysis.dependence.values import SECTION, Values
from hotloop.source.analysis.nests import Level, Run, counted, placed_runs
from hotloop.source.ir.editing import read_of
from hotloop.source.ir.expressions import (
    Expression,
    Follow,
    Kind,
    Opaque,
    Operation,
    Reference,
    Span,
    Storage,
    Type,
)
from hotloop.source.ir.loops import Assign, Block, Bounds, Branch, Declare, Loop, Node
from hotloop.source.ir.ranges import Linear, alternatives


@dataclass(frozen=True, eq=False)
class Counter:
    """What is known of one loop's index."""

    loop: Loop
    index: Symbol
    first: Polynomial | None = None
    limit: Polynomial | None = None
    step: int | None = None
    sign: int = 0
    """1 if it counts up, -1 if down, 0 if that is not known, as with a Fortran step that is a variable."""
    conditions: tuple[Polynomial, ...] = ()
    """Affine values that are not negative in its body."""

    @property
    def depth(self) -> int:
        return self.index.depth or 0

    @property
    def varies(self) -> frozenset[int]:
        """The depths of the loops that change its bounds."""
        if self.first is None or self.limit is None:
            return frozenset(range(self.depth + 1))
        return self.first.varies | self.limit.varies

    @property
    def trips(self) -> int | None:
        if self.first is None or self.limit is None or not self.step:
            return None
        width = (self.limit - self.first).constant
        return None if width is None else max(0, width // self.step + 1)

    @property
    def trips_today(self) -> int | None:
        """For costs, and never for proofs."""
        width = (self.limit - self.first).today if self.first and self.limit and self.step else None
        return None if width is None else max(0, width // (self.step or 1) + 1)


@dataclass(frozen=True, eq=False)
class Use:
    place: Place
    type: Type
    writes: bool
    run: Run
    counters: tuple[Counter, ...]
    """The loops around it: the run's, then any inside the run."""
    guards: tuple[Polynomial, ...]
    conditional: bool
    node: Node
    reference: Reference | None
    """None where the nest's text does not spell it out: a callee's access, a section, or a pointer on the way."""
    update: str = ""
    """The operator, if it is the variable of an update such as `s += x`."""
    implied: bool = False
    """It only reads a pointer on the way to another use."""
    keeps_bits: bool = False
    """It is part of an update that gives the same bits in any order."""
    sure: bool = False
    """It happens whenever its run does, for each element if it is part of an array assignment."""

    @property
    def statement(self) -> Span:
        return self.node.header if isinstance(self.node, Loop) else self.node.span


@dataclass
class Walk:
    flow: Flow
    values: Values
    uses: list[Use] = field(default_factory=list)
    counters: dict[int, Counter] = field(default_factory=dict)
    """By the identity of their loops."""
    declared: dict[str, int] = field(default_factory=dict)
    """For each variable that the nest declares, how many loops are around its declaration."""
    running: list[RunningCounter] = field(default_factory=list)
    _around: tuple[Counter, ...] = ()
    _guards: tuple[Polynomial, ...] = ()
    _branches: int = 0
    _sweeps: int = 0
    """How many of the `_branches` are the loops of an array assignment."""

    def start_inside(self, around: tuple[Loop, ...]) -> None:
        """The bounds of the loops around the nest hold throughout it, if nothing can have changed them."""
        for loop in around:
            bounds = loop.bounds
            if bounds and counted(loop, self.flow) and not any(it.effects is None for it in calls((loop,))):
                changed = self.flow.summary(loop).changed
                read = [it.reference for it in parts_of(loop) if isinstance(it, Mention)]
                stores = any(
                    it.writes and not it.direct and it.reference.type.kind is not Kind.REAL
                    for it in mentions(loop.body)
                )
                if (
                    all(
                        not it.path
                        and it.variable.key not in changed
                        and not (stores and it.variable.escapes)
                        for it in read
                    )
                    and bounds.index.type.signed
                    and bounds.limit.type.signed
                ):
                    index = Symbol(bounds.index.key, outer=True)
                    self._guards += self._counter(loop, bounds, index).conditions

    def level(self, level: Level) -> None:
        runs = [run for run, _ in placed_runs((level,))]
        counter = self._enter(level.loop, runs)
        for item in level.body:
            if isinstance(item, Level):
                self.level(item)
            else:
                self._nodes(item.nodes, item)
        self._leave(counter)

    def _enter(self, loop: Loop, runs: list[Run]) -> Counter:
        depth, bounds = len(self._around), loop.bounds
        index = Reference(bounds.index, (), bounds.index.type) if bounds else None
        symbol = Symbol(f"#{depth}", frozenset({depth}), depth, expression=index)
        counter = Counter(loop, symbol)
        self.values.depth += 1
        self.values.forget(self.flow.summary(loop).changed)
        if bounds and counted(loop, self.flow):
            counter = self._counter(loop, bounds, symbol)
            self.values.known[bounds.index.key] = Polynomial.of(symbol)
        for running in (it for it in self.running if it.loops[-1] is loop):
            own = running.variable
            self.values.known[own.key] = Polynomial.of(Symbol(own.key, expression=read_of(own)))
            self.values.known[own.key] = self.values.integer(running.value(Linear()))
        self.counters[id(loop)] = counter
        self._around += (counter,)
        header = [part for part in parts_of(loop) if isinstance(part, Mention)]
        if bounds and (bounds.declares or loop.implicit):
            self.declared[bounds.index.key] = depth + 1
        for run in runs:
            for mention in header:
                self._use(mention, loop, run)
        if index and not counted(loop, self.flow):
            self._use(Mention(index, writes=True), loop, runs[0])
            self.declared.pop(index.variable.key, None)
        return counter

    def _counter(self, loop: Loop, bounds: Bounds, symbol: Symbol) -> Counter:
        first, limit, stride = map(self.values.integer, (bounds.first, bounds.limit, bounds.step))
        step = stride.constant
        sign = {"<": 1, ">": -1}.get(bounds.comparison[0], step if step in (1, -1) else 0) or 0
        if self.flow.fortran:
            sign = (step > 0) - (step < 0) if step else 0
        if self.flow.fortran and step is None and not stride.varies:
            return Counter(loop, symbol, first, limit)
        if not sign or stride.varies or (step is not None and step * sign <= 0):
            return Counter(loop, symbol)
        toward, index = Polynomial.of(sign), Polynomial.of(symbol)
        last = limit if bounds.comparison in ("<=", ">=") else limit - toward
        conditions = [toward * (index - first), toward * (last - index)]
        if sign > 0 and bounds.index.type.signed:
            starts, ends = (
                [self.values.integer(it) for it in alternatives(*side)]
                for side in ((bounds.first, "max"), (bounds.limit, "min"))
            )
            pieces = [*(index - it for it in starts), *(it + last - limit - index for it in ends)]
            if len(pieces) > 2 and all(it.affine for it in pieces) and bounds.limit.type.signed:
                conditions = pieces
        if not (bounds.index.type.signed and bounds.limit.type.signed):
            # An unsigned difference of indices may wrap around, and then bounds nothing.
            sound = [not it.varies or all(f > 0 for _, f in it.terms) for it in (first, limit)]
            conditions = [it for it, keep in zip(conditions, sound, strict=True) if keep]
        return Counter(loop, symbol, first, last, step, sign, tuple(it for it in conditions if it.affine))

    def _leave(self, counter: Counter) -> None:
        self._around = self._around[:-1]
        self.values.depth -= 1
        self.values.forget(self.flow.summary(counter.loop).changed)

    def _nodes(self, nodes: tuple[Node, ...], run: Run) -> None:
        for node in nodes:
            if isinstance(node, Loop):
                counter = self._enter(node, [run])
                sweeps = node.kind in ("elemental", "array")
                self._branches += 1
                self._sweeps += sweeps
                for part in node.control:
                    self._nodes((part,), run)
                    self.values.forget(self.flow.summary(node).changed)
                self._nodes(node.body, run)
                self._branches -= 1
                self._sweeps -= sweeps
                self._leave(counter)
            elif isinstance(node, Block):
                self._nodes(node.body, run)
            elif isinstance(node, Branch):
                self._branch(node, run)
            else:
                self._statement(node, run)

    def _branch(self, branch: Branch, run: Run) -> None:
        if extreme := extreme_of(branch):
            assign, operator, own = extreme
            found = [it for it in (*parts_of(branch), *parts_of(assign)) if isinstance(it, Mention)]
            self._branches += 1
            self._uses(found, assign, run, operator, own)
            self._branches -= 1
            self.values.forget(self.flow.summary(branch).changed)
            return
        before, guards = dict(self.values.known), self._guards
        changed = self.flow.summary(branch).changed
        # Cases of a switch run on into each other, so only an `if` tells anything.
        chain = branch.kind == "if"
        failed = guards
        for arm in branch.arms:
            self.values.known = dict(before)
            if not chain:
                self.values.forget(changed)
            self._guards = failed
            if arm.condition is not None:
                for part in parts(arm.condition):
                    if isinstance(part, Mention):
                        self._use(part, branch, run)
                        if part.writes:
                            self.values.forget(changed)
                            before = dict(self.values.known)
                if chain:
                    self._guards = (*failed, *self.values.conditions(arm.condition, True))
                    failed = (*failed, *self.values.conditions(arm.condition, False))
            self._branches += 1
            self._nodes(arm.body, run)
            self._branches -= 1
        self.values.known, self._guards = before, guards
        self.values.forget(changed)

    def _statement(self, node: Node, run: Run) -> None:
        found = [part for part in parts_of(node) if isinstance(part, Mention)]
        side_effects = frozenset(
            m.reference.variable.key for m in found if m.hidden and m.writes and m.direct
        )
        steps = (
            [it for it in increments(node) if isinstance(it.part, Opaque) and is_exact(it.variable)]
            if side_effects
            else []
        )
        self.values.stepping = {it.variable.key for it in steps} & self.values.known.keys()
        side_effects -= self.values.stepping
        self.values.forget(side_effects)
        operator, operand = update_of(node) if isinstance(node, Assign) else ("", None)
        self._uses(found, node, run, operator, operand)
        if isinstance(node, Declare) and node.variable.storage not in (Storage.STATIC, Storage.THREAD):
            self.declared[node.variable.key] = len(self._around)
            target = Reference(node.variable, (), node.variable.type)
            self._use(Mention(target, writes=True, hidden=True), node, run)
            self.values.assign(target, "", node.value)
        elif isinstance(node, Assign) and not node.target.path:
            self.values.assign(node.target, node.operator, node.value)
        for step in (it for it in steps if it.variable.key in self.values.stepping):
            self.values.assign(read_of(step.variable), "+", step.amount.expression())
        self.values.stepping = set()
        self.values.forget(side_effects)

    def _uses(self, found: list[Mention], node: Node, run: Run, operator: str, own: Reference | None) -> None:
        """`own` is where an update reads its target."""
        updated: tuple[Expression | None, ...] = ()
        exact = False
        if operator and isinstance(node, Assign):
            is_choice = isinstance(node.value, Operation) and node.value.operator == "?:"
            updated = (
                node.target,
                own,
                node.value.operands[2] if is_choice and isinstance(node.value, Operation) else None,
            )
            exact = keeps_bits(node, operator, (self._around[0].loop,), self.flow.fortran)
        for mention in found:
            is_updated = any(mention.reference is it for it in updated)
            self._use(mention, node, run, operator if is_updated else "", exact and is_updated)

    def _use(self, mention: Mention, node: Node, run: Run, update: str = "", exact: bool = False) -> None:
        reference = mention.reference
        variable = reference.variable
        if not reference.path and not mention.writes and self._is_index(variable.key):
            return
        place = self.values.place(reference)
        where = run, self._around, self._guards, self._branches > 0, node
        pointers = [place.prefix(n) for n, leg in enumerate(place.legs) if isinstance(leg, Follow)]
        if place.variable is not variable:
            pointers.append(Place(variable))
        for pointer in pointers:
            self.uses.append(Use(pointer, Type(Kind.POINTER, 8), False, *where, None, implied=True))
        decays = reference.type.kind is Kind.ARRAY and not (self.flow.fortran or mention.hidden)
        if mention.writes or not (mention.addressed or decays):
            is_section = any(SECTION in it.varies for it in place.subscripts)
            spelled = None if mention.hidden or is_section else reference
            use = Use(
                place,
                reference.type,
                mention.writes,
                *where,
                spelled,
                update,
                keeps_bits=exact,
                sure=self._branches == self._sweeps,
            )
            self.uses.append(self._within_sections(use) if is_section else use)

    def _within_sections(self, use: Use) -> Use:
        symbols = (symbol for it in use.place.subscripts for symbol in it.symbols())
        limits = (it for symbol in symbols for it in self.values.sections.get(symbol, ()))
        return replace(use, guards=(*use.guards, *limits))

    def _is_index(self, key: str) -> bool:
        value = self.values.known.get(key)
        return any(
            it.loop.bounds and it.loop.bounds.index.key == key and value == Polynomial.of(it.index)
            for it in self._around
        )


def walked(nest: Level, flow: Flow, around: tuple[Loop, ...], pinned: frozenset[str]) -> Walk:
    outer = frozenset(it.bounds.index.key for it in around if it.bounds)
    written: frozenset[Shape] = frozenset()
    running = running_counters(nest.loop, flow)
    while True:
        walk = Walk(flow, Values(written, outer, pinned), running=running)
        walk.start_inside(around)
        walk.level(nest)
        written |= {use.place.shape for use in walk.uses if use.writes}
        fixed = walk.values.taken_as_fixed
        if not any(a[0] == b[0] and nested(a, b) for a in fixed for b in written):
            return walk
