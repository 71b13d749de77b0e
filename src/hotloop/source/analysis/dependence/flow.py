"""How values flow through a routine's own variables: which are set before use, and which are read later."""

import re
from dataclasses import dataclass
from functools import cached_property

from hotloop.source.analysis.dependence.mentions import Mention, parts_of
from hotloop.source.ir.expressions import Call, Opaque, Storage, Variable
from hotloop.source.ir.loops import (
    Assign,
    Block,
    Branch,
    Declare,
    Evaluate,
    Jump,
    Loop,
    Node,
    Routine,
    SourceFile,
    children,
    walk,
)

_WORD = re.compile(r"[A-Za-z_]\w*")
_OTHER_TEXT = re.compile(r"^[ \t]*(?:#\s*)?(?:include|define)\b", re.IGNORECASE | re.MULTILINE)
_LOC = re.compile(r"\bloc[\s&]*\([\s&]*(\w+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class FlowSummary:
    """Sets hold variables' keys, and bare names where only the text of a use is known."""

    exposed: frozenset[str] = frozenset()
    """May be read before it is set."""
    killed: frozenset[str] = frozenset()
    """Is set on every way through."""
    changed: frozenset[str] = frozenset()
    jumps: bool = False


def _name(word: str) -> str:
    return f" {word.lower()}"


def _both(variable: Variable) -> frozenset[str]:
    return frozenset((variable.key, _name(variable.name)))


def _is_unmodelled(node: Node) -> bool:
    """A construct that the front ends give as an opaque statement, followed by the statements inside it."""
    match node:
        case Block(body=(Evaluate(value=Opaque(effects=None), span=head), *_), span=whole):
            return head.start == whole.start
    return False


class Flow:
    """Answers for one routine. Nodes are told apart by identity, since hashing a tree is slow."""

    def __init__(self, source: SourceFile, routine: Routine, earlier: "Flow | None" = None) -> None:
        """`earlier` is that of the routine before a transform, which leaves most statements as they were."""
        self.source = source
        self.routine = routine
        self.fortran = source.language.is_fortran
        self._summaries: dict[int, tuple[Node, FlowSummary]] = earlier._summaries if earlier else {}
        self._live: dict[int, frozenset[str]] = {}
        nodes = list(walk(routine.body))
        self._parents = {id(child): node for node in nodes for child in children(node)}
        self._labels: list[Node] = [node for node in nodes if isinstance(node, Jump) and node.kind == "label"]

    @cached_property
    def changed(self) -> frozenset[str]:
        """The variables that the routine sets."""
        return self.sequence(self.routine.body).changed

    def summary(self, node: Node) -> FlowSummary:
        if id(node) not in self._summaries:
            self._summaries[id(node)] = node, self._summarise(node)
        return self._summaries[id(node)][1]

    def sequence(self, nodes: tuple[Node, ...]) -> FlowSummary:
        exposed: set[str] = set()
        changed: set[str] = set()
        set_here: set[str] = set()
        killed: set[str] = set()
        jumps = False
        for summary in map(self.summary, nodes):
            exposed |= summary.exposed - set_here
            changed |= summary.changed
            set_here |= summary.killed
            if not jumps:
                killed |= summary.killed
            jumps |= summary.jumps
        return FlowSummary(frozenset(exposed), frozenset(killed), frozenset(changed), jumps)

    def set_before_use(self, variable: Variable, loop: Loop) -> bool:
        """Neither the header nor an iteration reads a value that the same iteration did not set."""
        return not _both(variable) & (
            self.header(loop).exposed | self.sequence(loop.control + loop.body).exposed
        )

    def header(self, loop: Loop) -> FlowSummary:
        return self._own(loop)

    def reads_itself(self, variable: Variable, node: Node) -> bool:
        """The statement may read the variable, those inside it apart."""
        clauses = self._named_by_clauses(node) if isinstance(node, Loop | Block) else frozenset()
        return bool(_both(variable) & (self._own(node).exposed | clauses))

    def read_after(self, variable: Variable, loop: Node) -> bool:
        """The value that the loop leaves in the variable may be used."""
        own = variable.storage is Storage.LOCAL or (variable.storage is Storage.ARGUMENT and not self.fortran)
        escapes = variable.escapes and not self._is_unread_inside(variable)
        if (escapes or not own) and variable.key not in self.routine.scratch:
            return True
        if _both(variable) & (self._located | self._read_unseen(loop) | self._configured(loop)):
            return True
        return any(_both(variable) & self._live_after(node) for node in [loop, *self._labels])

    def _configured(self, loop: Node | None = None) -> frozenset[str]:
        """What another configuration may read in the routine, after this loop if one is given."""
        outermost: Node | None = loop
        while outermost and (parent := self.parent(outermost)):
            outermost = parent
        start = self.routine.span.start if self._labels or not outermost else outermost.span.start
        later = (it for it in self.source.configurable if start <= it.span.end <= self.routine.span.end)
        return frozenset(
            _name(word) for it in later if not (loop and loop.span in it.span) for word in it.names
        )

    def _is_unread_inside(self, variable: Variable) -> bool:
        """Only internal procedures can reach it, and they name it only in loops that count with it."""
        if variable.key not in self.routine.hosted or self._internal is None:
            return False
        return not _both(variable) & self._internal

    @cached_property
    def _internal(self) -> frozenset[str] | None:
        """What the internal procedures may read of their host's. None if some of their text is elsewhere."""
        whole, text = self.routine.span, self.source.text.decode("latin-1")
        inner = [it for it in self.source.routines if whole.start < it.span.start < whole.end]
        if not inner or _OTHER_TEXT.search(text):
            return None
        read: set[str] = set()
        for routine in inner:
            read |= self.sequence(routine.body).exposed
            loops = [it for it in walk(routine.body) if isinstance(it, Loop)]
            counting = [(it.bounds.index.name.lower(), it.span) for it in loops if it.bounds]
            # The model leaves out declarations, whose bounds may read a variable too.
            for word in _WORD.finditer(text, routine.span.start, routine.span.end):
                at, name = word.start(), word[0].lower()
                if not any(name == index and span.start <= at < span.end for index, span in counting):
                    read.add(_name(name))
        return frozenset(read)

    @cached_property
    def _located(self) -> frozenset[str]:
        """Those whose address LOC hands to a Cray pointer, which needs no TARGET."""
        text = self.source.text[self.routine.span.start : self.routine.span.end].decode("latin-1")
        return frozenset(map(_name, _LOC.findall(text) if self.fortran else ()))

    def _read_unseen(self, node: Node) -> frozenset[str]:
        """What any later statement may read: under a name that ASSOCIATE gave it, or by throwing out of a `try`."""
        parent = self.parent(node)
        if parent is None:
            return frozenset()
        found = self._read_unseen(parent)
        if isinstance(parent, Block) and self.fortran:
            is_head = parent.body[0].span.start == parent.span.start
            return found | self.summary(parent.body[0]).exposed if is_head else found
        if isinstance(parent, Block) and _is_unmodelled(parent):
            handlers = (self.summary(it).exposed for it in parent.body if _is_unmodelled(it))
            return found.union(self._live_after(parent), *handlers)
        return found

    def named_in_unread_code(self, variable: Variable) -> bool:
        """A clause, or a statement that the front end does not model, may read it."""
        return _name(variable.name) in self.sequence(self.routine.body).exposed | self._configured()

    def parent(self, node: Node) -> Node | None:
        return self._parents.get(id(node))

    def following(self, node: Node) -> tuple[Node, ...]:
        """The statements after it in the same body."""
        parent = self.parent(node)
        if isinstance(parent, Branch):
            bodies = [arm.body for arm in parent.arms]
        else:
            bodies = [self.routine.body if parent is None else children(parent)]
        return next((body[n + 1 :] for body in bodies for n, it in enumerate(body) if it is node), ())

    def _live_after(self, node: Node) -> frozenset[str]:
        if id(node) not in self._live:
            parent = self.parent(node)
            later = frozenset() if parent is None else self._live_after(parent)
            if isinstance(parent, Loop):
                later |= self._own(parent).exposed | self.sequence(children(parent)).exposed
            elif isinstance(parent, Branch):
                # One case of a switch may run on into the next.
                later = later.union(*(self.sequence(arm.body).exposed for arm in parent.arms[1:]))
            if isinstance(parent, Loop | Block):
                later |= self._named_by_clauses(parent)
            rest = self.sequence(self.following(node))
            self._live[id(node)] = rest.exposed | (later - rest.killed)
        return self._live[id(node)]

    def _own(self, node: Node) -> FlowSummary:
        exposed: set[str] = set()
        changed: set[str] = set()
        for part in parts_of(node):
            if isinstance(part, Mention):
                if part.writes and part.direct:
                    changed.add(part.reference.variable.key)
                else:
                    exposed.add(part.reference.variable.key)
            elif isinstance(part, Opaque) and part.effects is None:
                exposed.update(map(_name, _WORD.findall(f"{self._text_of(node)} {part.text}")))
        if self.fortran and isinstance(node, Jump) and node.kind not in ("label", "break", "continue"):
            # The model keeps no value for a computed GO TO, a STOP or an alternate RETURN.
            exposed.update(map(_name, _WORD.findall(self._text_of(node))))
        return FlowSummary(frozenset(exposed), changed=frozenset(changed))

    def _text_of(self, node: Node) -> str:
        span = node.header if isinstance(node, Loop) else node.span
        return self.source.text[span.start : span.end].decode("latin-1")

    @staticmethod
    def _named_by_clauses(node: Loop | Block) -> frozenset[str]:
        return frozenset(
            _name(word)
            for directive in node.directives
            for clause in directive.clauses
            if clause.name not in ("private", "shared", "default")
            for word in _WORD.findall(clause.argument)
        )

    def _summarise(self, node: Node) -> FlowSummary:
        own = self._own(node)
        if isinstance(node, Assign):
            whole = frozenset() if node.target.path else _both(node.target.variable)
            return FlowSummary(own.exposed, whole, own.changed)
        if isinstance(node, Declare):
            if node.variable.storage in (Storage.STATIC, Storage.THREAD):
                return own
            return FlowSummary(own.exposed, frozenset({node.variable.key}), own.changed | {node.variable.key})
        if isinstance(node, Branch):
            arms = [self.sequence(arm.body) for arm in node.arms]
            complete = any(arm.condition is None for arm in node.arms)
            return FlowSummary(
                own.exposed.union(*(arm.exposed for arm in arms)),
                frozenset.intersection(*(arm.killed for arm in arms)) if complete else frozenset(),
                own.changed.union(*(arm.changed for arm in arms)),
                any(arm.jumps for arm in arms),
            )
        if isinstance(node, Block):
            inner = self.sequence(node.body)
            # Under a directive, a statement may run on a private copy or on another thread.
            killed = frozenset() if node.directives else inner.killed
            return FlowSummary(
                inner.exposed | self._named_by_clauses(node), killed, inner.changed, inner.jumps
            )
        if isinstance(node, Loop):
            return self._summarise_loop(node, own)
        if isinstance(node, Evaluate) and isinstance(node.value, Call):
            wholly = (_both(it.reference.variable) for it in node.value.effects or () if it.kills)
            return FlowSummary(own.exposed, frozenset[str]().union(*wholly), own.changed)
        return FlowSummary(own.exposed, changed=own.changed, jumps=isinstance(node, Jump))

    def _summarise_loop(self, loop: Loop, own: FlowSummary) -> FlowSummary:
        body = self.sequence(loop.body)
        control = [self.summary(node) for node in loop.control]
        index = _both(loop.bounds.index) if loop.bounds else frozenset()
        exposed = own.exposed.union(body.exposed - index, *(part.exposed for part in control))
        changed = own.changed.union(body.changed, index, *(part.changed for part in control))
        leaves = body.jumps and any(isinstance(n, Jump) and n.kind == "goto" for n in walk(loop.body))
        killed = frozenset() if loop.directives else index
        return FlowSummary(exposed | self._named_by_clauses(loop), killed, changed, leaves)
