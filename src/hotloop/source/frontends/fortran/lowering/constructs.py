"""The names that ASSOCIATE, BLOCK and FORALL bring in, and what those constructs evaluate when they start."""

from __future__ import annotations

import re
from dataclasses import replace

from hotloop.source.analysis.effects.accesses import accesses
from hotloop.source.analysis.effects.references import place_without_spans, without_spans
from hotloop.source.frontends.fortran.lexical.keywords import NAME, closing, split_list
from hotloop.source.frontends.fortran.lowering import sections
from hotloop.source.frontends.fortran.lowering.actions import LoweringContext, unknown
from hotloop.source.frontends.fortran.lowering.expressions import Parser
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER, UNKNOWN, WHOLE_ARRAY, is_derived
from hotloop.source.frontends.fortran.semantics.declarations import Declarations
from hotloop.source.frontends.fortran.semantics.scopes import Scope
from hotloop.source.frontends.fortran.semantics.symbols import Data
from hotloop.source.frontends.fortran.structure.units import Action, after_brackets
from hotloop.source.ir.expressions import (
    Access,
    Expression,
    Index,
    Kind,
    Opaque,
    Operation,
    Reference,
    Span,
    Step,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Declare, Evaluate, Node

_INDEX = re.compile(rf"({NAME})=(?!=)")


def unresolved_names(action: Action, context: LoweringContext, guard: Action | None) -> Scope:
    """Those of SELECT TYPE, and in a survey those of ASSOCIATE. They alias, so no rewrite may trust them."""
    scope = context.scope.nested(Declarations(""), action.statement.line)
    for pair in split_list(action.statement.text[action.start + len(action.keyword) : -1]):
        name, _, selector = pair.partition("=>")
        parser = Parser(selector or name, 0, context.scope, None, exact=False)
        value = parser.operand()
        if parser.tokens[parser.at]:
            parser.at = 0
            value = parser.expression()
        element, record = value.type, parser.record
        if guard and guard.keyword in ("typeis(", "classis("):
            element, record = scope.named_type(
                guard.statement.text[len(guard.keyword) : after_brackets(guard) - 1]
            )
        home = value.variable.home if isinstance(value, Reference) else None
        variable = Variable(name, scope.prefix + name, element, home=home)
        scope.define(name, Data(variable, element, parser.rank, (), record, sure=False))
    return scope


class Association:
    """Each name stands for the place that it selects. `head` has what is evaluated on entry."""

    def __init__(self, action: Action, span: Span, context: LoweringContext) -> None:
        self.scope = context.scope.nested(Declarations(""), span.start)
        self._span, self._indices = span, context.indices
        self._declared: list[Node] = []
        self._selected: list[Expression] = []
        parser = context.parser(action.statement, action.start + len(action.keyword))
        while not parser.at or parser.take(","):
            name = parser.tokens[parser.at]
            parser.at += 1
            parser.expect("=>")
            parser.doubt, parser.last, is_bracketed = "", None, parser.tokens[parser.at] in "(+"
            value = parser.expression()
            if isinstance(value, Reference) and not is_bracketed:
                data = self._alias(value, parser)
            else:
                data = self._copy(name, value)
            self.scope.define(name, replace(data, sure=data.sure and not parser.doubt))
        parser.expect(")")
        self.head = (Evaluate(Operation("list", tuple(self._selected)), span), *self._declared)

    def _alias(self, selector: Reference, parser: Parser) -> Data:
        self._selected.append(Operation("address", (selector,)))
        selector = place_without_spans(selector)
        array, rank = parser.last, len(sections.ranges(selector))
        data = Data(selector.variable, selector.type, rank, (), parser.record)
        if array and array.rank and not array.view and parser.tokens[parser.at - 1] != ")":
            return replace(
                data, path=tuple(map(self._fixed, selector.path[: -array.rank])), shape=array.shape
            )
        path, shape = tuple(map(self._fixed, selector.path)), ((sections.ONE, None),) * rank
        return replace(data, path=path, shape=shape, view=rank > 0)

    def _fixed(self, step: Step) -> Step:
        if not isinstance(step, Index) or step.whole:
            return step
        if sections.is_range(step.value):
            return Index(sections.new_range(*map(self._kept, step.value.operands)))
        return Index(self._kept(step.value))

    def _kept(self, value: Expression) -> Expression:
        """The value that a subscript has on entry, which the construct may go on to change."""
        read = accesses([value])
        if read is not None and all(it.reference.variable.key in self._indices for it in read):
            return value
        return Reference(self._new(f"subscript {len(self._declared)}", value.type, value), (), value.type)

    def _copy(self, name: str, value: Expression) -> Data:
        if sections.is_scalar(value) and not is_derived(value.type):
            return Data(self._new(name, value.type, value), value.type)
        return Data(self._new(name, WHOLE_ARRAY, value), value.type, sure=False)

    def _new(self, name: str, type_: Type, value: Expression) -> Variable:
        variable = Variable(
            name, self.scope.prefix + name, type_, Storage.LOCAL, self._span, False, True, target=False
        )
        self._declared.append(Declare(variable, value, self._span))
        return variable


def block_head(declarations: Declarations, scope: Scope, span: Span) -> tuple[Node, ...]:
    """A BLOCK reads what its bounds and lengths name, and then has new variables."""
    read: list[Access] = []
    declared: list[Node] = []
    for name in {name: None for it in (declarations.entities, *declarations.included) for name in it}:
        entity, data = declarations.entity(name), scope.lookup(name)
        if not (entity and isinstance(data, Data)) or data.variable.storage is not Storage.LOCAL:
            continue
        written = f"{entity.type} {name}({entity.shape})"
        if not data.sure or (is_derived(data.type) and not (data.record and data.record.is_plain())):
            return (unknown(written, span, f"{name} may have a final procedure"),)
        length = entity.type.partition("(")[2] if entity.type.startswith("character") else ""
        used = (word for word in re.findall(NAME, length) if isinstance(scope.find(word), Data))
        sizes = [Parser(word, 0, scope, None, exact=True).expression() for word in used]
        found = accesses([*sizes, *(without_spans(it) for ends in data.shape for it in ends if it)])
        if found is None:
            return (unknown(written, span, f"the bounds of {name} call a function"),)
        read += found
        data.variable = replace(data.variable, declared=span)
        declared.append(Declare(data.variable, None, span))
    return (
        (Evaluate(Opaque("block", UNKNOWN, None, tuple(read)), span), *declared) if read else tuple(declared)
    )


def with_own_indices(header: str, span: Span, context: LoweringContext) -> LoweringContext:
    """Inside a FORALL or a DO CONCURRENT, whose `header` follows the opening bracket."""
    scope = context.scope.nested(Declarations(""), span.start)
    keys = set()
    for found in filter(None, map(_INDEX.match, split_list(header[: closing(f"({header}", 0) - 2]))):
        name, outer = found[1], context.scope.find(found[1])
        like = outer if isinstance(outer, Data) and outer.type.kind is Kind.INTEGER else None
        type_, specifier = (like.type, like.variable.specifier) if like else (INTEGER, "integer")
        index = Variable(
            name, scope.prefix + name, type_, Storage.LOCAL, span, False, target=False, specifier=specifier
        )
        scope.define(name, Data(index, type_))
        keys.add(index.key)
    return context._replace(scope=scope, indices=context.indices | keys)
