"""Turns expressions into the model's. An lvalue becomes a `Reference`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hotloop.source.analysis.effects.accesses import accesses, evaluated, has_openmp, in_any_order, is_pure
from hotloop.source.analysis.effects.references import (
    OFFSET,
    ZERO,
    address,
    anywhere,
    element,
    extended,
    is_numeral,
)
from hotloop.source.frontends.c.lexical.text import TokenText
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import types
from hotloop.source.frontends.c.lowering.constants import Constants
from hotloop.source.frontends.c.lowering.variables import Variables
from hotloop.source.ir.expressions import (
    Access,
    Expression,
    Field,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Pointee,
    Reference,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Jump, Node, walk

_WHOLE = (Kind.INTEGER, Kind.LOGICAL)


@dataclass(frozen=True)
class ExpressionLowering:
    """The expressions of one routine."""

    text: TokenText
    types: types.Types
    variables: Variables
    this: Variable | None
    call: Callable[[ExpressionLowering, Cursor], Expression]
    statements: Callable[[ExpressionLowering, Cursor], tuple[Node, ...]]
    constants: Constants | None
    """None in a survey, which needs only this configuration."""

    def of(self, cursor: Cursor) -> Expression:
        value = self._convert(cursor)
        if cursor.is_implicit and value.span:
            return value
        span = self.text.span(cursor)
        if isinstance(value, Reference):
            return Reference(value.variable, value.path, value.type, span, _is_lvalue(cursor.bare))
        return replace(value, span=span)

    def type(self, cursor: Cursor) -> Type:
        return self.types.of(cursor.type)

    def variable(self, declaration: Cursor) -> Variable:
        return self.variables.of(declaration, self.text.file)

    def place(self, cursor: Cursor) -> Reference:
        value = self.of(cursor)
        return value if isinstance(value, Reference) else replace(self._anywhere(cursor), span=value.span)

    def bound(self, cursor: Cursor) -> Expression:
        """The pointer that a reference holds once it is bound to an expression."""
        value = self.of(cursor)
        if isinstance(value, Reference) and value.type.size != self.type(cursor).size:
            return address(Operation("cast", (value,), self.type(cursor)))
        return address(value)

    def unknown(self, cursor: Cursor) -> Opaque:
        return Opaque(self.text.quote(cursor), self.type(cursor))

    def made_from(
        self, cursor: Cursor, parts: Sequence[Expression], stored: Sequence[Reference] = ()
    ) -> Opaque:
        """A value of which only the effects are kept."""
        found = accesses(parts)
        if found is not None:
            found += [Access(place, writes=True) for place in stored]
        return Opaque(self.text.quote(cursor), self.type(cursor), effects=in_any_order(found))

    def behind(self, pointer: Expression, cursor: Cursor, offset: Expression = ZERO) -> Expression:
        return element(pointer, offset, self.type(cursor)) or self._anywhere(cursor)

    def subscript(self, cursor: Cursor) -> Expression:
        """Addresses wrap around as 64-bit integers do, so a conversion to such a type changes nothing."""
        return _without_wide_casts(self.of(cursor))

    def _anywhere(self, cursor: Cursor) -> Reference:
        return anywhere(self.text.quote(cursor), self.type(cursor))

    def _convert(self, cursor: Cursor) -> Expression:
        value = self._by_kind(cursor)
        if self.constants and isinstance(value, Literal):
            return self.constants.named(value, cursor, self.text)
        return value

    def _by_kind(self, cursor: Cursor) -> Expression:
        kind, operands = cursor.kind, cursor.operands
        if cursor.is_implicit or (kind in kinds.CASTS and operands):
            return self._cast(cursor, operands[-1])
        match kind:
            case kinds.NAME:
                return self._name(cursor)
            case kinds.SUBSCRIPT if len(operands) == 2:
                return self._subscripted(cursor, *operands)
            case kinds.BINARY | kinds.COMPOUND_ASSIGN if len(operands) == 2:
                return self._binary(cursor, *operands)
            case kinds.PARENTHESES if operands:
                return self._convert(operands[0])
            case kinds.MEMBER:
                return self._member(cursor)
            case kinds.CALL:
                return self.call(self, cursor)
            case kinds.UNARY if operands:
                return self._unary(cursor, operands[0])
            case kinds.CONDITIONAL if len(operands) == 3:
                return self._operation(cursor, "?:", [self.of(operand) for operand in operands])
            case kinds.THIS if self.this:
                return Reference(self.this, (), self.this.type)
            case kinds.STRING | kinds.IMAGINARY:
                return Literal(self.text.quote(cursor), self.type(cursor))
            case kinds.NULL_POINTER | kinds.GNU_NULL:
                return Literal(0, self.type(cursor))
            case kinds.LIST | kinds.COMPOUND_LITERAL if self.type(cursor).copyable:
                return self._listed(cursor)
            case kinds.STATEMENT_EXPRESSION if cursor.children:
                nodes = self.statements(self, cursor.children[0])
                if not any(isinstance(node, Jump) for node in walk(nodes)) and not has_openmp(nodes):
                    return self.made_from(cursor, [one for node in walk(nodes) for one in evaluated(node)])
        # What is left without operands is a number, a `sizeof` or a default argument.
        return ((kind == kinds.SIZE_OF or not operands) and self._constant(cursor)) or self.unknown(cursor)

    def _constant(self, cursor: Cursor) -> Literal | None:
        type_ = self.type(cursor)
        value = cursor.constant() if type_.kind in (*_WHOLE, Kind.REAL) else None
        return None if value is None else Literal(value, type_)

    def _listed(self, cursor: Cursor) -> Expression:
        parts = [self.of(operand) for operand in cursor.operands]
        if self.constants and types.computes_defaults(cursor.canonical_type):
            return Opaque(f"a default member initialiser of {self.type(cursor).spelling}", self.type(cursor))
        if self.type(cursor).kind in (Kind.ARRAY, Kind.RECORD, Kind.COMPLEX):
            return Operation("{}", tuple(parts), self.type(cursor)) if parts else self.made_from(cursor, ())
        return parts[0] if parts else Literal(0, self.type(cursor))

    def _name(self, cursor: Cursor) -> Expression:
        declaration = cursor.referenced
        if declaration is None or declaration.kind not in (kinds.VARIABLE, kinds.PARAMETER):
            if declaration and declaration.kind in kinds.FUNCTIONS:
                return Literal(declaration.name, self.type(cursor))
            return self._constant(cursor) or self.unknown(cursor)
        variable = self.variable(declaration)
        place = Reference(variable, (), variable.type)
        if variable.type.reference:
            return self.behind(place, cursor)
        is_named_constant = (
            variable.constant and declaration.kind == kinds.VARIABLE and not variable.type.volatile
        )
        return (is_named_constant and self._constant(cursor)) or place

    def _member(self, cursor: Cursor) -> Expression:
        field = cursor.referenced
        if field is None or field.kind != kinds.FIELD:
            is_plain = all(is_pure(self.of(operand)) for operand in cursor.operands)
            return self._name(cursor) if field and is_plain else self.unknown(cursor)
        holder = self.object(cursor)
        type_ = self.types.of(field.type)
        if not isinstance(holder, Reference):
            holds_address = type_.kind in (Kind.POINTER, Kind.ARRAY) or not type_.copyable
            return self._anywhere(cursor) if holds_address else self.made_from(cursor, [holder])
        step = Field(
            field.name, _is_overlaid(field), self.variables.specifier(field), self.variables.home(field)
        )
        if type_.reference:
            return self.behind(extended(holder, (step,), type_), cursor)
        type_ = self.type(cursor)
        if self.variables.is_restricted(field):
            type_ = replace(type_, pointee=Pointee.OWNED)
        return extended(holder, (step,), type_)

    def object(self, member: Cursor) -> Expression:
        """What stands before the dot, or behind the pointer before the arrow."""
        if not member.operands:
            pointer = Reference(self.this, (), self.this.type) if self.this else None
            return (pointer and element(pointer, ZERO, Type(Kind.RECORD))) or self._anywhere(member)
        base = member.operands[0]
        value = self.of(base)
        if value.type.kind is not Kind.POINTER:
            return value
        return element(value, ZERO, self.types.of(types.target(base.canonical_type))) or self._anywhere(
            member
        )

    def _subscripted(self, cursor: Cursor, base: Cursor, offset: Cursor) -> Expression:
        if self.type(base).kind is Kind.INTEGER:
            base, offset = offset, base
        array = (
            base.operands[0] if base.is_implicit and self.type(base.operands[0]).kind is Kind.ARRAY else base
        )
        value = self.of(array)
        if isinstance(value, Reference) and value.type.kind is Kind.ARRAY:
            step = Index(self.subscript(offset), types.extent(array.canonical_type))
            return extended(value, (step,), self.type(cursor))
        if value.type.kind is not Kind.POINTER:
            # A vector register, or a type that is unknown. The subscripts are kept for the metrics.
            known = value if isinstance(value, Reference) else self._anywhere(cursor)
            return extended(known, (Index(self.of(offset)),), self.type(cursor))
        return self.behind(value, cursor, self.subscript(offset))

    def _unary(self, cursor: Cursor, operand: Cursor) -> Expression:
        operator = cursor.operator
        if operator in ("++", "--"):
            place = self.place(operand)
            step = self.made_from(cursor, [place], [place])
            prefix = cursor.extent.start_code != operand.extent.start_code
            return replace(step, increment=1 if operator == "++" else -1, prefix=prefix)
        value = self.of(operand)
        if operator == "*" and self.constants and operand.bare.operator in ("++", "--"):
            # `*p++` lies somewhere behind p.
            return self.behind(self.of(operand.bare.operands[0]), cursor, replace(value, type=OFFSET))
        if operator == "*":
            return self.behind(value, cursor)
        if operator == "&":
            return address(value) if isinstance(value, Reference) else self.made_from(cursor, [value])
        if operator == "extension":
            return value
        if operator in ("real", "imag"):
            return self.made_from(cursor, [value])
        name = {"-": "neg", "+": "cast", "~": "~", "!": "!"}.get(operator)
        return self._operation(cursor, name, [value]) if name else self.unknown(cursor)

    def _binary(self, cursor: Cursor, left: Cursor, right: Cursor) -> Expression:
        operator = cursor.operator
        if operator == "=" or cursor.kind == kinds.COMPOUND_ASSIGN:
            place = self.place(left)
            return self.made_from(
                cursor, [address(place) if operator == "=" else place, self.of(right)], [place]
            )
        if operator in ("", ".*", "->*", "<=>"):
            return self.unknown(cursor)
        first, second = self.of(left), self.of(right)
        if operator == ",":
            return self.made_from(cursor, [first, second])
        if operator in ("+", "-") and self.type(cursor).kind in (Kind.POINTER, Kind.ARRAY):
            pointer, offset = (first, right) if first.type.kind is Kind.POINTER else (second, left)
            amount = self.subscript(offset)
            if operator == "-":
                amount = Operation("neg", (amount,), OFFSET)
            if reached := element(pointer, amount, self.types.of(types.target(cursor.canonical_type))):
                return address(reached)
        return self._operation(cursor, operator, [first, second])

    def _operation(self, cursor: Cursor, operator: str, operands: Sequence[Expression]) -> Expression:
        operation = Operation(operator, tuple(operands), types.decayed(self.type(cursor)))
        if all(isinstance(operand, Literal) for operand in operands) and (folded := self._constant(cursor)):
            return folded if all(map(is_numeral, operands)) else replace(folded, form=operation)
        return operation

    def _cast(self, cursor: Cursor, operand: Cursor) -> Expression:
        value, wanted = self.of(operand), self.type(cursor)
        if isinstance(value, Reference) and value.type.kind is Kind.ARRAY and wanted.kind is Kind.POINTER:
            first = Index(ZERO, types.extent(operand.canonical_type))
            return address(extended(value, (first,), self.types.of(types.target(operand.canonical_type))))
        wanted, given = types.decayed(wanted), types.decayed(self.type(operand))
        if wanted.kind is given.kind is Kind.POINTER:
            kept = self._same_target(cursor, operand)
        elif wanted.kind is given.kind is Kind.RECORD:
            kept = (
                cursor.is_implicit
                or types.class_of(cursor.type).identity == types.class_of(operand.type).identity
            )
        else:
            kept = _keeps_value(given, wanted) or (cursor.is_implicit and wanted.kind is Kind.UNKNOWN)
        # A cast to a reference type takes the operand's bytes as they are, with no load in between.
        if not cursor.is_implicit and isinstance(value, Reference) and not operand.is_implicit and not kept:
            return (
                self._anywhere(cursor) if wanted.kind is not Kind.UNKNOWN else self.made_from(cursor, [value])
            )
        return value if kept else self._operation(cursor, "cast", [value])

    def _same_target(self, cursor: Cursor, operand: Cursor) -> bool:
        """Whether two pointer types step through memory alike."""
        wanted, given = types.target(cursor.canonical_type), types.target(operand.canonical_type)
        if wanted.identity == given.identity:
            return True
        new, old = self.types.of(wanted), self.types.of(given)
        if new.kind is old.kind is Kind.RECORD:
            return cursor.is_implicit or types.class_of(wanted).identity == types.class_of(given).identity
        if new.kind is Kind.ARRAY:
            return cursor.is_implicit and old.kind is Kind.ARRAY
        return new.kind is not Kind.UNKNOWN and (new.kind, new.size, new.signed) == (
            old.kind,
            old.size,
            old.signed,
        )


def _without_wide_casts(value: Expression) -> Expression:
    if not isinstance(value, Operation) or value.type.size != 8:
        return value
    if value.operator == "cast" and value.operands[0].type.kind is Kind.INTEGER:
        return _without_wide_casts(value.operands[0])
    if value.operator in ("+", "-", "*") and value.type.kind is Kind.INTEGER:
        return replace(value, operands=tuple(map(_without_wide_casts, value.operands)))
    return value


def _is_lvalue(cursor: Cursor) -> bool:
    if cursor.kind == kinds.CALL and cursor.referenced:
        return types.is_reference(clang.getCursorResultType(cursor.referenced.raw))
    if cursor.kind == kinds.MEMBER and cursor.operands:
        base = cursor.operands[0]
        return base.canonical_type.kind != kinds.RECORD_TYPE or _is_lvalue(base.bare)
    return cursor.kind in (kinds.NAME, kinds.MEMBER, kinds.SUBSCRIPT) or cursor.operator == "*"


def _keeps_value(given: Type, wanted: Type) -> bool:
    if (given.kind, given.size, given.signed) == (wanted.kind, wanted.size, wanted.signed):
        return True
    if given.kind is wanted.kind is Kind.INTEGER and given.size and wanted.size:
        return wanted.size > given.size and (wanted.signed or not given.signed)
    return False


def _is_overlaid(field: Cursor) -> bool:
    """Bit-fields count, since neighbours share their bytes."""
    owner = field.owner
    while owner and owner.kind != kinds.UNION and clang.Cursor_isAnonymousRecordDecl(owner.raw):
        owner = owner.owner
    return bool(clang.Cursor_isBitField(field.raw)) or (owner is not None and owner.kind == kinds.UNION)
