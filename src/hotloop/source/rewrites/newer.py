"""Constructs of OpenMP 4.5 and 5.1: `unroll`, `nonmonotonic`, and `masked` for the deprecated `master`."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Block, Loop
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import edit
from hotloop.source.rewrites.clauses import canonical, new_directive
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.scheduling import reschedulable
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.styles import is_short
from hotloop.source.rewrites.verdicts import PROVEN, weakest

_FACTOR = 4
_VENDORS_UNROLL = re.compile(r"#\s*pragma\s+(?:GCC\s+)?unroll[ \t(]*([1-9]\d*)[ \t)]*")
_CHUNKS_ON_DEMAND = re.compile(r"\bschedule\s*\(\s*(?=(dynamic|guided)\b)", re.IGNORECASE)


def unroll(site: Site) -> Iterator[Proposal]:
    """On an innermost loop, or in the place of a compiler's own pragma."""
    old, *others = openmp.directives_of(site.loop) or (None,)
    vendor = _VENDORS_UNROLL.fullmatch(site.dialect.text_of(old.span)) if old else None
    if (
        others
        or not site.has_openmp
        or not (vendor if old else site.nest.innermost and not is_short(site, site.nest))
    ):
        return
    if any("simd" in it.words for it in openmp.around(site.placed)) or any(openmp.inside(site.loop.body)):
        return
    verdict = weakest([obstacles(site), *canonical(site, site.nest), *indices_die(site, [site.loop])])
    if not verdict.sound or not site.honours("unroll"):
        return
    text = f"omp unroll partial({vendor[1] if vendor else _FACTOR})"
    if old:
        title, change = f"pragma to {text}", edit(old.span.start, old.span.end, f"#pragma {text}")
        reason = "any compiler with OpenMP 5.1 understands it"
    else:
        title, change = text, new_directive(site, text)
        reason = "several iterations share one test and branch"
    yield Proposal("unroll", title, verdict, reason, (change,), LONG_SHOT / 2, (site.loop.span,))


def nonmonotonic(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    found = _CHUNKS_ON_DEMAND.search(site.dialect.text_of(directive.span)) if directive else None
    if not directive or not found or not directive.span.editable or not site.has_openmp:
        return
    if not site.honours("nonmonotonic"):
        return
    if (verdict := weakest(reschedulable(site, directive))).refused:
        yield refusal("nonmonotonic", verdict)
        return
    at = directive.span.start + found.end()
    edits = (edit(at, at, "NONMONOTONIC: " if found[1].isupper() else "nonmonotonic: "),)
    reason = "a thread may take chunks in any order, so threads need not queue for the next"
    yield Proposal("nonmonotonic", "nonmonotonic", verdict, reason, edits, LONG_SHOT, (site.loop.header,))


def is_master(region: Loop | Block) -> bool:
    """Combined with `taskloop` it is left alone, since compilers took that up later."""
    plain = ("master",), ("parallel", "master")
    return any(it.family == "omp" and it.words in plain for it in openmp.directives_of(region))


def masked(region: Loop | Block, dialect: Dialect) -> Iterator[Proposal]:
    """Without a filter the two mean the same."""
    spans = [it.span for it in region.directives if "master" in it.words]
    if dialect.folds_case:
        spans.append(Span(dialect.line_start(region.span.end - 1), region.span.end, 0, 0))
    words = [(span, re.search(r"master\b", dialect.text_of(span), re.IGNORECASE)) for span in spans]
    edits = [
        edit(span.start + word.start(), span.start + word.end(), "MASKED" if word[0].isupper() else "masked")
        for span, word in words
        if word and span.editable
    ]
    if len(edits) == len(spans):
        yield Proposal("masked", "master to masked", PROVEN, "OpenMP 5.1 deprecates `master`", tuple(edits))
