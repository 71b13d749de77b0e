"""Complex products in real arithmetic, which can be vectorised.

C and C++ test each product for NaN, to recover infinities. Here a whole loop is tested once, and runs again as it was
if it met a NaN. The plain formula gives the same bits wherever its real part is a number.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.accesses import is_stable
from hotloop.source.emit.c import specifier_of
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.lines import is_scope
from hotloop.source.ir.editing import copied, read_of
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Kind,
    Literal,
    Operation,
    Reference,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Language, Loop, Node, Routine
from hotloop.source.ir.ranges import INT, TRUTH, combined
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_CXX_PRODUCT = """\
template <class T>
static inline std::complex<T> {name}(std::complex<T> a, std::complex<T> b) {{
{unit}return std::complex<T>(a.real() * b.real() - a.imag() * b.imag(),
{unit}                       a.real() * b.imag() + a.imag() * b.real());
}}"""
_C_PRODUCT = """\
static inline {type} {name}({type} a, {type} b) {{
{unit}return __builtin_complex(__real__ a * __real__ b - __imag__ a * __imag__ b,
{unit}                         __real__ a * __imag__ b + __imag__ a * __real__ b);
}}"""
_KEEP_A_NAN = "+", "-", "*", "neg"


def _is_product(value: object) -> bool:
    operands = value.operands if isinstance(value, Operation) and value.operator == "*" else ()
    return bool(operands) and all(
        it.type.kind is Kind.COMPLEX and not isinstance(it, Literal) and getattr(it, "operator", "") != "cast"
        for it in operands
    )


def _has_product(value: Expression | None) -> bool:
    """One whose NaN would show in the whole value."""
    is_open = (
        isinstance(value, Operation) and value.operator in _KEEP_A_NAN and value.type.kind is Kind.COMPLEX
    )
    return (
        isinstance(value, Operation)
        and is_open
        and (_is_product(value) or any(map(_has_product, value.operands)))
    )


def _whole(node: Node) -> Node:
    """`z *= w` as `z = z * w`."""
    if isinstance(node, Assign) and node.operator == "*" and node.value.type.kind is Kind.COMPLEX:
        return replace(
            node, operator="", value=Operation("*", (replace(node.target), node.value), node.target.type)
        )
    return node


def multiplies_complex_numbers(loop: Loop) -> bool:
    """In a body that is a plain sequence of assignments."""
    is_plain = all(isinstance(it, Assign | Declare) for it in loop.body)
    return is_plain and any(_has_product(getattr(_whole(it), "value", None)) for it in loop.body)


def _type_name(site: Site) -> str:
    """The one way in which the loop's complex variables are declared."""
    places = [it.reference for it in mentions(site.loop.body) if it.reference.type.kind is Kind.COMPLEX]
    places = [it.variable.like or it for it in places]
    names = {" ".join(sorted(specifier_of(it).split())): specifier_of(it) for it in places}
    if site.view.source.language is Language.CXX:
        names.pop("", None)  # C++ cannot multiply two precisions, so any name will do.
    is_library = site.view.source.language is Language.C or "_complex" not in site.view.program.words
    is_alike = len({it.type.size for it in places}) == 1 and names and "" not in names
    if not (is_alike and is_library) or (site.view.source.language is Language.C and len(names) > 1):
        raise RefusalError("its complex numbers are not all declared alike")
    return next(iter(names.values()))


