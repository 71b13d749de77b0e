"""Reserves room in a `std::vector` before the loop that fills it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source.analysis.dependence.mentions import Mention, mentions, parts
from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.nests import counted, loose_jumps
from hotloop.source.emit.additions import lines_before
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Kind, Reference
from hotloop.source.ir.loops import Bounds, Jump, Loop, walk
from hotloop.source.ir.objects import LocalVector
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class Reserve(Transform):
    """At a loop that adds the same number of elements in each iteration to a vector that was declared empty."""

    verb = "reserve"
    key: str

    def apply(self, site: Site) -> Rewritten:
        view, loop, style = site.view, site.loop, site.style
        vector = next(it for it in view.routine.objects.vectors if it.variable.key == self.key)
        name = vector.variable.name
        if vector.form != "empty" or {"reserve", "capacity"} & vector.methods:
            raise RefusalError(f"{name} does not start empty, or its room is already looked after")
        is_sibling = any(it.span == vector.statement for it in view.siblings(loop))
        if (
            not is_sibling
            or loop.directives
            or not loop.header.editable
            or style.before(loop.span.start).text not in "{};"
        ):
            raise RefusalError(f"the loop does not stand beside the declaration of {name}")
        # Room for more elements than the vector ever holds may be more memory than there is.
        if any(it.start < loop.span.end for it in vector.shrinks):
            raise RefusalError(f"{name} may lose elements while the loop fills it")
        if _callee_leaves(site):
            raise RefusalError("a routine that the loop calls may end it early")
        counts = list(self._counts(site, loop, vector))
        tests = " && ".join(test for _, test in counts if test)
        factors = [it for it, _ in counts if it != "1"]
        # A product of `int`s could overflow where the loop's counters do not.
        total = " * ".join(["std::size_t(1)"] * (len(factors) > 1) + factors) or "1"
        total = total[1:-1] if len(factors) == 1 and total.startswith("(") else total
        line = f"if ({tests}) " * bool(tests) + f"{name}.reserve({total});"
        return Rewritten(
            view.with_edit(lines_before(style, loop.span.start, [line])), PROVEN, f" {name}", (loop,)
        )

    def _counts(self, site: Site, loop: Loop, vector: LocalVector) -> Iterator[tuple[str, str]]:
        """The factors of the number of elements, each with the test that it is positive."""
        style, bounds = site.style, loop.bounds
        if any(loose_jumps(loop.body)) or (bounds and _moves_its_count(site, loop, bounds)):
            raise RefusalError("the loop may end early")
        if bounds and bounds.limit.span and bounds.limit.span.editable and is_pure(bounds.limit):
            if loop is not site.loop:
                _require_known_outside(site, loop, style.text_of(bounds.limit.span))
            yield _iterations(bounds, style.text_of(bounds.limit.span), style, is_inner=loop is not site.loop)
        elif loop is site.loop and (ranged := self._range(site)):
            yield f"{ranged}.size()", ""
        else:
            raise RefusalError("the number of iterations is not known before the loop")
        inner = [
            it for it in loop.body if isinstance(it, Loop) and any(span in it.span for span in vector.appends)
        ]
        if own := sum(it.span in vector.appends for it in loop.body):
            yield str(own), ""
        elif len(inner) == 1:
            yield from self._counts(site, inner[0], vector)
        else:
            raise RefusalError("not every iteration adds an element")

    @staticmethod
    def _range(site: Site) -> str:
        """The name of the vector over which a range `for` goes."""
        found = re.search(r"[^:]:\s*(\w+)\s*\)$", site.style.text_of(site.loop.header))
        routine = site.view.routine
        variables = [*routine.arguments, *(it.variable for it in routine.objects.vectors)]
        kinds = [
            dict(routine.objects.types).get(it.type.spelling)
            for it in variables
            if found and it.name == found[1]
        ]
        return (
            found[1]
            if found and kinds and all(it and it.name.startswith("std::vector<") for it in kinds)
            else ""
        )


def _callee_leaves(site: Site) -> bool:
    """Other than by an error exit."""
    callees = reach_of(site.view, site.loop.span, whole=True).routines
    jumps = (it for own in callees for it in walk(own.routine.body) if isinstance(it, Jump))
    return any(it.kind in ("throw", "stop") and not it.error_exit for it in jumps)


def _moves_its_count(site: Site, loop: Loop, bounds: Bounds) -> bool:
    read = {it.reference.variable.key for it in parts(bounds.limit) if isinstance(it, Mention)}
    stores = (it for it in mentions(site.loop.body) if it.writes and it.direct)
    return not counted(loop, site.flow) or any(it.reference.variable.key in read for it in stores)


def _require_known_outside(site: Site, inner: Loop, limit: str) -> None:
    """The limit is a name or a vector's size that the outer loops leave alone, and that is safe to read early."""
    style, found = site.style, re.fullmatch(r"(\w+)(\.size\(\))?", limit)
    if not found:
        raise RefusalError("the length of an inner loop cannot be worked out before the outer one")
    outer = site.loop.bounds.limit.span if site.loop.bounds else None
    earlier = style.between(site.loop.span.start, inner.span.start)
    is_outer_limit = outer is not None and style.text_of(outer) == limit
    if any(it.text == found[1] for it in earlier) and not is_outer_limit:
        raise RefusalError("the length of an inner loop may vary")


def _iterations(bounds: Bounds, limit: str, style: FileStyle, *, is_inner: bool) -> tuple[str, str]:
    """Their number, and the test that it is positive."""
    first, start = numeral(bounds.first), bounds.first.span
    if numeral(bounds.step) != 1 or bounds.comparison not in ("<", "<="):
        raise RefusalError("the loop does not count up by one")
    last = limit if re.fullmatch(r"[\w.]+(\(\))?", limit) else f"({limit})"
    more = int(bounds.comparison == "<=")
    if first == more:
        return last, "" if not bounds.limit.type.signed or limit.isdigit() else f"{limit} > 0"
    is_named = isinstance(bounds.first, Reference) and not bounds.first.path and not is_inner
    if not (start and start.editable and (is_named or style.text_of(start).isdigit())):
        raise RefusalError("the start of the loop is not known before it")
    if bounds.limit.type.kind is not Kind.INTEGER or (is_named and bounds.first.type != bounds.index.type):
        raise RefusalError("the bounds of the loop are not of the type of its index")
    begin = style.text_of(start)
    count = f"std::size_t({limit}){f' - {begin}' * (first != 0)}{' + 1' * more}"
    return f"({count})", f"{begin} {bounds.comparison} {last}"
