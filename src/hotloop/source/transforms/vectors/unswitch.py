"""Unswitching: a test that no iteration changes is made once, and each outcome has its own copy of the loop."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import parts
from hotloop.source.analysis.invariance import is_invariant
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.analysis.operations import costly_parts, may_raise
from hotloop.source.ir.editing import copied, descendants, taken_arm
from hotloop.source.ir.expressions import Expression, Literal, Reference
from hotloop.source.ir.loops import Arm, Block, Branch, Loop, Node
from hotloop.source.ir.ranges import identity
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.openmp.sharing import thread_private
from hotloop.source.legality.preconditions import may_trap, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Entered, Verdict, assumed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

Nodes = tuple[Node, ...]
_MOST_ARMS = 3


@dataclass(frozen=True)
class Unswitch(Transform):
    """On the first such `if`, and all others that test the same. Makes the loops."""

    verb = "unswitch"

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        branch = next(invariant_branches(site), None)
        if branch is None:
            raise RefusalError("it has no test that is the same in every iteration")
        tests = _tests(branch)
        verdict = required(_verdicts(site, branch))
        loop = site.loop
        copies = [
            replace(copied(loop), body=_taking(copied(loop.body), tests, n), comment="")
            for n in range(len(tests) + 1)
        ]
        arms = [Arm(test, (it,)) for test, it in zip((*tests, None), copies, strict=True) if it.body or test]
        if not all(it.body for it in copies[:-1]):
            raise RefusalError("one outcome of its test leaves the loop empty")
        reason = "The test is made once, outside the loop, so that the loop can be vectorised."
        new = Branch(tuple(arms), loop.span.anchor, comment=reason)
        made = tuple(it.body[0] for it in arms)
        return replace(replaced(site, (new,), verdict, f" {site.bounds.index.name}"), made=made)


def invariant_branches(site: Site) -> Iterator[Branch]:
    """Among its own statements. The compiler settles a test of constants by itself."""
    for node in _own(site.loop.body):
        if isinstance(node, Branch) and node.kind == "if" and len(tests := _tests(node)) < _MOST_ARMS:
            reads = any(isinstance(it, Reference) for it in descendants(tests))
            if reads and all(
                not isinstance(it, Literal) and is_invariant(it, site.loop, site.style.options)
                for it in tests
            ):
                yield node


def _own(nodes: Nodes) -> Iterator[Node]:
    for node in nodes:
        is_scope = isinstance(node, Block) and not node.directives and node.span.start == node.span.end
        yield from _own(node.body) if isinstance(node, Block) and is_scope else (node,)


def _tests(branch: Branch) -> tuple[Expression, ...]:
    return tuple(it.condition for it in branch.arms if it.condition)


def _verdicts(site: Site, branch: Branch) -> Iterator[Verdict]:
    yield preconditions(site)
    if not preconditions(site).sound:
        yield refused(preconditions(site).reason)
    directive = site.worksharing
    for test in _tests(branch):
        variables = (it.reference.variable for it in parts(test) if hasattr(it, "reference"))
        if directive and any(thread_private(site, it) for it in variables):
            yield refused("the threads must agree on the test, and each has its own copy of what it reads")
        if may_trap(test) or any(map(may_raise, costly_parts(test))):
            if any(loose_jumps(site.loop.body)):
                yield refused("the test may be an error where a jump skips it")
            yield assumed(Entered(site.loop.header, site.bounds.index.name))


def _taking(nodes: Nodes, tests: tuple[Expression, ...], arm: int) -> Nodes:
    found: list[Node] = []
    wanted = list(map(identity, tests))
    for node in nodes:
        if isinstance(node, Branch) and node.kind == "if" and list(map(identity, _tests(node))) == wanted:
            found += taken_arm(node.arms[arm].body if arm < len(node.arms) else ())
        elif isinstance(node, Block | Loop) and not node.directives and not getattr(node, "implicit", False):
            body = _taking(node.body, tests, arm)
            found.append(replace(node, body=body) if body else node)
        else:
            found.append(node)
    return tuple(found)
