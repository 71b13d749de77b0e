"""Takes the innermost loop out of a `collapse`, under which compilers do not vectorise it."""

import re
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.loops import Clause, Directive, Loop
from hotloop.source.legality.bands import rewrapped
from hotloop.source.legality.openmp.sharing import PRIVATE, shows_independence
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.threads.schedule import reschedulable


@dataclass(frozen=True)
class Uncollapse(Transform):
    """Makes the loop that it frees."""

    verb = "uncollapse"

    def apply(self, site: Site) -> Rewritten:
        directive, band = site.worksharing, collapsed_loops(site)
        if not (directive and band and (bounds := band[-1].bounds)):
            raise RefusalError("it has no `collapse` of plain loops by a numeral")
        index, depth = bounds.index, len(band) - 1
        verdict = required(reschedulable(site, directive, in_blocks=True))
        freed = replace(band[-1], bounds=replace(bounds, independent=shows_independence(site, depth)))
        shorter = Clause("collapse", str(depth))
        stays = depth > 1 or not _can_lose_a_clause(site, directive)
        clauses = [
            shorter if it.name == "collapse" else it
            for it in directive.clauses
            if stays or it.name != "collapse"
        ]
        is_private = bounds.declares or (site.flow.fortran and "parallel" in directive.words)
        if not (is_private or index.name in site.names(directive, *PRIVATE)):
            clauses.append(Clause("private", index.name))
        new = openmp.with_directive(
            rewrapped(band[:-1], (freed,)), directive, replace(directive, clauses=tuple(clauses))
        )
        new = replace(new, comment=f"The {index.name} loop is not collapsed, so that it can be vectorised.")
        return replace(replaced(site, (new,), verdict, f" {index.name}"), made=(freed,))


def collapsed_loops(site: Site) -> list[Loop]:
    """Empty unless its directive collapses several."""
    count = openmp.collapsed(site.worksharing) if site.worksharing and site.has_openmp else 1
    band = [site.loop]
    while len(band) < count and len(band[-1].body) == 1 and isinstance(inner := band[-1].body[0], Loop):
        band.append(inner)
    return band if len(band) == count > 1 and all(it.bounds and not it.implicit for it in band) else []


def _can_lose_a_clause(site: Site, directive: Directive) -> bool:
    """It would leave neither an empty continuation line nor a stray comma."""
    return not re.search(r"\n|\)\s*,", site.style.text_of(directive.span))