def _part(which: str, value: Expression) -> Call:
    real = Type(Kind.REAL, (value.type.size or 16) // 2)
    return Call(which, (value,), real, effects=(), intrinsic=True, written=f"std::{which}")


def _plain_loop(site: Site) -> Iterator[Verdict]:
    yield preconditions(site)
    if site.flow.fortran or not multiplies_complex_numbers(site.loop):
        yield refused("it is no plain sequence of assignments with a complex product")
    if not all(getattr(it, "intrinsic", False) for it in calls(site.loop.body)):
        yield refused("it calls a function")


@dataclass(frozen=True)
class StageStores(Transform):
    """An iteration first works out all that it stores, in new scalars, and then stores it. Makes the loop."""

    verb = "stage stores"

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        verdict, name = required(_plain_loop(site)), _type_name(site)
        fresh = {it.variable.key for it in site.analysis.temporaries}
        early: list[Node] = []
        late: list[Assign] = []
        for node in map(_whole, site.loop.body):
            is_store = isinstance(node, Assign) and (
                node.target.path or node.target.variable.key not in fresh
            )
            self._require_movable(site, node, late)
            if not (isinstance(node, Assign) and is_store):
                early.append(node)
            elif node.value.type.kind is Kind.COMPLEX and node.value.type.size == node.target.type.size:
                statements, value = _staged(site, node, name, early)
                early += statements
                late.append(replace(node, value=value))
            else:
                raise RefusalError(f"line {node.span.line} stores something else than a complex number")
        return replaced(site, (replace(site.loop, body=(*early, *late)),), verdict)

    @staticmethod
    def _require_movable(site: Site, node: Node, late: list[Assign]) -> None:
        value, changed = getattr(node, "value", None), site.flow.summary(node).changed
        read = (Operation("address", (node.target,)),) if isinstance(node, Assign) else ()
        stores = [it.target for it in late]
        if not all(is_stable(it, stores) for it in (*read, value) if it) or (
            changed & site.flow.sequence(tuple(late)).exposed
        ):
            raise RefusalError(f"line {node.span.line} may read what the same iteration has stored")


def _staged(site: Site, store: Assign, type_name: str, before: list[Node]) -> tuple[list[Node], Expression]:
    """In C++ the parts are staged, since an array of `std::complex` would be set to zero each time."""
    taken = [it.variable.name for it in before if isinstance(it, Declare)]
    anchor = store.span.anchor

    def scalar(wish: str, value: Expression, specifier: str) -> Declare:
        name = site.fresh(wish, taken=taken)
        variable = Variable(
            name, f"{name}#staged", value.type, Storage.LOCAL, None, False, True, specifier=specifier
        )
        return Declare(variable, value, anchor)

    whole = scalar("result", store.value, type_name)
    if site.view.source.language is Language.C:
        return [whole], read_of(whole.variable)
    real = "typename " * site.view.routine.instantiated + f"{type_name}::value_type"
    parts = [scalar(it[:2], _part(it, read_of(whole.variable)), real) for it in ("real", "imag")]
    arguments = tuple(read_of(it.variable) for it in parts)
    return [whole, *parts], Call(
        "complex", arguments, store.value.type, effects=(), intrinsic=True, written=type_name
    )


@dataclass(frozen=True)
class PlainProducts(Transform):
    """At a loop that may run twice, since it reads nothing that it stores. Makes the faster loop."""

    verb = "complex products"

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        if site.loop.directives:
            raise RefusalError("it has a directive")
        verdict = required([*_plain_loop(site), *_repeatable(site)])
        name, anchor = site.fresh("has_nan"), site.loop.span.anchor
        flag = read_of(Variable(name, f"{name}#flag", INT, Storage.LOCAL, escapes=False))
        product, definition = _definition(site)
        body: list[Node] = []
        # The variables of one declaration stay together.
        rest = site.loop.body
        while rest:
            count = len(site.view.origins.statement_of(rest[0]) or rest[:1])
            own, rest = rest[:count], rest[count:]
            body += (_with_plain_products(it, product) for it in own)
            body += (
                Assign(flag, _is_nan(site, it), anchor, "|") for it in filter(None, map(_product_in, own))
            )
        fast = replace(site.loop, body=tuple(body), comment="")
        again = Branch((Arm(flag, (replace(copied(site.loop), comment=""),)),), anchor)
        again = replace(again, comment="Only the operator recovers an infinite product.")
        new = Block(
            (Declare(flag.variable, Literal(0, INT), anchor), fast, again), anchor, comment=site.loop.comment
        )
        is_enclosed = any(map(is_scope, site.ancestors[-1:]))
        view = site.view.spliced((site.loop,), new.body if is_enclosed else (new,)).with_edit(definition)
        return Rewritten(view, verdict, " in real arithmetic", (fast,))


def _repeatable(site: Site) -> Iterator[Verdict]:
    fresh = {it.variable.key for it in site.analysis.temporaries}
    uses = [it for it in site.analysis.uses if it.place.variable.key not in fresh or it.place.legs]
    written = {it.place.shape for it in uses if it.writes}
    for use in (it for it in uses if not it.writes and it.place.shape in written):
        yield refused(f"it reads {use.place.name}, which it also sets")
    for it in site.analysis.dependences:
        if it.first.place.shape != it.second.place.shape and not (it.first.writes and it.second.writes):
            yield judged(site, it, commutes=False)
    if not site.bounds.declares and site.bounds.index.key in site.flow.header(site.loop).exposed:
        yield refused("its header does not start the count")


def _product_in(node: Node) -> Reference | None:
    """The place that the statement sets, if a product goes into it."""
    if not (isinstance(node, Assign | Declare) and _has_product(node.value)):
        return None
    place = node.target if isinstance(node, Assign) else read_of(node.variable)
    if place.type.kind is not Kind.COMPLEX:
        raise RefusalError(f"line {node.span.line} stores only a part of a product")
    return place


def _with_plain_products(node: Node, product: str) -> Node:
    if isinstance(node, Assign | Declare) and _product_in(node):
        return replace(node, value=_plain(node.value, product))
    return node


def _plain(value: Any, product: str) -> Expression:
    if not _has_product(value):
        return value  # type: ignore[no-any-return]
    operands = tuple(_plain(it, product) for it in value.operands)
    return (
        Call(product, operands, value.type, effects=())
        if _is_product(value)
        else replace(value, operands=operands)
    )


def _is_nan(site: Site, place: Reference) -> Expression:
    if site.view.source.language is Language.C:
        return combined("!=", replace(place), replace(place))
    return Call(
        "isnan", (_part("real", replace(place)),), TRUTH, effects=(), intrinsic=True, written="std::isnan"
    )


def _definition(site: Site) -> tuple[str, Edit]:
    """The function's name, and its text, which goes after the last `#include` that comes before all routines."""
    style, source = site.style, site.view.program.original.readings[site.view.reading].source
    is_c, type_name = source.language is Language.C, _type_name(site)
    names = [(it, _type_names(it)) for it in source.routines]
    has_rivals = is_c and any(own - {type_name} for _, own in names)
    name = site.fresh("plain_product" + ("_" + re.sub(r"\W+", "_", type_name)) * has_rivals)
    users = (it for it, own in names if (type_name in own if is_c else own))
    start = min([site.view.routine.span.start, *(it.span.start for it in users)])
    if is_c and not (site.gnu or site.compilation is None):
        raise RefusalError("the compiler may not have `__builtin_complex`")
    at = _outermost_place(site, start)
    unit = "\t" if "\n\t" in style.text else "    "
    text = (_C_PRODUCT if is_c else _CXX_PRODUCT).format(name=name, type=type_name, unit=unit)
    lines = [
        "",
        "",
        *style.comment("A complex product without the operator's test for NaN.", ""),
        *text.split("\n"),
    ]
    return name, edit(at, at, style.newline.join(lines))


def _type_names(routine: Routine) -> set[str]:
    found = (it.reference for it in mentions(routine.body))
    return {specifier_of(it) for it in found if it.type.kind is Kind.COMPLEX}


def _outermost_place(site: Site, before: int) -> int:
    """The end of the last line before this offset that is outside all braces and all `#if`."""
    style, depth, conditions, found = site.style, 0, 0, None
    for token in style.lexed(style.text[:before]):
        word = re.sub(r"^#\s*", "#", token.text)
        depth += (word == "{") - (word == "}")
        conditions += word.startswith("#if") - word.startswith("#endif")
        is_guarded = conditions == 1 and site.view.source.file.endswith((".h", ".hpp", ".hh"))
        if (
            not depth
            and (not conditions or is_guarded)
            and (word == ";" or word.startswith(("#include", "#endif")))
        ):
            found = style.past_comments(token.end)
    if found is None:
        raise RefusalError("the file has no place for a function before its routines")
    return found
