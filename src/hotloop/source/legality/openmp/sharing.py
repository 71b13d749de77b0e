"""What an existing `omp for` promises, and what relies on the way it shares out iterations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.analysis.dependence.mentions import Mention, calls, parts_of
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.ir.expressions import Call, Follow, Kind, Opaque, Pointee, Storage, Variable
from hotloop.source.ir.loops import Block, Branch, Loop, Node, children, walk
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, unproven

PRIVATE = "private", "firstprivate", "lastprivate", "reduction", "linear"
_BARRIERS = ("barrier",), ("for",), ("do",), ("single",), ("sections",), ("workshare",)


@lru_cache(maxsize=1 << 12)
def independent_loops(site: Site, dependence: Dependence) -> int:
    """How many outer loops cannot carry this doubtful dependence, since it would be a data race already."""
    if dependence.certain:
        return 0
    return 1 if site.loop.bounds and site.bounds.independent else racing_loops(site, dependence)


def shows_independence(site: Site, depth: int) -> bool:
    """The directive leaves no way for memory to pass between iterations of the loop at this depth."""
    return all(
        racing_loops(site, it) > depth
        for it in site.analysis.dependences
        if it.first.place.legs or it.second.place.legs
        if any(vector[depth:] and vector[depth] and not any(vector[:depth]) for vector in it.vectors)
    )


def racing_loops(site: Site, dependence: Dependence) -> int:
    """How many outer loops would make it a data race by carrying it."""
    if site.worksharing is None or not site.has_openmp or knows_its_thread(site):
        return 0
    # Under `if()` or `num_threads()` one thread may run it all, and then nothing races.
    region = parallel_region(site)
    if region and any(openmp.has_clause(it, "if", "num_threads") for it in region.directives):
        return 0
    written = [use for use in (dependence.first, dependence.second) if use.writes]
    depth = openmp.collapsed(site.worksharing)
    if not all(_same_for_all_threads(site, use) for use in written):
        return 0
    return 1 if depth == openmp.UNKNOWN_DEPTH else depth


def parallel_region(site: Site) -> Loop | Block | None:
    """The nearest `parallel` construct that is written around the loop, or on it."""
    for node in (site.loop, *reversed(site.placed.ancestors)):
        if isinstance(node, Loop | Block) and any(
            "parallel" in it.words for it in openmp.directives_of(node)
        ):
            return node
    return None


def thread_private(site: Site, variable: Variable) -> bool:
    region = parallel_region(site)
    nearby = (*openmp.around(site.placed), *openmp.directives_of(site.loop))
    if variable.storage is Storage.THREAD or any(variable.name in site.names(it, *PRIVATE) for it in nearby):
        return True
    if variable.like:
        return True
    if variable.storage is Storage.STATIC:
        return False
    if region is None:
        return variable.storage is Storage.LOCAL or not site.flow.fortran
    if any(it.name == "default" and "private" in it.argument for d in nearby for it in d.clauses):
        return not any(variable.name in site.names(it, "shared") for it in nearby)
    return variable.declared is not None and region.span.start <= variable.declared.start < region.span.end


def _same_for_all_threads(site: Site, use: Use) -> bool:
    """The address does not depend on which thread runs the iteration."""
    variable = use.place.variable
    combined = site.worksharing is not None and "parallel" in site.worksharing.words
    if combined and variable.key in site.analysis.declared:
        # A pointer that the iteration works out leads to shared memory, unless it may lead to a private array.
        return use.place.last_follow is not None and not _has_private_memory(site)
    if thread_private(site, variable):
        return False
    return combined or parallel_region(site) is not None or not site.placed.routine.arguments


def _has_private_memory(site: Site) -> bool:
    return any(
        use.place.variable.escapes
        and use.place.variable.key not in site.analysis.declared
        and thread_private(site, use.place.variable)
        for use in site.analysis.uses
    )


@lru_cache(maxsize=8)
def knows_its_thread(site: Site) -> bool:
    """The loop may use the number of its thread, or a value that the routine chose by it."""
    tainted = _answers_to_each_thread(site)

    def depends(nodes: Iterable[Node]) -> bool:
        return any(
            part.reference.variable.key in tainted if isinstance(part, Mention) else _asks_for_thread(part)
            for node in nodes
            for part in parts_of(node)
        )

    body = site.placed.routine.body
    grows = bool(tainted) or any(map(_asks_for_thread, calls(body)))
    while grows:
        size = len(tainted)
        for node in walk(body):
            if depends((node,)):
                tainted |= site.flow.summary(node).changed
        grows = len(tainted) > size
    return bool(tainted or any(map(_asks_for_thread, calls((site.loop,))))) and depends(walk((site.loop,)))


def _answers_to_each_thread(site: Site) -> set[str]:
    """The variables that each thread sets, outside the loop, from a function that may return its number."""
    region = parallel_region(site)
    own = {id(node) for node in walk((site.loop,))}
    found: set[str] = set()
    for node in walk(site.placed.routine.body if region is None else (region,)):
        asked = (it for it in parts_of(node) if isinstance(it, Call) and it.type.kind is Kind.INTEGER)
        if id(node) not in own and any(it.effects is None and "num_threads" not in it.name for it in asked):
            found |= site.flow.summary(node).changed
    return found


def _asks_for_thread(call: Call | Opaque) -> bool:
    return isinstance(call, Call) and "thread_num" in call.name.lower()


def redistribution(site: Site) -> Iterator[Verdict]:
    """What stands against giving the loop's iterations to other threads than now."""
    directive = site.worksharing
    assert directive
    if openmp.has_clause(directive, "ordered", "lastprivate", "linear"):
        yield refused("an ordered, lastprivate or linear clause relies on the order of iterations")
    combined = "parallel" in directive.words
    if not combined and (openmp.has_nowait(site.loop) or follows_nowait(site)):
        yield unproven("nowait on this loop or the one before may rely on which thread runs which iteration")
    scratch = {temporary.variable.key for temporary in site.analysis.temporaries}
    for use in site.analysis.uses:
        variable = use.place.variable
        if variable.key in scratch or variable.key in site.analysis.declared:
            continue
        if variable.storage is Storage.THREAD or (not combined and _in_own_part(site, use)):
            yield unproven(f"each thread keeps its own part of {variable.name}")
            return


