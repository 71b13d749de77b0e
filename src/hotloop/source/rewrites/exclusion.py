"""Cheaper spellings of an update that threads take turns at: `critical` as `atomic`, and either as `reduction`."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.dependence.mentions import calls, mentions
from hotloop.source.dependence.updates import update_of
from hotloop.source.expressions import Follow, Index, Kind, Storage
from hotloop.source.loops import Assign, Block, Directive, walk
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.rewrites.concurrency import reducible
from hotloop.source.rewrites.legality import reordered_update
from hotloop.source.rewrites.proposals import Proposal, refusal
from hotloop.source.rewrites.sharing import PRIVATE
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import PROVEN, weakest

_ARRAY_REDUCTIONS = 201511
_LARGEST_COPY = 64 << 10


def exclusion(site: Site) -> Iterator[Proposal]:
    """For a `parallel for` with one such construct, around one update of memory that nothing else in it uses."""
    directive = site.worksharing
    guarded = [
        node for node in walk(site.loop.body) if isinstance(node, Block) and openmp.directives_of(node)
    ]
    if not directive or "parallel" not in directive.words or len(guarded) != 1 or not site.has_openmp:
        return
    block, guard = guarded[0], openmp.directives_of(guarded[0])[0]
    statements = [node for node in walk(block.body) if not isinstance(node, Block)]
    if guard.words[0] not in ("critical", "atomic") or guard.words[1:] not in ((), ("update",)):
        return
    if len(statements) != 1 or not isinstance(update := statements[0], Assign) or not _alone(site, update):
        return
    nested = any(it.family == "omp" and it is not guard for it in openmp.inside(site.loop.body))
    if nested or any(openmp.around(site.placed)) or (guard.words[0] == "atomic" and guard.clauses):
        return
    if guard.words[0] == "critical" and update.operator and not site.flow.fortran:
        edits = _without_guard(site, block, guard, update, "omp atomic")
        reason = "the processor does the update, with no lock for threads to wait at"
        yield Proposal("atomic", "critical to atomic", PROVEN, reason, edits, 0.4, (block.span,))
    yield from _reduction(site, directive, block, guard, update)


def _alone(site: Site, update: Assign) -> bool:
    """The lock protects this update and nothing else."""
    operator, own = update_of(update)
    if not operator or any(call.effects != () for call in calls((update,))):
        return False
    if any(call.effects is None for call in calls(site.loop.body)):
        return False
    key = update.target.variable.key
    if any(
        it.reference.variable.key == key and it.reference is not update.target and it.reference is not own
        for it in mentions(site.loop.body)
    ):
        return False
    ends = ((it.first, it.second) for it in site.analysis.dependences if not it.certain)
    return not any(
        a.place.variable.key != b.place.variable.key and key in (a.place.variable.key, b.place.variable.key)
        for a, b in ends
    )


def _reduction(
    site: Site, directive: Directive, block: Block, guard: Directive, update: Assign
) -> Iterator[Proposal]:
    variable, path = update.target.variable, update.target.path
    if any(isinstance(step, Follow) or not isinstance(step, Index) for step in path):
        return
    old = site.compilation is not None and (site.compilation.openmp or 0) < _ARRAY_REDUCTIONS
    if path and (old or not 0 < (variable.type.size or 0) <= _LARGEST_COPY):
        return
    taken = (
        variable.name in site.names(directive, "shared", *PRIVATE) or variable.key in site.analysis.declared
    )
    if (
        taken
        or variable.storage is Storage.THREAD
        or update.target.type.kind not in (Kind.INTEGER, Kind.REAL)
    ):
        return
    use = next(use for use in site.analysis.uses if use.reference is update.target)
    verdict = weakest([reordered_update(site, use), *reducible(site, variable)])
    if verdict.refused or (site.flow.fortran and use.update in "&|^"):
        yield from [refusal("reduction", verdict)] * verdict.refused
        return
    clause = f"reduction({use.update}:{variable.name})"
    edits = site.dialect.with_clauses(directive, [clause]), *_without_guard(site, block, guard, update, "")
    reason = "each thread keeps its own total, and they are combined once"
    yield Proposal(
        "reduction", f"{guard.words[0]} to {clause}", verdict, reason, edits, 0.7, (site.loop.span,)
    )


def _without_guard(site: Site, block: Block, guard: Directive, update: Assign, new: str) -> tuple[Edit, ...]:
    """The update alone, under the `new` directive if there is one."""
    dialect = site.dialect
    spans = [block.span, *(it.span for it in block.directives)]
    start, end = dialect.line_start(guard.span.start), max(dialect.end_of(update), *(it.end for it in spans))
    rest = dialect.text[guard.span.end : update.span.start] + dialect.text[dialect.end_of(update) : end]
    rest = re.sub(r"[!c*]\$omp\s*end\s*\w+", "", rest, flags=re.IGNORECASE)
    if not guard.span.editable or not dialect.starts_line(guard.span.start) or rest.strip(" \t\r\n{}"):
        raise UnfitError("a macro or a comment stands between the directive and its statement")
    braced = "{" in rest
    indent = dialect.indent_at(dialect.text.index("{", guard.span.end) if braced else update.span.start)
    head = dialect.text[start : guard.span.start] + f"#pragma {new}{dialect.newline}" if new else ""
    return (edit(start, end, head + indent + dialect.text[update.span.start : dialect.end_of(update)]),)
