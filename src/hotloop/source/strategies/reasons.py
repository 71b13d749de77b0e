"""One line on why a reshaped nest may be faster."""

from collections.abc import Sequence

from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed
from hotloop.source.scripts import Script
from hotloop.source.strategies.costs import Blocking, streams
from hotloop.source.transforms.loops.scalar_replacement import ScalarReplacement


def reason_for(site: Site, blockings: Sequence[Blocking], script: Script) -> str:
    walked: dict[str, None] = {}
    jammed: dict[str, None] = {}
    freed = False
    for blocking in blockings:
        for run in blocking.runs:
            old, new = len(run.loops) - 1, blocking.depths_around(run)[-1]
            walked.update((it.name, None) for it in streams(site, run) if it.across(old) and it.along(new))
            freed |= old != new
            loops = (run.loops[depth] for depth, factor in blocking.jam_by_depth.items() if factor > 1)
            jammed.update((it.bounds.index.name, None) for it in loops if it.bounds)
    reasons = []
    if walked:
        lines, its = "columns" if site.flow.fortran else "rows", "their" if len(walked) > 1 else "its"
        reasons.append(f"the inner loop now walks {listed(list(walked)[:4])} along {its} {lines}")
    if any(any(it.tiles) and not it.sinks for it in blockings):
        reasons.append("each tile's data is reused while it is in cache")
    if jammed:
        reasons.append(
            f"several iterations of {listed(list(jammed))} share each load and overlap their arithmetic"
        )
    elif any(isinstance(it.transform, ScalarReplacement) for it in script):
        reasons.append("an element that each iteration uses stays in a register")
    return "; ".join(reasons) or (
        "another loop is innermost" if freed else "the outer loops reuse data in another order"
    )
