"""Parses the expressions of one statement straight into the loop model, with types and resolved names.

A survey needs few spans, so there the nodes for scalars are made once and shared.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

from hotloop.source.analysis.effects.dummies import bound_call
from hotloop.source.analysis.effects.references import is_numeral, substituted, without_spans
from hotloop.source.frontends.fortran.lexical.keywords import FortranSyntaxError
from hotloop.source.frontends.fortran.lexical.tokens import Place, Tokens, is_name
from hotloop.source.frontends.fortran.lowering import sections
from hotloop.source.frontends.fortran.lowering.constructors import (
    new_call,
    new_literal,
    new_operation,
    new_reference,
)
from hotloop.source.frontends.fortran.lowering.effects import reads
from hotloop.source.frontends.fortran.semantics import intrinsics
from hotloop.source.frontends.fortran.semantics.datatypes import (
    CHARACTER,
    INTEGER,
    LOGICAL,
    UNKNOWN,
    WHOLE_ARRAY,
    is_derived,
    numeric,
    promoted,
)
from hotloop.source.frontends.fortran.semantics.symbols import Data, DerivedType, Names, Procedure
from hotloop.source.ir.expressions import (
    Call,
    Doubt,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Reference,
    Span,
    Step,
    Type,
    Variable,
)

_DEFINED, _NOT, _SUM = 1, 5, 8
_BINARY = {
    token: (level, spelling)
    for level, operators in enumerate(
        (
            {".": "."},
            {".eqv.": "==", ".neqv.": "!=", ".xor.": "!="},
            {".or.": "||"},
            {".and.": "&&"},
            {},
            {".eq.": "==", ".ne.": "!=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">=", "/=": "!="}
            | {"<>": "!=", "==": "==", "<": "<", "<=": "<=", ">": ">", ">=": ">="},
            {"//": "//"},
            {"+": "+", "-": "-"},
            {"*": "*", "/": "/"},
            {"**": "**"},
        ),
        _DEFINED,
    )
    for token, spelling in operators.items()
}
_FOLD: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_RADIXES = frozenset("boxz")
_GOES_ON = frozenset({"(", "(/", "%", ".", "[", "''", *_RADIXES})
_ENDS_ARGUMENT = frozenset({",", ")"})
_ENDS_BOUND = frozenset({",", ")", ":", "]"})
_ANYWHERE = Opaque(":", INTEGER, None, ())
_LONGEST_SHARED = 40
"""Tokens in a list of subscripts that a survey works out only once."""
_ASSUMED_SIZE = Opaque("*", INTEGER, None, ())
_PART = Field("substring", overlaid=True)
_OVERLOADED = "it applies an operator to a derived type"
_UNSEEN = "hotloop cannot see how {} is declared, or what shares its storage"


class Parser(Tokens):
    doubt = ""
    """Set once something was read whose effects the model does not hold."""
    rank = 0
    record: DerivedType | None = None
    last: Data | None = None
    """These three are of the reference that was read last."""
    sweep = 0
    """In a survey, how many implicit loops are around what is being read."""
    upper_bounds: tuple[Expression, ...] = ()
    """Of the sections that implicit loops sweep."""

    def __init__(self, text: str, start: int, names: Names, place: Place | None, exact: bool) -> None:
        Tokens.__init__(self, text, start, place, exact)
        self.names, self._source = names, place[0] if place else None
        self._scalars = {} if exact else names.scalars

    def expression(self, floor: int = 0) -> Expression:
        tokens, first = self.tokens, self.at
        left = self._scalars.get(tokens[first])
        if left is None or tokens[first + 1] in _GOES_ON:
            left = self._by_macro(self.operand(), first)
        else:
            self.at = first + 1
        while (binary := _BINARY.get(tokens[self.at])) and binary[0] >= floor:
            level, spelling = binary
            self.at += 1
            if level == _DEFINED:
                left = self._defined(first, left)
                continue
            right = self.expression(level + (spelling != "**"))
            result = left.type
            if result is not right.type or result.kind is Kind.RECORD:
                if is_derived(result) or is_derived(right.type):
                    self.doubt = _OVERLOADED
                result = promoted(result, right.type) if level >= _SUM else result
            span = self.span(first) if self._exact else None
            if level < _SUM:
                left = new_operation(
                    spelling, (left, right), CHARACTER if spelling == "//" else LOGICAL, span
                )
            elif type(left) is Literal and type(right) is Literal and result.kind is Kind.INTEGER:
                left = self._by_macro(_folded(spelling, left, right, span), first)
            else:
                left = new_operation(spelling, (left, right), result, span)
        return left

    def _by_macro(self, value: Expression, first: int) -> Expression:
        """A number that a macro stands for is a named constant, since another build may define it otherwise."""
        if type(value) is not Literal or not (self._exact and self._source and self._source.preprocessed):
            return value
        span = self.span(first)
        name = self._source.macro_at(span) if span and value.type is not CHARACTER else ""
        return replace(value, span=span, name=name, form=None) if name else value

    def _defined(self, first: int, *left: Expression) -> Call:
        name = self._name()
        self.expect(".")
        right = self.expression(_DEFINED + 1) if left else self.operand()
        symbol = self.names.lookup(f"operator(.{name}.)")
        procedure = symbol if isinstance(symbol, Procedure) else Procedure()
        return new_call(
            f".{name}.",
            (*left, right),
            procedure.type,
            self.span(first),
            symbols=procedure.symbols,
            scalar=False,
        )

    def operand(self) -> Expression:
        first = self.at
        token = self.tokens[first]
        self.at += 1
        if is_name(token):
            return self._named(token, first)
        if token == "(":
            inner = self.expression()
            if self.take(")"):
                return inner
            if self._exact and (repeated := self._implied_do(inner, first)):
                return repeated
            return self._group([inner, *self.items(")", started=True)], first)
        if token in ("-", "+", ".not."):
            value = self.expression(_NOT if token == ".not." else _SUM + 1)
            if token == "-" and (number := intrinsics.integer_value(value)) is not None:
                form = None if is_numeral(value) else new_operation("neg", (value,), value.type)
                return new_literal(-number, value.type, self._detail(first), form=form)
            self.doubt = _OVERLOADED if is_derived(value.type) else self.doubt
            spelling = "neg" if token == "-" else "!"
            return (
                value if token == "+" else new_operation(spelling, (value,), value.type, self._detail(first))
            )
        if token in ("(/", "["):
            self._skip_type()
            return self._group(self.items("/)" if token == "(/" else "]"), first)
        if token == ".":
            return self._defined(first)
        if token == "%" and self.tokens[self.at] == "loc":
            return self.operand()
        if token[:1].isdigit() or token.startswith("''") or (token[:1] == "." and token not in _BINARY):
            return self._literal(token, first)
        self.at = first
        raise self._unexpected("a value")

    def _group(self, items: list[Expression], first: int) -> Expression:
        """An array constructor, an implied DO or a complex constant."""
        result = items[0].type if items else UNKNOWN
        if self.tokens[first] == "(" and len(items) == 2:
            result = numeric("complex", max(items[0].type.size or 4, items[1].type.size or 4))
        elif result.kind is not Kind.RECORD:
            result = Type(result.kind, result.size, "constructor")
        return new_operation("list", tuple(items), result, self._detail(first))

    def _implied_do(self, item: Expression, first: int) -> Expression | None:
        """`(a(i), i = 1, n)` is kept as what it reads. None, with nothing more read, for a complex constant."""
        start, items = self.at, [item]
        while self.take(",") and self.tokens[self.at + 1] != "=":
            items.append(self.expression())
        if self.tokens[self.at + 1] != "=":
            self.at = start
            return None
        index = self.operand()
        self.at += 1
        bounds, found = self.items(")"), None
        if isinstance(index, Reference) and len(bounds) in (2, 3):
            values = {index.variable.key: sections.new_range(*bounds)}
            found = reads(map(without_spans, [*bounds, *(substituted(it, values) for it in items)]))
        text = "".join(self.tokens[first : self.at])
        result = Type(item.type.kind, item.type.size, "constructor")
        return Opaque(text, result, self.span(first), found, implied_do=(tuple(items), (index, *bounds)))

    def shape(self) -> tuple[tuple[Expression | None, Expression | None], ...]:
        """The bounds in an array's declaration."""
        found: list[tuple[Expression | None, Expression | None]] = []
        while not found or self.take(","):
            lower, upper = None, self._extent()
            if self.take(":"):
                lower, upper = upper, self._extent()
            found.append((lower or sections.ONE, upper))
        self.expect("")
        return tuple(found)

    def _extent(self) -> Expression | None:
        if self.take("*"):
            return _ASSUMED_SIZE
        return None if self.tokens[self.at] in (":", ",", "") else self.expression()

    def _literal(self, token: str, first: int) -> Literal:
        digits, _, kind = token.partition("_")
        value: int | str = token
        if token[-1] == "'":
            result = CHARACTER
            if self.tokens[self.at] in _RADIXES:  # As in DEC's '1F'X.
                self.at, result = self.at + 1, INTEGER
            elif self.take("("):
                self.items(")")
        elif token[0] == "." and token[1].isalpha():
            result = LOGICAL
        elif digits.isdecimal():
            value, result = int(digits[:99]), INTEGER
        else:
            defaults = self.names.defaults
            size = defaults.double if "d" in digits else 16 if "q" in digits else defaults.real
            result = numeric("real", constant_value(kind, self.names) if kind else size)
        literal = new_literal(value, result, self._detail(first))
        if not self._exact:
            self._scalars[token] = literal
        return literal

    def items(self, closer: str, started: bool = False) -> list[Expression]:
        """A list in any statement, up to and including `closer`. Keywords, stars and colons are passed over."""
        items, tokens = [], self.tokens
        while tokens[self.at] != closer:
            if started and tokens[self.at] in (",", "=", ":", "'"):
                self.at += 1
            elif started:
                self.expect(closer)
            started = True
            if tokens[self.at + 1] == "=":
                self.at += 2
            if not self.take("*") and tokens[self.at] not in (":", closer):
                items.append(self.expression())
        self.at += 1
        return items

    def arguments(self, whole_arrays: bool) -> tuple[tuple[Expression, ...], list[str]]:
        """Of a call, with their keywords. With `whole_arrays`, a survey does not count a bare array as read."""
        tokens, scalars = self.tokens, self._scalars
        arguments, keywords = [], []
        self.at += 1
        while (token := tokens[self.at]) != ")":
            following = tokens[self.at + 1]
            if following in _ENDS_ARGUMENT and token in scalars:
                arguments.append(scalars[token])
                self.at += 1
            elif following == "=":
                keywords.append(token)
                self.at += 2
                continue
            elif token in ("*", "&", ","):
                self.at += token != ","  # An alternate return, or an argument that is left out.
                self.at += following.isdigit() and token != ","
            elif (
                whole_arrays
                and not self._exact
                and following in _ENDS_ARGUMENT
                and (array := self._whole_array(token))
            ):
                arguments.append(array)
            else:
                self.at += token == "%"
                arguments.append(self.expression())
            if tokens[self.at] == ",":
                self.at += 1
            elif tokens[self.at] != ")":
                raise self._unexpected("',' or ')'")
        self.at += 1
        return tuple(arguments), keywords

    def _whole_array(self, token: str) -> Reference | None:
        symbol = self.names.lookup(token) if is_name(token) else None
        if type(symbol) is not Data or not symbol.rank:
            return None
        self.at += 1
        return new_reference(symbol.variable, symbol.path, WHOLE_ARRAY, self._detail(self.at - 1))

    def _named(self, name: str, first: int) -> Expression:
        following = self.tokens[self.at]
        if following.startswith("''"):
            self.at += 1
            return new_literal(name, INTEGER if name in "bozx" else CHARACTER, self._detail(first))
        symbol = self.names.lookup(name)
        if type(symbol) is Data:
            if following == "(" and not symbol.rank and not self._has_colon():
                return self._function(name, symbol, first)
            if following == "(" and not symbol.rank and symbol.type is not CHARACTER:
                symbol = self.names.assume_array(name, 1)
            if following in _GOES_ON or symbol.rank:
                return self.reference(symbol, first)
            self._vouch(name, symbol)
            self.rank, self.record = 0, symbol.record
            span = self._detail(first)
            scalar: Expression = new_reference(symbol.variable, symbol.path, symbol.type, span)
            if symbol.value is not None:
                scalar = new_literal(symbol.value, symbol.type, span, name)
            if not self._exact:
                self._scalars[name] = scalar
            return scalar
        assert type(symbol) is Procedure
        if following != "(":
            return Opaque(name, UNKNOWN, self._detail(first), ())
        return self._call(name, symbol, first)

    def _vouch(self, name: str, symbol: Data) -> None:
        if symbol.rival:
            self.doubt = f"the branch at {symbol.rival} declares {name} otherwise, for another build"
        elif not symbol.sure:
            self.doubt = _UNSEEN.format(name)

    def _function(self, name: str, symbol: Data, first: int) -> Expression:
        if name in intrinsics.RESULT and not symbol.dummy and not self.names.imports(name):
            return self._intrinsic(name, first)
        call = self._call(
            name, Procedure((symbol.variable.key if symbol.dummy else name,), symbol.type), first
        )
        if symbol.declared or not call.arguments or not self.names.might_be_array(name):
            return call
        if any(each.type.kind not in (Kind.INTEGER, Kind.UNKNOWN) for each in call.arguments):
            return call
        self.doubt = _UNSEEN.format(name)
        path = tuple(map(Index, reversed(call.arguments)))
        return new_reference(self.names.assume_array(name, len(path)).variable, path, symbol.type, call.span)

    def _call(self, name: str, procedure: Procedure, first: int, *passed: Expression) -> Call:
        arguments, keywords = self.arguments(whole_arrays=True) if self.tokens[self.at] == "(" else ((), [])
        if self.tokens[self.at] == "(":
            self.arguments(whole_arrays=True)  # A constructor's type parameters came first.
        return self.called(name, procedure, passed + arguments, keywords, self.span(first))

    def called(
        self,
        name: str,
        procedure: Procedure,
        arguments: tuple[Expression, ...],
        keywords: list[str],
        span: Span | None,
    ) -> Call:
        call = new_call(
            name, arguments, procedure.type, span, None, False, procedure.symbols, tuple(keywords)
        )
        if not self._exact:
            return replace(call, effects=procedure.summary.effects) if procedure.summary else call
        if procedure.is_constructor:
            return replace(call, effects=(), scalar=True)
        call = replace(call, scalar=procedure.scalar, by_reference=True, doubt=procedure.doubt)
        if self.doubt:
            return replace(call, doubt=Doubt(self.doubt))
        call = replace(call, label=procedure.label) if procedure.label else call
        return (procedure.summary and bound_call(procedure.summary, call)) or call

    def _intrinsic(self, name: str, first: int) -> Expression:
        arguments, keywords = self.arguments(whole_arrays=False)
        if not arguments:
            raise FortranSyntaxError(f"{name.upper()} needs an argument")
        result = intrinsics.result_type(name, arguments, self.names.defaults)
        span = self._detail(first)
        values = [it for it in map(intrinsics.integer_value, arguments) if it is not None]
        if name in ("min", "max") and len(values) == len(arguments) and not self._exact:
            return new_literal(min(values) if name == "min" else max(values), result, span)
        if intrinsics.is_inquiry(name):
            text = "".join(self.tokens[first : self.at])
            if (value := intrinsics.folded(name, arguments, keywords)) is not None:
                return new_literal(value, INTEGER, span, text)
            if not self._exact:
                return Opaque(text, result, span, ())
            # An assignment may change a string's length, so LEN counts as a read.
            if name != "len" and (len(keywords) < len(arguments) or keywords[0] not in ("dim", "kind")):
                arguments = (sections.inquired(arguments[0]), *arguments[1:])
        return new_call(name, arguments, result, span, (), True, (), tuple(keywords))

    def reference(self, symbol: Data, first: int) -> Expression:
        """The subscripts and components after a variable's name."""
        tokens, variable = self.tokens, symbol.variable
        path = symbol.path
        self._vouch(tokens[first], symbol)
        swept = 0
        while True:
            if tokens[self.at] == "(" and (symbol.rank or symbol.type is not CHARACTER):
                subscripts, ranges = self._subscripts(symbol, variable, path)
                path = sections.viewed(path, subscripts) if symbol.view else path + subscripts
                swept += ranges
            elif symbol.rank:
                if not self._exact:
                    path += (Index(_ANYWHERE),) * symbol.rank
                elif not symbol.view:
                    path += sections.every_element(symbol, Reference(variable, path, WHOLE_ARRAY))
                swept += symbol.rank
            if tokens[self.at] == "(":
                self.at += 1
                if reads(self.items(")")) != ():
                    self.doubt = "it takes a substring whose bounds vary"
                path += (_PART,)
            if self.take("["):
                self.items("]")
                self.doubt = "it uses a coarray"
            if tokens[self.at] != "%" and not (tokens[self.at] == "." and self._is_dec_field(symbol)):
                self.rank, self.record, self.last = swept, symbol.record, symbol
                return new_reference(variable, path, symbol.type, self.span(first))
            self.at += 1
            name = self._name()
            member = symbol.record.member(name) if symbol.record else None
            if type(member) is Procedure:
                return self._bound_call(name, member, first, new_reference(variable, path, symbol.type))
            if type(member) is Data:
                symbol = member
            elif symbol.type.kind is Kind.COMPLEX:
                part = numeric("real", symbol.type.size and symbol.type.size // 2)
                symbol = Data(variable, part, path=(Field(name),))
            elif tokens[self.at : self.at + 2] == ["(", ")"]:
                return self._call(name, Procedure(), first)
            else:
                symbol, self.doubt = (
                    Data(variable, UNKNOWN, path=(Field(name), Follow())),
                    _UNSEEN.format(name),
                )
            path += symbol.path

    def _bound_call(self, name: str, member: Procedure, first: int, holder: Reference) -> Call:
        """No extension can override it for an object that is no CLASS, nor under NON_OVERRIDABLE."""
        declared = next((it for it in reversed(holder.path) if isinstance(it, Field)), holder.variable)
        is_settled = declared.specifier.startswith("type(") or "non_overridable" in member.binding
        if not (self._exact and member.own and is_settled):
            return self._call(name, member, first, holder)
        return self._call(name, member.own, first, *[holder] * ("nopass" not in member.binding))

    def _is_dec_field(self, symbol: Data) -> bool:
        name = self.tokens[self.at + 1]
        return self.tokens[self.at + 2] != "." or bool(symbol.record and symbol.record.member(name))

    def _section(
        self, low: Expression | None, first: int, array: Data, holder: Reference, dimension: int
    ) -> Index:
        parts = [low]
        while self.take(":"):
            parts.append(None if self.tokens[self.at] in _ENDS_BOUND else self.expression())
        return sections.section(array, holder, dimension, parts, self.span(first))

    def _subscripts(
        self, array: Data, variable: Variable, path: tuple[Step, ...]
    ) -> tuple[tuple[Index, ...], int]:
        """Slowest first, and how many of them are ranges."""
        tokens, start = self.tokens, self.at
        ahead = [] if self._exact else tokens[start : start + _LONGEST_SHARED]
        written = tuple(ahead[: ahead.index(")")]) if ")" in ahead else ()
        if known := self.names.subscripts.get(written):
            self.at += len(written) + 1
            return known, 0
        subscripts: list[Index] = []
        ranges = 0
        while True:
            self.at += 1
            first = self.at
            self.at += 2 * (tokens[first + 1] == "=")  # The keyword of a call that was taken for an array.
            value = None if tokens[self.at] == ":" else self.expression()
            if value is not None and tokens[self.at] != ":":
                subscripts.append(Index(value))
            elif self._exact:
                holder = Reference(variable, path, WHOLE_ARRAY)
                subscripts.append(self._section(value, first, array, holder, len(subscripts)))
                ranges += 1
            else:
                subscripts.append(Index(self._range(value, first, ranges)))
                ranges += 1
            if tokens[self.at] != ",":
                self.expect(")")
                found = tuple(subscripts[::-1])
                if not ranges and self.at == start + len(written) + 1:
                    self.names.subscripts[written] = found
                return found, ranges

    def _range(self, low: Expression | None, first: int, number: int) -> Expression:
        """As a survey counts it."""
        rest: list[Expression] = []
        colons = 0
        while self.take(":"):
            colons += 1
            if self.tokens[self.at] not in _ENDS_BOUND:
                rest.append(self.expression())
        if low is not None and colons == 1 and number < self.sweep:
            self.upper_bounds += tuple(rest)
            return new_operation("+", (new_reference(sections.SWEEPS[number], (), INTEGER), low), INTEGER)
        text = "".join(self.tokens[first : self.at])
        return Opaque(text, INTEGER, None, reads(rest if low is None else [low, *rest]))


def _folded(spelling: str, left: Literal, right: Literal, span: Span | None) -> Expression:
    a, b, value = left.value, right.value, None
    if type(a) is int and type(b) is int and max(abs(a), abs(b)) < 2**63:
        if spelling in _FOLD:
            value = _FOLD[spelling](a, b)
        elif spelling == "/" and b:
            value = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        elif spelling == "**" and 0 <= b < 64:
            value = a**b
    operation = new_operation(spelling, (left, right), left.type, span)
    if value is None:
        return operation
    return new_literal(
        value, left.type, span, form=None if is_numeral(left) and is_numeral(right) else operation
    )


def constant_value(text: str, names: Names) -> int | None:
    try:
        return intrinsics.integer_value(Parser(text, 0, names, None, exact=False).expression())
    except FortranSyntaxError:
        return None
