"""Asks the compiler to inline a function that only its own file can call."""

from dataclasses import dataclass
from itertools import takewhile

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.emit.edits import edit
from hotloop.source.ir.expressions import Call
from hotloop.source.ir.loops import Language
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN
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
        has_keyword = site.view.source.language is Language.CXX or getattr(style, "has_c99", False)
        text = ("inline " if has_keyword else "__inline__ ") + "__attribute__((always_inline)) " * self.forced
        at = heading[words[0] == "static"].start
        view = site.view.with_edit(edit(at, at, text))
        return Rewritten(view, PROVEN, f" {routine.name}" + " (always)" * self.forced, (site.node,))
