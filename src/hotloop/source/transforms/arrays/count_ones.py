"""The SUM of a Fortran array that holds only 0 and 1 is a COUNT, whose additions do not wait for each other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.effects.references import without_spans
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER
from hotloop.source.ir.editing import descendants, substituted
from hotloop.source.ir.expressions import Call, Expression, Field, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Node
from hotloop.source.ir.ranges import combined, identity
from hotloop.source.legality.fortran.array_statements import specifier_of
from hotloop.source.legality.fortran.conformance import inquiry, kind_of, with_wide_result
from hotloop.source.legality.fortran.local_arrays import is_private, unknown_callees, uses_of
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_BINARY = re.compile(r"([01])(?:\.0*)?(?:[ed][-+]?0+)?(?:_\w+)?")
_COUNT_BITS = 47
"""Enough for the elements of any array."""


def summed_arrays(node: Node) -> Iterator[tuple[Call, Reference]]:
    """The statement's own sums of nothing but a private array of reals that can hold any count."""
    for it in descendants(expressions_of(node)) if isinstance(node, Assign | Branch) else ():
        match it:
            case Call("sum", (Reference() as array,), intrinsic=True):
                is_wide = array.type.kind is Kind.REAL and (array.type.size or 0) >= 8
                is_own = is_private(array.variable) and not any(isinstance(it, Field) for it in array.path)
                yield from [(it, array)] * (is_wide and is_own)


@dataclass(frozen=True)
class CountOnes(Transform):
    """What another build may change is tested by a MERGE, which the compiler settles."""

    verb = "sum to count"
    array: str

    def apply(self, site: Site) -> Rewritten:
        sums = {id(call): it for call, it in summed_arrays(site.node) if it.variable.name == self.array}
        if not sums or not site.node.span.editable:
            raise RefusalError(f"it has no plain SUM of {self.array}")
        tests = _conditions(site, next(iter(sums.values())))

        def counted(part: object) -> Expression | None:
            if not isinstance(part, Call) or id(part) not in sums:
                return None
            array = sums[id(part)]
            ones = Call("count", (combined("!=", array, Literal(0, INTEGER)),), INTEGER, None, (), True)
            value = Call("real", (with_wide_result(ones), kind_of(array)), part.type, None, (), True)
            if not tests:
                return value
            return Call("merge", (value, part, combined("&&", *tests)), part.type, None, (), True)

        node = site.node
        if isinstance(node, Branch):
            arms = tuple(replace(it, condition=substituted(it.condition, counted)) for it in node.arms)
            new: Node = replace(node, arms=arms)
        else:
            new = substituted(node, counted)
        comment = f"{self.array} holds only 0 and 1, and counting is faster than adding."
        parent = site.flow.parent(node)
        is_first = site.view.routine is site.view.origins.routine and not (
            parent and parent.span is node.span
        )
        return replaced(site, (replace(new, comment=comment * is_first),), PROVEN, f" of {self.array}")


def _conditions(site: Site, summed: Reference) -> list[Expression]:
    """Raises `RefusalError` unless every store is of 0 or 1."""
    array, body = summed.variable, site.view.routine.body
    refusal = RefusalError(f"{array.name} may hold other values than 0 and 1")
    if site.flow.named_in_unread_code(array) or any(unknown_callees(body, array)):
        raise refusal
    tests: dict[str, Expression] = {}
    for node, use in uses_of(body, array):
        if use.writes and (use.hidden or not isinstance(node, Assign)):
            raise refusal
        for value in _choices(node.value) if use.writes and isinstance(node, Assign) else ():
            if isinstance(value, Reference) and value.variable.key == array.key:
                continue
            named = isinstance(value, Reference) and not value.path and value.variable
            text = named.definition if named else str(value.value) if isinstance(value, Literal) else ""
            if not (digit := _BINARY.fullmatch(text)):
                raise refusal
            if named or (isinstance(value, Literal) and (value.name or value.form)):
                if not _is_visible(site, node, value):
                    raise refusal
                tests[identity(value)] = combined("==", without_spans(value), Literal(int(digit[1]), INTEGER))
    if specifier_of(summed) not in ("doubleprecision", "real*8", "real(8)", "real(real64)"):
        digits = inquiry("digits", replace(summed, path=()))
        tests["digits"] = combined(">", digits, Literal(_COUNT_BITS, INTEGER))
    return list(tests.values())


def _is_visible(site: Site, store: Node, constant: Expression) -> bool:
    """The sum can name it as the store does."""
    around = (*site.ancestors, *Site(site.view, store).ancestors)
    written = site.style.text_of(constant.span).lower() if constant.span else ""
    is_renamed = isinstance(constant, Reference) and written != constant.variable.name
    return not is_renamed and not any(isinstance(it, Block) and not it.directives for it in around)


def _choices(value: Expression) -> Iterator[Expression]:
    if isinstance(value, Operation) and value.operator == "cast":
        yield from _choices(value.operands[0])
    elif isinstance(value, Call) and value.intrinsic and value.name == "merge" and not value.keywords:
        yield from (it for own in value.arguments[:2] for it in _choices(own))
    else:
        yield value
