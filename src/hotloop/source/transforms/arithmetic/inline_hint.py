"""Asks the compiler to inline a function that only its own file can call."""

from dataclasses import dataclass
from itertools import takewhile

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.operations import is_approximated, is_constant, values_in
from hotloop.source.emit.edits import edit
from hotloop.source.ir.expressions import Call
from hotloop.source.ir.loops import Language
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_IN_THE_WAY = ("inline", "attribute", "constexpr", "template", "extern", "declspec", "[", "::")


@dataclass(frozen=True)
class InlineHint(Transform):
    """At the function as a whole."""

    verb = "mark inline"
    forced: bool = False
    """For a function that is larger than compilers inline when they are only asked to."""

    def apply(self, site: Site) -> Rewritten:
        routine, style = site.view.routine, site.style
        if site.flow.fortran or not routine.internal or routine.instantiated or routine.this:
            raise RefusalError("other files may call it")
        heading = list(
            takewhile(lambda it: it.text != "(", style.between(routine.span.start, routine.span.end))
        )
        before = style.before(routine.span.start).text
        words = [it.text.lower() for it in heading]
        macros = any(it.text.isupper() and "inl" in it.text.lower() for it in heading)
        if (
            macros
            or not routine.span.editable
            or before == "]"
            or any(a in b for a in _IN_THE_WAY for b in words)
        ):
            raise RefusalError("its heading says how it is to be inlined, or is no plain one")
        called = [it for it in calls(routine.body) if isinstance(it, Call)]
        if self.forced and any(it.stack is None or it.name == routine.name for it in called):
            raise RefusalError("it may call itself")
        if routine.doubt or any("alloca" in it.name for it in called):
            raise RefusalError(
                "it has a variable number of arguments, or takes memory from its caller's stack"
            )
        has_keyword = site.view.source.language is Language.CXX or getattr(style, "has_c99", False)
        text = ("inline " if has_keyword else "__inline__ ") + "__attribute__((always_inline)) " * self.forced
        at = heading[words[0] == "static"].start
        view = site.view.with_edit(edit(at, at, text))
        return Rewritten(view, _rounding(site), f" {routine.name}" + " (always)" * self.forced, (site.node,))


def _rounding(site: Site) -> Verdict:
    """Inlined with a number for an argument, `pow(x, p)` may become a product."""
    routine = site.view.routine
    every = (it for own in site.view.source.routines for it in calls(own.body) if isinstance(it, Call))
    passed = (value for it in every if it.name == routine.name for value in it.arguments)
    if not (any(map(is_approximated, values_in(routine.body))) and any(map(is_constant, passed))):
        return PROVEN
    if not site.allowances.reorder:
        reason = "the compiler may work out a function in it ahead, with other last bits"
        raise RefusalError(f"{reason}, and the check states no tolerance")
    return Verdict(reorders=True)
