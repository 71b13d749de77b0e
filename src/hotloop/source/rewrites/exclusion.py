"""Cheaper spellings of updates that threads take turns at: `critical` as `atomic`, and either as `reduction`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.dependence.updates import extreme_of, update_of
from hotloop.source.ir.expressions import Call, Kind, Operation, Reference, Storage
from hotloop.source.ir.loops import Assign, Block, Branch, Directive, Node, walk
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.rewrites.company import one_team
from hotloop.source.rewrites.concurrency import reducible, reduction_clause
from hotloop.source.rewrites.legality import judged, reordered_update
from hotloop.source.rewrites.proposals import Proposal, assumption_comment, refusal
from hotloop.source.rewrites.sections import list_item
from hotloop.source.rewrites.sharing import PRIVATE, parallel_region, thread_private
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, weakest


@dataclass(frozen=True)
class _Update:
    statement: Node
    assign: Assign
    operator: str
    read: Reference | None
    """The target's mention on the right, or in the condition."""


@dataclass(frozen=True)
class _Guarded:
    block: Block
    guard: Directive
    updates: tuple[_Update, ...]


def exclusion(site: Site) -> Iterator[Proposal]:
    """For a shared loop whose constructs hold only updates, of memory that nothing else in the region uses."""
    directive, region = site.worksharing, parallel_region(site)
    if not directive or not region or not site.has_openmp:
        return
    if any(it not in openmp.directives_of(region) for it in openmp.around(site.placed)):
        return
    found = [_guarded(node) for node in walk(site.loop.body) if openmp.directives_of(node)]
    guarded = [it for it in found if it]
    updates = [update for it in guarded for update in it.updates]
    if not guarded or len(guarded) < len(found) or not _alone(region.body, updates):
        return
    alone = weakest([*_separate(site, updates), *(one_team(site, it.assign.target) for it in updates)])
    if all(it.guard.words[0] == "critical" and _fits_atomic(site, it.updates) for it in guarded):
        edits = (*assumption_comment(site, alone), *(_unguarded(site, it, "omp atomic") for it in guarded))
        reason = "the processor does the update, with no lock for threads to wait at"
        yield Proposal(
            "atomic", "critical to atomic", alone, reason, edits, 0.4, tuple(it.block.span for it in guarded)
        )
    if not openmp.has_nowait(site.loop):
        yield from _reduction(site, directive, guarded, alone)


def _guarded(block: Node) -> _Guarded | None:
    guard, *others = openmp.directives_of(block)
    plain = guard.words == ("critical",) or (
        guard.words in (("atomic",), ("atomic", "update")) and not guard.clauses
    )
    if not isinstance(block, Block) or others or guard.family != "omp" or not plain:
        return None
    updates = []
    for node in block.body:
        if isinstance(node, Assign):
            updates.append(_Update(node, node, *update_of(node)))
        elif isinstance(node, Branch) and (extreme := extreme_of(node)):
            updates.append(_Update(node, *extreme))
        else:
            return None
    return _Guarded(block, guard, tuple(updates)) if updates and all(it.operator for it in updates) else None


def _alone(region: tuple[Node, ...], updates: list[_Update]) -> bool:
    """The locks protect these updates and nothing else."""
    if any(call.effects != () for it in updates for call in calls((it.statement,))):
        return False
    if any(call.effects is None for call in calls(region)):
        return False
    operators = {(it.assign.target.variable.key, it.operator) for it in updates}
    keys = {key for key, _ in operators}
    own = {id(reference) for it in updates for reference in (it.assign.target, it.read)}
    others = (it.reference for it in mentions(region) if id(it.reference) not in own)
    return len(keys) == len(operators) and not any(it.variable.key in keys for it in others)


def _separate(site: Site, updates: list[_Update]) -> Iterator[Verdict]:
    keys = {it.assign.target.variable.key for it in updates}
    for dependence in site.analysis.dependences:
        ends = {dependence.first.place.variable.key, dependence.second.place.variable.key}
        if not dependence.certain and len(ends) > 1 and ends & keys:
            yield judged(site, dependence, commutes=False)


def _fits_atomic(site: Site, updates: tuple[_Update, ...]) -> bool:
    """The construct takes `x += e` and `x = x + e`, but not `x = x + e + f`."""
    update, value = updates[0], updates[0].assign.value
    if updates[1:] or update.statement is not update.assign:
        return False
    operands = value.operands if isinstance(value, Operation) else ()
    if isinstance(value, Call) and site.flow.fortran:
        operands = value.arguments
    return bool(update.assign.operator) or any(it is update.read for it in operands)


