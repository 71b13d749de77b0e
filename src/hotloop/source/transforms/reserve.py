"""Reserves room in a `std::vector` before the loop that fills it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.emit.additions import lines_before
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.loops import Loop
from hotloop.source.ir.objects import LocalVector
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
        counts = list(self._counts(site, loop, vector))
        tests = " && ".join(test for _, test in counts if test)
        total = " * ".join(it for it, _ in counts if it != "1") or "1"
        line = (
            f"if ({tests}) " * bool(tests)
            + f"{name}.reserve({'std::size_t(1) * ' * (len(counts) > 2)}{total});"
        )
        return Rewritten(
            view.with_edit(lines_before(style, loop.span.start, [line])), PROVEN, f" {name}", (loop,)
        )

    def _counts(self, site: Site, loop: Loop, vector: LocalVector) -> Iterator[tuple[str, str]]:
        """The factors of the number of elements, each with the test that it is positive."""
        style, bounds = site.style, loop.bounds
        if any(loose_jumps(loop.body)):
            raise RefusalError("the loop may end early")
        if bounds and bounds.limit.span and bounds.limit.span.editable and is_pure(bounds.limit):
            if (numeral(bounds.first), numeral(bounds.step), bounds.comparison) not in (
                (0, 1, "<"),
                (1, 1, "<="),
            ):
                raise RefusalError("the loop does not count from the start by one")
            limit = style.text_of(bounds.limit.span)
            if loop is not site.loop and not all(
                it.text.isidentifier() or it.text.isdigit() for it in style.lexed(limit)
            ):
                raise RefusalError("the length of an inner loop cannot be worked out before the outer one")
            if loop is not site.loop and limit in {
                it.text for it in style.between(site.loop.span.start, loop.span.start)
            } - {
                style.text_of(site.bounds.limit.span) if site.loop.bounds and site.bounds.limit.span else ""
            }:
                raise RefusalError("the length of an inner loop may vary")
            is_positive = not bounds.limit.type.signed or limit.isdigit()
            yield (
                limit if re.fullmatch(r"[\w.]+(\(\))?", limit) else f"({limit})",
                "" if is_positive else f"{limit} > 0",
            )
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
