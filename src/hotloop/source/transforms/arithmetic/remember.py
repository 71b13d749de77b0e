"""A value that a loop would work out again is kept from its first use, alone or in a table."""

from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.ir.editing import descendants, read_of, substituted, with_value
from hotloop.source.ir.expressions import (
    Expression,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Arm, Assign, Block, Bounds, Branch, Declare, Language, Loop, Node, walk
from hotloop.source.ir.ranges import INT, TRUTH, Linear, Range, combined
from hotloop.source.legality.invariants import Invariant, defined_by
from hotloop.source.legality.repeated_values import (
    LONGEST_TABLE,
    RepeatedValues,
    exact_length,
    keys_of,
    trips_today,
)
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.tabulate import require_no_recursion
from hotloop.source.transforms.arithmetic.temporaries import name_for, temporary

_SHORT_TABLE = 32


@dataclass(frozen=True)
class Remember(Transform):
    """Makes the loop."""

    verb = "remember"

    def apply(self, site: Site) -> Rewritten:
        search = RepeatedValues(site)
        found = search.worth_remembering()
        if not found:
            raise RefusalError(next(iter(search.objections), "it repeats no call"))
        memory = _Memory(site)
        for it in found:
            if search.may_fill_ahead(it):
                memory.fill(it)
            else:
                memory.add(it, search.may_move(it.at))
        loop, names = substituted(site.loop, memory.changed), listed(memory.names)
        several = len(found) > 1
        comment = f"{names} {'are' if several else 'is'} worked out once, and then kept."
        scope = Block((*memory.declarations, *memory.preparations, loop), memory.anchor, comment=comment)
        verdict = required(it.verdict for it in found)
        return replace(replaced(site, (scope,), verdict, f" {names}"), made=(loop,))


class _Memory:
    """The new variables, and the statements that use them."""

    def __init__(self, site: Site) -> None:
        self._site, self.anchor = site, site.loop.span.anchor
        self.names: list[str] = []
        self.declarations: list[Declare] = []
        self.preparations: list[Node] = []
        self._before: dict[int, list[Node]] = {}
        self._gone: set[int] = set()
        self._readers: dict[int, Expression] = {}

    def changed(self, part: Any) -> Any:
        if not (isinstance(part, tuple) and any(id(it) in self._before for it in part)):
            return self._readers.get(id(part))
        return tuple(
            new
            for it in part
            for new in (
                *self._before.get(id(it), ()),
                *[substituted(it, self.changed)] * (id(it) not in self._gone),
            )
        )

    def _named(self, found: Invariant) -> tuple[str, Variable | None]:
        """With the variable that it is assigned to, if that is all that its statement does."""
        node, value = found.at.node, found.at.value
        target = defined_by(node) if value is getattr(node, "value", None) else None
        self.names.append((target.name if target else name_for(value))[:22])
        return self.names[-1], target

    def fill(self, found: Invariant) -> None:
        """The whole table before the loop, so that it needs no flags."""
        (name, target), value, keys = self._named(found), found.at.value, keys_of(found)
        length, position = self._layout(keys)
        table = self._declared(self._holder(found, target, f"{name}_table"), length)
        self._readers[id(value)] = place = _element(table, position, value.type)
        nest: Node = Assign(place, value, self.anchor)
        for bounds in reversed(keys):
            nest = Loop(bounds, (nest,), self.anchor, self.anchor)
        self.preparations.append(nest)

    def add(self, found: Invariant, is_only_setter: bool) -> None:
        node, value, keys = found.at.node, found.at.value, keys_of(found)
        (name, target), here = self._named(found), node.span.anchor
        if isinstance(node, Declare) and self._is_c89:
            raise RefusalError("the build asks for C89, in which no declaration may follow a statement")
        length, position = self._layout(keys)
        before, subscript, settled = self._before.setdefault(id(node), []), None, self._truth(True)
        flag = self._declared(
            self._variable(f"{name}_known", TRUTH if self._site.flow.fortran else INT), length
        )
        if position:
            slot = self._declared(self._variable(f"{name}_slot", INT), 0)
            subscript = read_of(slot)
            before.append(Assign(subscript, position, here))
            settled = settled if exact_length(keys) else combined("<", subscript, Literal(length - 1, INT))
        known = _element(flag, subscript, TRUTH if self._site.flow.fortran else INT)
        reset: Node = Assign(known, self._truth(False), self.anchor)
        if position:
            every = Bounds(slot, Literal(0, INT), "<=", Literal(length - 1, INT), Literal(1, INT))
            reset = Loop(every, (reset,), self.anchor, self.anchor)
        self.preparations.append(reset)
        if is_only_setter and isinstance(node, Assign) and not keys:
            self._gone.add(id(node))
            store = node
        else:
            holder = self._holder(found, target, f"{name}_table" if keys else f"{name}_kept")
            place = _element(self._declared(holder, length), subscript, value.type)
            self._readers[id(value)], store = place, Assign(place, value, here)
        unknown = Operation("!", (known,), TRUTH)
        before.append(Branch((Arm(unknown, (store, Assign(known, settled, here))),), here))

    @property
    def _is_c89(self) -> bool:
        return self._site.view.source.language is Language.C and not getattr(
            self._site.style, "has_c99", True
        )

    def _truth(self, value: bool) -> Expression:
        if self._site.flow.fortran:
            return Literal(".true." if value else ".false.", TRUTH)
        return Literal(int(value), INT)

    def _layout(self, keys: list[Bounds]) -> tuple[int, Expression | None]:
        """The length of the table, and the place in it. Where the loop may be longer than the table, the
        iterations that are left over share the last place, and never find it filled."""
        if not keys:
            return 0, None
        position = Linear()
        for bounds in keys:
            wider = sum([position] * (Range.of(bounds).trips or 0), Linear())
            position = wider + Linear.of(bounds.index) - Linear.of(bounds.first)
        length, place = exact_length(keys), position.expression()
        if length is None:
            # A limit that is looked up for each item counts its neighbours or its terms.
            is_short = isinstance(keys[0].limit, Reference) and any(
                isinstance(it, Index) for it in keys[0].limit.path
            )
            last = trips_today(keys[0]) or (_SHORT_TABLE if is_short else LONGEST_TABLE) - 1
            length, place = last + 1, combined("min", place, Literal(last, INT))
        if length > _SHORT_TABLE:
            require_no_recursion(self._site)
        return length, place

    def _fresh(self, wish: str) -> str:
        taken = (it.variable.name for it in self.declarations)
        return self._site.fresh(wish, taken={*taken, *self._site.view.program.words})

    def _variable(self, wish: str, kind: Type) -> Variable:
        name = self._fresh(wish)
        specifier = kind.kind.value if self._site.flow.fortran else kind.spelling
        return Variable(name, f"{name}#remembered", kind, Storage.LOCAL, escapes=False, specifier=specifier)

    def _holder(self, found: Invariant, target: Variable | None, wish: str) -> Variable:
        """A variable of the value's type, or of the type that it is converted to at once."""
        site, value = self._site, found.at.value
        inner = {it.variable.key for it in walk((site.loop,)) if isinstance(it, Declare)}
        inner |= {it.bounds.index.key for it in found.at.loops if it.bounds and it.bounds.declares}
        if target and target.key not in inner and target.type == value.type and site.flow.fortran:
            return replace(self._variable(wish, value.type), like=read_of(target), specifier="")
        holder = temporary(site, value, self._fresh(wish))
        model = holder.typed_as
        for bounds in keys_of(found):
            model = model and _at_first(model, bounds)
        if any(
            isinstance(it, Reference) and it.variable.key in inner for it in descendants(model or holder.like)
        ):
            raise RefusalError("the type of the value cannot be named before the loop")
        return replace(holder, constant=False, typed_as=model)

    def _declared(self, element: Variable, length: int) -> Variable:
        variable = element
        if length:
            whole = Type(Kind.ARRAY, length * (element.type.size or 8), elements=length)
            is_typed = element.like or element.typed_as or self._site.flow.fortran
            variable = replace(element, type=whole, like=element.like if is_typed else read_of(element))
        self.declarations.append(Declare(variable, None, self.anchor))
        return variable


def _at_first(value: Expression, bounds: Bounds) -> Expression:
    return with_value(value, bounds.index, lambda _: bounds.first)


def _element(variable: Variable, subscript: Expression | None, kind: Type) -> Reference:
    return Reference(variable, (Index(subscript),) if subscript else (), kind)
