"""Inlining: the statements of a small routine, also one in another file, stand in a loop in the place of its calls."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from hotloop.source.analysis.callees import callee_of
from hotloop.source.analysis.dependence.mentions import calls, parts_of
from hotloop.source.analysis.effects.accesses import is_stable
from hotloop.source.analysis.nests import body_of
from hotloop.source.emit.c import CStyle
from hotloop.source.ir.editing import read_of, substituted
from hotloop.source.ir.expressions import Call, Expression, Index, Opaque, Operation, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Evaluate, Jump, Language, Loop, Node, walk
from hotloop.source.ir.program import Reading
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.vectors.inlined_body import Instance

Nodes = tuple[Node, ...]
_DEEPEST = 3


@dataclass(frozen=True)
class Inline(Transform):
    """At a loop, for the calls of one routine anywhere in it, and for those that the routine makes. Makes the loop.

    In Fortran the body of the nearest loop becomes a scope, which declares the routine's variables.
    """

    verb = "inline"
    name: str

    def apply(self, site: Site) -> Rewritten:
        nodes, style = list(walk((site.loop,))), site.style
        required(one_configuration(site, *(it.span for it in nodes)))
        if site.loop.implicit or site.loop.kind:
            raise RefusalError("it is an array statement or has no order")
        if any(isinstance(it, Jump) and it.kind == "label" for it in nodes):
            raise RefusalError("a jump to a label in the loop would pass the new declarations")
        if isinstance(style, CStyle) and site.view.source.language is Language.C and not style.has_c99:
            raise RefusalError("the build asks for C89, in which declarations must come first")
        inliner = _Inliner(site, self.name)
        loop = inliner.loop(site.loop, site.view.program.readings[site.view.reading], 0)
        if not inliner.count:
            raise RefusalError(f"{self.name} is called only where no statement can stand before the call")
        return replaced(site, (loop,), PROVEN, f" {self.name}")


@dataclass
class _Inliner:
    """A depth above 0 is that of statements which come from a callee."""

    site: Site
    name: str
    count: int = 0
    _file: str = ""
    _is_explained: bool = False
    _names: list[str] = field(default_factory=list)
    _declared: list[Declare] = field(default_factory=list)

    def loop(self, loop: Loop, reading: Reading, depth: int) -> Loop:
        outer, self._declared, count = self._declared, [], self.count
        body = self._statements(body_of(loop), reading, depth)
        if self._declared or (body_of(loop) is not loop.body):
            body = (Block((*self._declared, *body), loop.body[0].span.anchor),)
        self._declared = outer
        return replace(loop, body=body) if self.count > count else loop

    def _statements(self, nodes: Nodes, reading: Reading, depth: int) -> Nodes:
        return tuple(it for node in nodes for it in self._statement(node, reading, depth))

    def _statement(self, node: Node, reading: Reading, depth: int) -> Nodes:
        count = self.count
        if isinstance(node, Loop):
            return (node if node.implicit or node.kind else self.loop(node, reading, depth),)
        if isinstance(node, Block) and not node.directives:
            body = self._statements(node.body, reading, depth)
            return (replace(node, body=body) if self.count > count else node,)
        if isinstance(node, Branch) and node.kind == "if":
            arms = tuple(replace(it, body=self._statements(it.body, reading, depth)) for it in node.arms)
            node = replace(node, arms=arms) if self.count > count else node
        elif not isinstance(node, Assign | Declare | Evaluate):
            return (node,)
        before: Nodes = ()
        while call := next((it for it in _sure_calls(node) if depth or it.name == self.name), None):
            statements, value = self._expanded(call, node, reading, depth)
            before += statements
            if isinstance(node, Evaluate) and node.value is call:
                return self._explained(before, depth)
            if value is None:
                raise RefusalError(f"{call.name} has no value that could stand for its call")
            node = substituted(node, lambda it: value if it is call else None)  # noqa: B023
        return self._explained((*before, node), depth)

    def _explained(self, nodes: Nodes, depth: int) -> Nodes:
        """The first statement that has changed gives the reason."""
        if depth or not (nodes and self._file) or self._is_explained:
            return nodes
        self._is_explained = True
        reason = f"{self.name} is inlined from {self._file}: a call hinders optimisation."
        return replace(nodes[0], comment=reason), *nodes[1:]

    def _expanded(
        self, call: Call, node: Node, reading: Reading, depth: int
    ) -> tuple[Nodes, Expression | None]:
        if depth >= _DEEPEST:
            raise RefusalError(f"the calls in {self.name} go too deep")
        callee = callee_of(self.site.view.program, reading, call)
        instance = Instance(self.site, callee, call, node.span.anchor, self._names)
        _require_first(call, node, instance.written, depth)
        statements, value = instance.statements, instance.value
        self.count += 1
        self._declared += instance.declarations
        statements = self._statements(statements, callee.reading, depth + 1)
        if any(isinstance(it, Call) and not it.intrinsic and not it.span for it in calls(statements)):
            raise RefusalError(f"{call.name} calls another routine under a condition")
        if not depth:
            self._file = PurePath(callee.reading.source.file).name
        return statements, read_of(instance.result) if instance.result else value


def _sure_calls(node: Node) -> Iterator[Call]:
    """Those that the statement makes whenever it runs, with the calls in a call's arguments before it."""

    def within(value: Expression | None) -> Iterator[Call]:
        if isinstance(value, Reference):
            inner = tuple(it.value for it in value.path if isinstance(it, Index))
        elif isinstance(value, Operation):
            inner = value.operands[: 1 if value.operator in ("&&", "||", "?:") else None]
        else:
            inner = value.arguments if isinstance(value, Call) and value.name != "merge" else ()
        for part in inner:
            yield from within(part)
        if isinstance(value, Call) and not value.intrinsic:
            yield value

    yield from within(node.arms[0].condition if isinstance(node, Branch) else getattr(node, "value", None))
    yield from within(getattr(node, "target", None))


def _require_first(call: Call, node: Node, written: list[Reference], depth: int) -> None:
    """The callee's statements come to run before all the rest of the calling one."""
    others = [it for it in parts_of(node) if isinstance(it, Call | Opaque) and it is not call]
    for other in others:
        if any(it.writes for it in other.effects or ()) or (other.effects is None and not depth):
            raise RefusalError(f"line {node.span.line} has other side effects beside the call of {call.name}")
    is_whole = getattr(node, "value", None) is call and not getattr(node, "operator", "")
    target = Operation("address", (node.target,)) if isinstance(node, Assign) else None
    if written and (depth or not is_whole or (target and not is_stable(target, written))):
        raise RefusalError(f"{call.name} changes variables in the middle of another statement or routine")
