"""OpenMP 5.1's `unroll`, on an innermost loop or in the place of a compiler's own pragma."""

import re
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.loops import Clause, Directive
from hotloop.source.legality.preconditions import canonical, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_VENDORS_UNROLL = re.compile(r"#\s*pragma\s+(?:GCC\s+)?unroll[ \t(]*([1-9]\d*)[ \t)]*")


@dataclass(frozen=True)
class Unroll(Transform):
    verb = ""
    stored_as = "unroll"
    factor: int
    respells: bool = False
    """It takes the place of a pragma with this factor."""

    def apply(self, site: Site) -> Rewritten:
        respells = self.respells and vendors_factor(site) == self.factor
        around = any("simd" in it.words for it in openmp.around(site.placed))
        if around or any(openmp.inside(site.loop.body)) or (site.loop.directives and not respells):
            raise RefusalError("other directives are on it, in it or around it")
        verdict = required(
            [preconditions(site), *canonical(site, site.loop), *indices_die(site, [site.loop])]
        )
        if not (site.has_openmp and site.honours("unroll")):
            raise RefusalError("the compiler does not know `omp unroll`")
        directive = Directive(
            "omp", ("unroll",), (Clause("partial", str(self.factor)),), site.loop.span.anchor
        )
        words = "pragma to " * respells + f"omp unroll partial({self.factor})"
        return replaced(site, (replace(site.loop, directives=(directive,)),), verdict, words)


def vendors_factor(site: Site) -> int:
    """That of `#pragma unroll 4`, if this is the loop's only directive."""
    directives = site.loop.directives
    found = (
        _VENDORS_UNROLL.fullmatch(site.style.text_of(directives[0].span)) if len(directives) == 1 else None
    )
    return int(found[1]) if found else 0
