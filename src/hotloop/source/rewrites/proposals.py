"""A change to one loop or region, as a rewrite proposes it under one compile command."""

from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.dependence.claims import listed, sentences
from hotloop.source.ir.expressions import Span
from hotloop.source.printing.edits import Edit
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused

LONG_SHOT = 0.01
"""The gain of a change that the cost model has no opinion on."""

IMPERFECT = refused("other statements stand between the loops")


@dataclass(frozen=True)
class Proposal:
    kind: str
    title: str
    verdict: Verdict
    reason: str = ""
    """Why it may be faster."""
    edits: tuple[Edit, ...] = ()
    gain: float = 0.0
    """The fraction of the loop's time that it is expected to save."""
    claims: tuple[Span, ...] = ()
    """The code that no other change may alter with it."""
    flags: tuple[str, ...] = ()
    """What the build must add for it."""


def refusal(kind: str, verdict: Verdict) -> Proposal:
    return Proposal(kind, kind, verdict)


def assumption_comment(site: Site, verdict: Verdict) -> list[Edit]:
    """States the assumed facts above the loop and its directives."""
    if not verdict.facts:
        return []
    start = site.loop.span.start
    for directive in reversed(openmp.directives_of(site.loop)):
        if not site.dialect.text[directive.span.end : start].strip():
            start = directive.span.start
    sentence = f"Assumes that {listed(sentences(verdict.facts))}."
    indent = site.dialect.indent_at(site.loop.span.start)
    return [site.dialect.lines_before(start, site.dialect.comment(sentence, indent), indent)]
