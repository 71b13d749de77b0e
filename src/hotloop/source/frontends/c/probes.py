"""Works out, for each touch of a fact, the call that records it and where in the text that call goes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hotloop.source.analysis.effects.accesses import accesses, evaluated, is_stable, statement_accesses
from hotloop.source.analysis.effects.references import address
from hotloop.source.chains import Chain, chains, tied_to
from hotloop.source.facts import Touch
from hotloop.source.frontends.c.spelling import Speller, UnspellableError
from hotloop.source.ir.expressions import Call, Expression, Index, Operation, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Jump, Loop, Node, children, walk

Guards = tuple[Expression, ...]

_LABEL_MIXER = "((hl_word)0x9E3779B9UL << 32 | 0x7F4A7C15UL)"


@dataclass(frozen=True)
class Probe:
    statement: Node
    after: bool
    """It follows a declaration, whose own variables it may need. Otherwise it comes first."""
    code: str


def probes(touch: Touch, scope: Loop, speller: Speller, handle: str) -> list[Probe]:
    """`handle` names the variable that holds this execution of the scope."""
    found = []
    for chain in chains((scope,)):
        node = chain[-1]
        if (node.header if isinstance(node, Loop) else node.span) == touch.statement:
            found += [
                _probe(touch, chain, guards, speller, handle) for guards in _guards_in(node, touch.reference)
            ]
    if not found:
        raise UnspellableError
    return found


def _probe(touch: Touch, chain: Chain, guards: Guards, speller: Speller, handle: str) -> Probe:
    anchored = _anchor(chain, speller.text)
    statement = anchored[-1]
    needed = [address(touch.reference), *guards, *touch.label]
    # Statements that share one text, from a macro or a comma, run after the probe or before it as one.
    siblings = children(anchored[-2]) if len(anchored) > 1 else ()
    group = tuple(node for node in siblings if node.span.start == statement.span.start)
    if statement is not chain[-1] or len(group) > 1:
        is_declaration = all(isinstance(node, Declare) for node in group)
        if not (
            is_declaration or isinstance(chain[-1], Loop) or _are_stable(needed, _before(group, chain[-1]))
        ):
            raise UnspellableError
    if not _are_stable(needed, _side_effects(chain[-1])):
        raise UnspellableError
    label = "0"
    for part in touch.label:
        label = f"({label} * {_LABEL_MIXER} + (hl_word){speller.value(part)})"
    place = speller.place(touch.reference)
    conditions = [*_first_rounds(anchored, needed, speller), handle, *map(speller.value, guards)]
    call = f"hl_touch({handle}, &{place}, sizeof({place}), {int(touch.writes)}, {label})"
    return Probe(statement, isinstance(statement, Declare), f"(void)({' && '.join(conditions)} && {call})")


def _anchor(chain: Chain, text: bytes) -> Chain:
    """The statement beside which a probe for the last of the chain can stand."""
    while tied_to(chain) < len(chain) - 1:
        # Tied loops have bounds that do not change, so the innermost body will do.
        body = children(chain[-1])
        if not body:
            raise UnspellableError
        chain = (*chain, body[0])
    while len(chain) > 1:
        node, parent = chain[-1], chain[-2]
        if isinstance(parent, Loop) and any(node is part for part in parent.control):
            raise UnspellableError
        under_directive = isinstance(parent, Block) and any(
            one.words == ("atomic",) for one in parent.directives
        )
        in_header = (
            isinstance(parent, Block)
            and node.span.start > parent.span.start
            and isinstance(parent.body[-1], Branch)
            and parent.body[-1].span == parent.span
        )
        is_whole = node.span.start > parent.span.start or (
            isinstance(parent, Block) and bool(parent.directives)
        )
        if (
            is_whole
            and not (under_directive or in_header)
            and text[node.span.end - 1 : node.span.end] in (b";", b"}", b")")
        ):
            return chain
        if not isinstance(parent, Block):
            raise UnspellableError
        chain = chain[:-1]
    return chain


def _before(group: tuple[Node, ...], node: Node) -> list[Reference]:
    earlier = []
    for other in walk(group):
        if other is node:
            break
        earlier += evaluated(other)
    return _written(earlier)


def _side_effects(node: Node) -> list[Reference]:
    """What a statement writes while it evaluates its operands."""
    if isinstance(node, Assign):
        return _written([node.value, address(node.target)])
    if isinstance(node, Declare):
        return _written([node.value] if node.value else [])
    return [] if isinstance(node, Loop) else _written(evaluated(node))


def _written(expressions: Sequence[Expression]) -> list[Reference]:
    found = accesses(expressions)
    if found is None:
        raise UnspellableError
    return [access.reference for access in found if access.writes]


def _are_stable(values: Sequence[Expression], written: Sequence[Reference]) -> bool:
    return all(is_stable(value, written) for value in values)


def _first_rounds(chain: Chain, needed: Sequence[Expression], speller: Speller) -> Iterator[str]:
    """Conditions that skip the rounds of a loop which would only repeat the touches of its first.

    This makes the test of a matrix product take n² calls instead of n³.
    """
    varying = list(needed)
    indices: set[str] = set()
    for node in reversed(chain[:-1]):
        if isinstance(node, Block):
            continue
        found = statement_accesses((node,))
        if not isinstance(node, Loop) or not node.bounds or found is None:
            return
        if any(isinstance(inner, Jump) for inner in walk(node.body)):
            return
        bounds = node.bounds
        written = [one.reference for one in found if one.writes and one.reference.variable.key not in indices]
        if _are_stable([*varying, bounds.first], written):
            yield speller.value(
                Operation(
                    "==", (Reference(bounds.index), Operation("cast", (bounds.first,), bounds.index.type))
                )
            )
        indices.add(bounds.index.key)
        varying += [bounds.first, bounds.limit, bounds.step]


def _guards_in(node: Node, wanted: Reference) -> list[Guards]:
    """For each time that a statement evaluates a reference, the conditions under which it does."""
    if isinstance(node, Branch):
        found: list[Guards] = []
        failed: Guards = ()
        for arm in node.arms:
            if arm.condition:
                found += _guards(arm.condition, wanted, failed)
                failed += (_negated(arm.condition),)
        return found
    own = [node.target] if isinstance(node, Assign) else []
    return list(dict.fromkeys(one for part in (*own, *evaluated(node)) for one in _guards(part, wanted, ())))


def _guards(value: Expression, wanted: Reference, guards: Guards) -> Iterator[Guards]:
    inner: list[tuple[Expression, Guards]] = []
    if isinstance(value, Reference):
        if value == wanted:
            yield guards
        inner = [(step.value, guards) for step in value.path if isinstance(step, Index)]
    elif isinstance(value, Call):
        inner = [(argument, guards) for argument in value.arguments]
    elif isinstance(value, Operation):
        first = value.operands[0]
        holds, fails = (*guards, first), (*guards, _negated(first))
        later = {"?:": (holds, fails), "&&": (holds,), "||": (fails,)}.get(value.operator)
        conditions = (guards, *later) if later else (guards,) * len(value.operands)
        inner = list(zip(value.operands, conditions, strict=True))
    for part, condition in inner:
        yield from _guards(part, wanted, condition)


def _negated(condition: Expression) -> Operation:
    return Operation("!", (condition,))