def _reduction(
    site: Site, directive: Directive, guarded: list[_Guarded], alone: Verdict
) -> Iterator[Proposal]:
    items: dict[str, dict[str, None]] = {}
    verdicts, names = [alone], set()
    for update in (update for it in guarded for update in it.updates):
        target, variable = update.assign.target, update.assign.target.variable
        use = next(use for use in site.analysis.uses if use.reference is target)
        item = list_item(site, use)
        own = variable.key in site.analysis.declared or thread_private(site, variable)
        if own or variable.storage is Storage.THREAD or variable.name in site.names(directive, *PRIVATE):
            return
        if target.type.kind not in (Kind.INTEGER, Kind.REAL):
            return
        if item is None:
            verdicts.append(
                refused(f"{variable.name} is not known to be small enough to copy for each thread")
            )
        elif target.path and not site.honours("array reduction"):
            verdicts.append(refused("the compiler does not reduce arrays"))
        verdicts += reducible(site, variable)
        verdicts.append(reordered_update(site, use))
        items.setdefault(update.operator, {})[item or ""] = None
        names.add(variable.name)
    listed = [item for own_items in items.values() for item in own_items]
    if (verdict := weakest(verdicts)).refused or len(listed) > len(names):
        yield from [refusal("reduction", verdict)] * verdict.refused
        return
    clauses = [reduction_clause(site, operator, list(own_items)) for operator, own_items in items.items()]
    edits = (
        *assumption_comment(site, verdict),
        *_no_longer_shared(site, directive, names),
        site.dialect.with_clauses(directive, clauses),
        *(_unguarded(site, it, "") for it in guarded),
    )
    title = f"{guarded[0].guard.words[0]} to {' '.join(clauses)}"
    reason = "each thread keeps its own total, and they are combined once"
    yield Proposal("reduction", title, verdict, reason, edits, 0.7, (site.loop.span,))


def _no_longer_shared(site: Site, directive: Directive, names: set[str]) -> Iterator[Edit]:
    left = names & site.names(directive, "shared")
    clause = r"[ \t]*,?[ \t]*\b(shared[ \t]*\()([\w, \t]*)\)"
    for found in re.finditer(clause, site.dialect.text_of(directive.span), re.IGNORECASE):
        listed = {it.lower() if site.flow.fortran else it: it for it in re.findall(r"\w+", found[2])}
        if kept := [it for name, it in listed.items() if name not in names]:
            start, end, text = *found.span(2), ", ".join(kept)
        else:
            start, end, text = *found.span(), ""
        if left & set(listed):
            yield edit(directive.span.start + start, directive.span.start + end, text)
        left -= set(listed)
    if left:
        raise UnfitError(f"{min(left)} cannot be taken out of the shared clause")


def _unguarded(site: Site, guarded: _Guarded, new: str) -> Edit:
    """The updates alone, under the `new` directive if there is one."""
    dialect, block, guard = site.dialect, guarded.block, guarded.guard
    first, last = guarded.updates[0].statement.span.start, dialect.end_of(guarded.updates[-1].statement)
    spans = [block.span, *(it.span for it in block.directives)]
    start, end = dialect.line_start(guard.span.start), max(last, *(it.end for it in spans))
    rest = dialect.text[guard.span.end : first] + dialect.text[last:end]
    rest = re.sub(r"[!c*]\$omp\s*end\s*\w+(?:\s*\(\w+\))?", "", rest, flags=re.IGNORECASE)
    if not guard.span.editable or not dialect.starts_line(guard.span.start) or rest.strip(" \t\r\n{}"):
        raise UnfitError("a macro or a comment stands between the directive and its statement")
    if "{" in rest and guarded.updates[1:]:
        return edit(start, dialect.line_start(dialect.text.index("{", guard.span.end)), "")
    indent = dialect.indent_at(dialect.text.index("{", guard.span.end) if "{" in rest else first)
    # Without its braces, an `if` would take the `else` of one around it.
    if "{" in rest and isinstance(guarded.updates[0].statement, Branch):
        return edit(start, end, indent + dialect.text[dialect.text.index("{", guard.span.end) : end])
    head = dialect.settled(indent + dialect.directive(new)) + dialect.newline if new else ""
    return edit(start, end, head + indent + dialect.text[first:last])
