"""`masked` for the deprecated `master`. Without a filter the two mean the same."""

from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.ir.loops import Block, Loop, Node
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class MasterToMasked(Transform):
    verb = "master to masked"
    stored_as = "masked"

    def apply(self, site: Site) -> Rewritten:
        region = site.node
        if not is_master(region) or not isinstance(region, Loop | Block):
            raise RefusalError("it is no `master` construct")
        words = (*openmp.directives_of(region)[0].words[:-1], "masked")
        return replaced(site, (openmp.with_words(region, words),), PROVEN)


def is_master(region: Node) -> bool:
    """Combined with `taskloop` it is left alone, since compilers took that up later."""
    return [(it.family, it.words) for it in openmp.directives_of(region)] in (
        [("omp", ("master",))],
        [("omp", ("parallel", "master"))],
    )