def _in_own_part(site: Site, use: Use) -> bool:
    """It fills a thread's own array, or reads what an earlier loop with the same shares may have put there."""
    variable = use.place.variable
    # The front end counts a pointer to a fresh allocation as restricted too.
    allocated = variable.storage is Storage.LOCAL and "restrict" not in variable.type.spelling
    owners = (Pointee.OWNED, Pointee.RESTRICT) if allocated else (Pointee.OWNED,)
    owned = all(leg.pointee in owners for leg in use.place.legs if isinstance(leg, Follow))
    by_iteration = any(0 in subscript.varies for subscript in use.place.subscripts)
    own = bool(use.place.legs) and owned and thread_private(site, variable)
    return own and (use.writes or by_iteration)


def _ends_at_barrier(site: Site, node: Node) -> bool:
    if not any(it.family == "omp" and it.words[:1] in _BARRIERS for it in openmp.directives_of(node)):
        return False
    if isinstance(node, Loop):
        return not openmp.has_nowait(node)
    # Fortran puts the clause on an end directive, which a block does not keep.
    spans = node.span, *(it.span for it in openmp.directives_of(node))
    return not any("nowait" in site.style.text_of(span).lower() for span in spans)


def since_barrier(site: Site) -> tuple[Node, ...] | None:
    """What another thread may still be doing when this one starts the loop. None if that is out of sight."""
    region = parallel_region(site)
    whole = site.placed.routine.body if region is None else region.body
    if any(jump.kind == "label" for jump in loose_jumps(whole)):
        return None
    found: list[Node] = []

    def reaches_barrier(nodes: tuple[Node, ...]) -> bool:
        for node in reversed(nodes):
            if _ends_at_barrier(site, node):
                return True
            found.append(node)
        return False

    node: Node = site.loop
    while node is not region:
        parent = site.flow.parent(node)
        if isinstance(parent, Branch):
            siblings = next(arm.body for arm in parent.arms if any(it is node for it in arm.body))
        else:
            siblings = site.placed.routine.body if parent is None else children(parent)
        if reaches_barrier(siblings[: next(n for n, it in enumerate(siblings) if it is node)]):
            break
        if parent is None:
            return None
        if isinstance(parent, Branch):
            found.append(replace(parent, arms=tuple(replace(arm, body=()) for arm in parent.arms)))
        elif isinstance(parent, Loop):
            found.append(replace(parent, body=()))
            if any(loose_jumps(siblings)):
                return None
            reaches_barrier(siblings)
        node = parent
    return tuple(found)


def _ends_without_barrier(nodes: tuple[Node, ...]) -> bool | None:
    """Whether the last construct among these leaves out its barrier. None if that is settled before them."""
    for node in reversed(nodes):
        directives = [it for it in openmp.directives_of(node) if it.family == "omp"]
        if any(it.words[0] in ("barrier", "parallel") for it in directives):
            return False
        if isinstance(node, Loop) and any({"for", "do"} & set(it.words) for it in directives):
            return openmp.has_nowait(node)
        if any(isinstance(it, Loop) and openmp.has_nowait(it) for it in walk(children(node))):
            return True
    return None


def follows_nowait(site: Site) -> bool:
    node: Node = site.loop
    while True:
        parent = site.flow.parent(node)
        siblings = site.placed.routine.body if parent is None else children(parent)
        answer = _ends_without_barrier(siblings[: next(n for n, it in enumerate(siblings) if it is node)])
        if answer is not None:
            return answer
        if parent is None:
            return any(_ends_without_barrier(it.body) for it in site.placed.source.routines)
        if isinstance(parent, Loop) and _ends_without_barrier(siblings):
            return True
        if parent is parallel_region(site):
            return False
        node = parent
