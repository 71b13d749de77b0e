"""Works out subscripts and pointers at one point of a nest, seeing through the scalars set before it."""

from dataclasses import replace
from itertools import count

from hotloop.source.analysis.dependence.places import Leg, Place, Shape, nested
from hotloop.source.analysis.dependence.polynomials import ONE, ZERO, Polynomial, Symbol
from hotloop.source.ir.editing import constants_in
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
    Type,
)

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "==", "==": "!="}
_REDUCTIONS = ("sum", "product", "maxval", "minval", "count", "size")
SECTION = 1 << 10
"""The depth of a section's subscript, which lies inside every loop."""
_LARGEST_STRIDE = 1 << 24
"""A greater factor in unsigned arithmetic is a hash, which is meant to wrap around."""


def _wide(type_: Type) -> bool:
    return type_.kind is Kind.INTEGER and (type_.size is None or type_.size >= 4)


class Values:
    """Fixed values may take any sign, which covers unsigned sums that wrap around."""

    def __init__(
        self, written: frozenset[Shape], outer: frozenset[str], pinned: frozenset[str] = frozenset()
    ) -> None:
        """Named constants are unknowns, but for those that are `pinned`."""
        self._pinned = pinned
        self.known: dict[str, Polynomial | Place] = {}
        """By variable: an integer's value, or the element that a pointer points at."""
        self.depth = 0
        """How many loops are around this point."""
        self.taken_as_fixed: set[Shape] = set()
        self.sections: dict[Symbol, tuple[Polynomial, ...]] = {}
        """For the subscript of each section, values that are not negative."""
        self.stepping: set[str] = set()
        """The variables that this statement uses only in one `++` or `--`."""
        self._arrays: set[str] = set()
        """Those that the nest declares, each time with a new size."""
        self._written = written
        self._outer = outer
        self._serial = count()

    def unknown(self) -> Polynomial:
        return Polynomial.of(Symbol(f"?{next(self._serial)}", frozenset(range(self.depth))))

    def forget(self, keys: frozenset[str]) -> None:
        self.known.update((key, self.unknown()) for key in keys)

    def assign(self, target: Reference, operator: str, value: Expression | None) -> None:
        result: Polynomial | Place | None = None
        if target.variable.type.kind is Kind.ARRAY:
            self._arrays.add(target.variable.key)
        if value is not None and operator:
            value = Operation(operator, (target, value), target.variable.type)
        if value is not None and _wide(target.variable.type) and value.type.kind is Kind.INTEGER:
            result = self.integer(value)
        elif value is not None and target.variable.type.kind is Kind.POINTER:
            result = self._pointed_at(value)
        self.known[target.variable.key] = self.unknown() if result is None else result

    def place(self, reference: Reference) -> Place:
        legs: list[Leg] = []
        for step, after in zip(reference.path, (*reference.path[1:], None), strict=False):
            legs.append(self.integer(step.value) if isinstance(step, Index) else step)
            if isinstance(step, Follow) and not isinstance(after, Index):
                legs.append(ZERO)
        loose = tuple(
            (self.integer(step.value), self.integer(step.extent) if step.extent else ZERO)
            for step in reference.path
            if isinstance(step, Index) and step.loose
        )
        place = Place(reference.variable, tuple(legs), loose=loose)
        if legs and isinstance(legs[0], Follow) and (base := self.known.get(reference.variable.key)):
            assert isinstance(legs[1], Polynomial)
            moved = _moved(base, legs[1]) if isinstance(base, Place) else None
            if moved is None:
                return Place(place.variable, place.legs, wanders=True)
            place = Place(moved.variable, moved.legs + place.legs[2:], moved.wanders, loose)
        return self._checked(place)

    def integer(self, expression: Expression) -> Polynomial:
        """Any other value becomes one symbol."""
        if isinstance(expression, Literal):
            return self._literal(expression)
        if isinstance(expression, Reference):
            return self._read(expression)
        if isinstance(expression, Operation):
            return self._operation(expression)
        if isinstance(expression, Opaque) and expression.increment and expression.effects:
            counter = expression.effects[0].reference
            if counter.variable.key in self.stepping:
                return self._read(counter) + Polynomial.of(expression.increment * expression.prefix)
        if isinstance(expression, Call) and expression.effects is not None:
            if any(effect.writes for effect in expression.effects):
                return self.unknown()
            return self.integer(expression.value) if expression.value else self._call(expression)
        return self.unknown()

    def _call(self, call: Call) -> Polynomial:
        inputs = (*call.arguments, *(effect.reference for effect in call.effects or ()))
        value = self._function(
            f"{call.name}{call.symbols}{call.keywords}", list(map(self.integer, inputs)), call
        )
        (symbol,) = value.symbols()
        reduces = (
            call.intrinsic and call.name in _REDUCTIONS and (len(call.arguments) == 1 or call.name == "size")
        )
        return Polynomial.of(replace(symbol, varies=symbol.varies - {SECTION})) if reduces else value

    def _section(self, first: Polynomial, last: Polynomial, step: Polynomial) -> Polynomial:
        """Any subscript of a Fortran section: the index of a loop that no text shows."""
        symbol = Symbol(
            f":{next(self._serial)}", first.varies | last.varies | step.varies | {SECTION}, SECTION
        )
        position, sign = Polynomial.of(symbol), Polynomial.of(1 if (step.constant or 0) > 0 else -1)
        limits = (sign * (position - first), sign * (last - position)) if step.constant else ()
        self.sections[symbol] = tuple(it for it in limits if it.affine)
        return position

    def _inquired(self, array: Reference) -> Polynomial:
        """Stands for an array's bounds or address, which its elements' values do not change."""
        place = self.place(array)
        if place.wanders or array.variable.key in self._arrays:
            return self.unknown()
        fields = "".join(getattr(leg, "name", "/") for leg in place.legs)
        return self._function(f"&{place.variable.key}/{fields}", list(place.subscripts), array)

    def conditions(self, test: Expression, holds: bool) -> list[Polynomial]:
        """Values that are not negative wherever the test has this outcome."""
        if not isinstance(test, Operation):
            return []
        if test.operator == "!":
            return self.conditions(test.operands[0], not holds)
        if test.operator == ("&&" if holds else "||"):
            return [found for operand in test.operands for found in self.conditions(operand, holds)]
        if test.operator not in _NEGATED or not all(_wide(o.type) and o.type.signed for o in test.operands):
            return []
        excess = self.integer(test.operands[0]) - self.integer(test.operands[1])
        by_operator = {
            ">": [excess - ONE],
            ">=": [excess],
            "<": [-excess - ONE],
            "<=": [-excess],
            "==": [excess, -excess],
        }
        return by_operator.get(test.operator if holds else _NEGATED[test.operator], []) * excess.affine

    def _checked(self, place: Place) -> Place:
        pointers = [place.shape[: n + 1] for n, leg in enumerate(place.legs) if isinstance(leg, Follow)]
        if all(self._fixed(pointer) for pointer in pointers):
            return place
        return Place(place.variable, place.legs, wanders=True)

    def _fixed(self, shape: Shape) -> bool:
        if any(other[0] == shape[0] and nested(shape, other) for other in self._written):
            return False
        self.taken_as_fixed.add(shape)
        return True

    def _pointed_at(self, pointer: Expression) -> Place | None:
        if isinstance(pointer, Reference) and pointer.type.kind in (Kind.POINTER, Kind.ARRAY):
            step = Follow(pointer.type.pointee) if pointer.type.kind is Kind.POINTER else Index(Literal(0))
            return self.place(Reference(pointer.variable, (*pointer.path, step)))
        if not isinstance(pointer, Operation):
            return None
        first = pointer.operands[0]
        if pointer.operator == "address" and isinstance(first, Reference):
            return self.place(first)
        if pointer.operator in "+-" and pointer.operands[-1].type.kind is Kind.INTEGER:
            base, offset = self._pointed_at(first), self.integer(pointer.operands[-1])
            return base and _moved(base, offset if pointer.operator == "+" else -offset)
        return None

    def _literal(self, literal: Literal) -> Polynomial:
        if literal.form and literal.type.kind is Kind.INTEGER:
            if any(it.name not in self._pinned for it in constants_in(literal)):
                return self.integer(literal.form)
        elif literal.name and literal.name not in self._pinned:
            return Polynomial.of(Symbol(f"{literal.name}={literal.value}", expression=literal))
        if not isinstance(literal.value, int):
            return Polynomial.of(Symbol(repr(literal.value), expression=literal))
        bits = 8 * (literal.type.size or 8)
        wraps = not literal.type.signed and bits >= 32 and literal.value >= 1 << (bits - 1)
        return Polynomial.of(literal.value - (wraps << bits))

    def _read(self, reference: Reference) -> Polynomial:
        key = reference.variable.key
        if not reference.path and (value := self.known.get(key)) is not None:
            return value if isinstance(value, Polynomial) else self.unknown()
        place = self.place(reference)
        if place.wanders or reference.type.volatile or not self._fixed(place.shape):
            return self.unknown()
        if not place.legs:
            return Polynomial.of(Symbol(place.variable.key, outer=key in self._outer, expression=reference))
        fields = "".join(getattr(leg, "name", "/") for leg in place.legs)
        return self._function(f"{place.variable.key}/{fields}", list(place.subscripts), reference)

    def _operation(self, operation: Operation) -> Polynomial:
        if operation.operator == "address" and isinstance(array := operation.operands[0], Reference):
            return self._inquired(array)
        operands = [self.integer(operand) for operand in operation.operands]
        if operation.operator == ":":
            return self._section(*operands)
        if _wide(operation.type) and all(it.type.kind is Kind.INTEGER for it in operation.operands):
            match operation.operator, operands:
                case "cast" | "+", [only]:
                    return only
                case "neg", [only]:
                    return -only
                case "+", [left, right]:
                    return left + right
                case "-", [left, right]:
                    return left - right
                case "<<", [left, right] if right.constant in range(24):
                    return left * Polynomial.of(1 << (right.constant or 0))
                case "*", [left, right]:
                    product = left * right
                    hashes = any(term and abs(factor) > _LARGEST_STRIDE for term, factor in product.terms)
                    if operation.type.signed or not hashes:
                        return product
        return self._function(f"{operation.operator}{operation.type.spelling}", operands, operation)

    @staticmethod
    def _function(name: str, inputs: list[Polynomial], expression: Expression) -> Polynomial:
        varies = frozenset(depth for value in inputs for depth in value.varies)
        key = f"{name}({','.join(map(str, inputs))})"
        return Polynomial.of(Symbol(key, varies, expression=expression))


def _moved(place: Place, offset: Polynomial) -> Place | None:
    if place.legs and isinstance(last := place.legs[-1], Polynomial):
        # Inside an array of arrays, a pointer may move on into the next row.
        in_row = len(place.legs) > 1 and isinstance(place.legs[-2], Polynomial)
        return Place(place.variable, (*place.legs[:-1], last + offset), place.wanders or in_row)
    return place if offset == ZERO else None
