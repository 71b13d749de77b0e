"""Tells the compiler which innermost loops of a reshaped nest are safe to vectorise."""

from dataclasses import replace

from hotloop.source.ir.expressions import Kind
from hotloop.source.nests import Level
from hotloop.source.rewrites.clauses import canonical, simd_directive
from hotloop.source.rewrites.concurrency import concurrency
from hotloop.source.rewrites.costs import contiguous
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import weakest


def with_hints(site: Site, level: Level, schedule: Schedule) -> Level:
    if not level.innermost:
        inner = (with_hints(site, it, schedule) if isinstance(it, Level) else it for it in level.body)
        return replace(level, body=tuple(inner))
    needed = site.honours_simd or any(not it.certain for it in site.analysis.dependences)
    return replace(level, hint=hint_for(site, level, schedule)) if needed else level


def hint_for(site: Site, level: Level, schedule: Schedule) -> str:
    """Empty where none is safe, or the build honours none."""
    if (level.shell and level.shell.directives) or not contiguous(site, level):
        return ""
    found = concurrency(site, schedule, level, lockstep=False)
    if not found.verdict.sound or found.reductions or any(it.type.kind is Kind.ARRAY for it in found.private):
        return ""
    if weakest(canonical(site, level)).refused:
        return ""
    if site.honours_simd:
        return simd_directive(site, level, found)
    return "GCC ivdep" if site.gnu and not site.flow.fortran else ""
