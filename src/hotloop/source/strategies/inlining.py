"""Inlines what the compiler cannot see: the small routines of other files that an innermost loop calls."""

from collections.abc import Iterator

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.expressions import Call
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.strategies.vectors import hinted
from hotloop.source.transforms.inline import Inline

_GAIN, _GAIN_WITH_VECTORS = 0.25, 0.5


def hidden_callees(site: Site) -> list[str]:
    """The routines that it calls in other files, if their bodies were read."""
    found = (it for it in calls(site.loop.body) if isinstance(it, Call) and not it.intrinsic)
    known = {it.name: it for it in found if it.effects is not None}
    return [
        name
        for name, call in known.items()
        if (own := site.view.callees(call)) and not any(_is_seen(site, it.reading) for it in own)
    ]


def _is_seen(site: Site, reading: int) -> bool:
    other = site.view.program.readings[reading]
    return other.source.file == site.view.source.file or (
        other.compilation is not None and other.compilation is site.compilation
    )


def inline(start: Draft) -> Iterator[Candidate | Declined]:
    site, draft = start.root, start
    if not site.nest.innermost or any(it.startswith(("-flto", "-ipo")) for it in site.style.options):
        return
    for name in hidden_callees(site):
        try:
            draft = draft.then(Inline(name))
        except RefusalError as refusal:
            yield Declined("inline", str(refusal), always_shown=True)
    if draft is not start:
        vectors = hinted(draft, draft.made[0])
        reason = "the compiler cannot see into another file, so the call kept it from optimising the loop"
        yield Candidate("inline", vectors, reason, _GAIN if vectors is draft else _GAIN_WITH_VECTORS)
